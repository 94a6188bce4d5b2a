//! The list of events, the views of it, and what locks, fences and plain accesses do to them.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use bagcheck_sync::engine::{Fence, Refs, ThreadNo, Value};

use super::view::View;
use crate::op::Name;
use crate::sets::ThreadSet;

/// Sorts an object's events. The accesses that one sort races with are next to each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sort {
    /// That an atomic write happened, for a word that also has plain accesses.
    Stored,
    /// A plain write, or the making of any object.
    Change,
    Read,
    /// That an atomic load happened, likewise.
    Loaded,
    /// The releases of a lock or a signal that nobody has acquired yet.
    Unlock,
    /// A value of an atomic word.
    Write,
}

impl Sort {
    fn races_with(self) -> RangeInclusive<Self> {
        match self {
            Self::Change => Self::Stored..=Self::Loaded,
            Self::Read => Self::Stored..=Self::Change,
            Self::Stored => Self::Change..=Self::Read,
            _ => Self::Change..=Self::Change,
        }
    }

    /// The sorts that race with nothing more than this one does.
    fn covers(self) -> RangeInclusive<Self> {
        match self {
            Self::Change => Self::Stored..=Self::Loaded,
            Self::Read => Self::Read..=Self::Loaded,
            _ => self..=self,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Event<const WORDS: usize> {
    pub(super) object: Name,
    pub(super) sort: Sort,
    /// Whether it is an update, which nothing may separate from the write before it.
    pub(super) glued: bool,
    /// Which operation of the run it was, for traces.
    pub(super) operation: u32,
    pub(super) value: Value,
    pub(super) carries: View<WORDS>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Views<const WORDS: usize> {
    pub(super) now: View<WORDS>,
    /// What it will know after an Acquire fence.
    pub(super) acquirable: View<WORDS>,
    /// What it knew at its last Release fence.
    pub(super) released: View<WORDS>,
    /// What it will know once it wakes from `park`.
    rung: View<WORDS>,
}

impl<const WORDS: usize> Views<WORDS> {
    #[inline(always)]
    fn map<const OTHER: usize>(self, map: impl Fn(View<WORDS>) -> View<OTHER>) -> Views<OTHER> {
        let Self { now, acquirable, released, rung } = self;
        let (now, acquirable) = (map(now), map(acquirable));
        Views { now, acquirable, released: map(released), rung: map(rung) }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Machine<const WORDS: usize> {
    /// Sorted by object and sort. The oldest write to a word is in no view: everybody knows it.
    pub(super) events: Vec<Event<WORDS>>,
    pub(super) threads: Vec<Views<WORDS>>,
    /// What SeqCst operations, light fences and heavy fences have published.
    pub(super) shared: [View<WORDS>; 3],
}

pub(super) const SEQ_CST: usize = 0;
const LIGHT: usize = 1;
const HEAVY: usize = 2;

pub(super) fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

pub(super) fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

impl<const WORDS: usize> Machine<WORDS> {
    #[inline]
    pub(super) fn copy(&mut self, source: &Self) {
        self.events.clone_from(&source.events);
        self.threads.clone_from(&source.threads);
        self.shared = source.shared;
    }

    pub(super) fn resize<const OTHER: usize>(&self) -> Machine<OTHER> {
        let event = |&Event { object, sort, glued, operation, value, carries }| Event {
            object,
            sort,
            glued,
            operation,
            value,
            carries: View::<WORDS>::resize(carries),
        };
        Machine {
            events: self.events.iter().map(event).collect(),
            threads: self.threads.iter().map(|views| views.map(View::resize)).collect(),
            shared: self.shared.map(View::resize),
        }
    }

    #[inline]
    fn range(&self, object: Name, sorts: RangeInclusive<Sort>) -> Range<usize> {
        let (events, mut start) = (&self.events[..], 0);
        while start < events.len() && events[start].object.0 < object.0 {
            start += 1;
        }
        let is = |at: usize| at < events.len() && events[at].object == object;
        while is(start) && events[start].sort < *sorts.start() {
            start += 1;
        }
        let mut end = start;
        while is(end) && events[end].sort <= *sorts.end() {
            end += 1;
        }
        start..end
    }

    #[inline]
    pub(super) fn writes(&self, object: Name) -> Range<usize> {
        self.range(object, Sort::Write..=Sort::Write)
    }

    #[inline]
    fn change_views(&mut self, change: impl Fn(View<WORDS>) -> View<WORDS>) {
        for event in &mut self.events {
            event.carries = change(event.carries);
        }
        for view in &mut self.shared {
            *view = change(*view);
        }
        for views in &mut self.threads {
            *views = views.map(&change);
        }
    }

    /// Inserts an event. Whoever knew the one that it displaces knows it too, if `is_older`.
    pub(super) fn insert(
        &mut self,
        at: usize,
        (object, sort, operation): (Name, Sort, u32),
        is_older: bool,
    ) -> &mut Event<WORDS> {
        let (below, kept) = (View::below(at), View::below(at + usize::from(is_older)));
        self.change_views(|view| (view - below).up() | view & kept);
        let (value, carries) = Default::default();
        self.events.insert(at, Event { object, sort, glued: false, operation, value, carries });
        &mut self.events[at]
    }

    fn remove(&mut self, mut doomed: View<WORDS>) {
        while let Some(at) = doomed.last() {
            let below = View::below(at);
            doomed = doomed & below;
            self.events.remove(at);
            self.change_views(|view| (view.down() - below) | view & below);
        }
    }

    #[inline]
    pub(super) fn learn(&mut self, thread: ThreadNo, view: View<WORDS>) {
        let views = &mut self.threads[thread.index()];
        (views.now, views.acquirable) = (views.now | view, views.acquirable | view);
    }

    /// Whether `thread` can read only the latest value of a word.
    pub(super) fn sees_latest(&self, thread: ThreadNo, object: Name) -> bool {
        let writes = self.writes(object);
        writes.len() <= 1 || self.threads[thread.index()].now.contains(writes.end - 1)
    }

    pub(super) fn is_settled(&self, object: Name) -> bool {
        self.writes(object).len() <= 1
    }

    /// Drops every event of an object that is gone.
    pub(super) fn forget(&mut self, object: Name) {
        self.remove(View::span(self.range(object, Sort::Stored..=Sort::Write)));
    }

    pub(super) fn spawn(&mut self, parent: ThreadNo) {
        let now = self.threads[parent.index()].now;
        self.threads.push(Views { now, acquirable: now, ..Views::default() });
    }

    /// `joiner` will do nothing until `thread` has ended, and will then know all that it knew.
    pub(super) fn shadow(&mut self, joiner: ThreadNo, thread: ThreadNo) {
        self.learn(joiner, self.threads[thread.index()].now);
    }

    fn all_writes(&self) -> View<WORDS> {
        let mut writes = View::EMPTY;
        for (at, pair) in self.events.windows(2).enumerate() {
            if pair[0].sort == Sort::Write && pair[0].object == pair[1].object {
                writes.insert(at + 1);
            }
        }
        writes
    }

    /// Leaves `thread` no stale value to read. Nothing more happens before it.
    pub(super) fn catch_up(&mut self, thread: ThreadNo) {
        self.learn(thread, self.all_writes());
    }

    /// The operation that an access of this sort would race with.
    #[inline]
    pub(super) fn race(&self, thread: ThreadNo, object: Name, sort: Sort) -> Option<u32> {
        let conflicting = View::span(self.range(object, sort.races_with()));
        let unknown = conflicting - self.threads[thread.index()].now;
        unknown.last().map(|at| self.events[at].operation)
    }

    /// Notes an access. It takes the place of those that happen before it and race with no more.
    pub(super) fn access(&mut self, thread: ThreadNo, object: Name, sort: Sort, operation: u32) {
        let covered = View::span(self.range(object, sort.covers()));
        self.remove(covered & self.threads[thread.index()].now);
        let at = self.range(object, sort..=sort).start;
        self.insert(at, (object, sort, operation), false);
        self.learn(thread, View::span(at..at + 1));
    }

    pub(super) fn acquire(&mut self, thread: ThreadNo, object: Name) {
        for at in self.range(object, Sort::Unlock..=Sort::Unlock) {
            // Until the next release, nobody else can gain this view.
            let carried = std::mem::take(&mut self.events[at].carries);
            self.learn(thread, carried);
        }
    }

    pub(super) fn release(&mut self, thread: ThreadNo, object: Name) {
        if self.threads[thread.index()].now.is_empty() {
            return;
        }
        let range = self.range(object, Sort::Unlock..=Sort::Unlock);
        if range.is_empty() {
            self.insert(range.start, (object, Sort::Unlock, 0), false);
        }
        self.events[range.start].carries |= self.threads[thread.index()].now;
    }

    pub(super) fn ring(&mut self, by: ThreadNo, thread: ThreadNo) {
        let now = self.threads[by.index()].now;
        self.threads[thread.index()].rung |= now;
    }

    pub(super) fn wake(&mut self, thread: ThreadNo) {
        let rung = std::mem::take(&mut self.threads[thread.index()].rung);
        self.learn(thread, rung);
    }

    pub(super) fn fence(&mut self, thread: ThreadNo, fence: Fence) {
        let (ordering, gains, publishes): (_, &[_], &[_]) = match fence {
            Fence::Plain(SeqCst) => (SeqCst, &[SEQ_CST], &[SEQ_CST]),
            Fence::Plain(ordering) => (ordering, &[], &[]),
            Fence::Light => (Relaxed, &[HEAVY], &[LIGHT]),
            Fence::Heavy => (SeqCst, &[SEQ_CST, LIGHT], &[SEQ_CST, HEAVY]),
        };
        if acquires(ordering) {
            self.learn(thread, self.threads[thread.index()].acquirable);
        }
        gains.iter().for_each(|&which| self.learn(thread, self.shared[which]));
        let now = self.threads[thread.index()].now;
        for &which in publishes {
            self.shared[which] |= now & self.all_writes();
        }
        if releases(ordering) {
            self.threads[thread.index()].released = now;
        }
    }

    /// Forgets what no active thread can read or race with, so that equal states look equal.
    pub(super) fn tidy(&mut self, active: ThreadSet) {
        let mut common = View::FULL;
        for (views, thread) in self.threads.iter_mut().zip((0..).map(ThreadNo)) {
            if active.contains(thread) {
                common = common & views.now;
            } else {
                *views = Views::default();
            }
        }
        // Going backwards meets the newest write that everybody knows before those that it hides.
        let (mut doomed, mut hiding, mut newer) = (View::EMPTY, None, None);
        for (at, event) in self.events.iter_mut().enumerate().rev() {
            let is_idle = || (event.carries - common).is_empty();
            let is_doomed = match event.sort {
                Sort::Unlock => is_idle(),
                Sort::Write if hiding == Some(event.object) => true,
                Sort::Write => {
                    let is_latest = newer.replace(event.object) != Some(event.object);
                    if common.contains(at) {
                        hiding = newer;
                    }
                    let is_settled = is_latest && common.contains(at) && is_idle();
                    event.glued &= !common.contains(at);
                    is_settled
                }
                _ => common.contains(at),
            };
            if is_doomed {
                doomed.insert(at);
            }
        }
        if !common.is_empty() {
            self.change_views(|view| view - common);
        }
        self.remove(doomed | self.lone_writes());
    }

    /// The writes that are their word's only one, and that carry nothing.
    #[inline]
    fn lone_writes(&self) -> View<WORDS> {
        let (mut lone, events) = (View::EMPTY, &self.events[..]);
        let is_write_of = |at: usize, object| {
            events.get(at).is_some_and(|other| other.object == object && other.sort == Sort::Write)
        };
        for (at, event) in events.iter().enumerate() {
            if event.sort == Sort::Write
                && event.carries.is_empty()
                && !is_write_of(at + 1, event.object)
                && !is_write_of(at.wrapping_sub(1), event.object)
            {
                lone.insert(at);
            }
        }
        lone
    }

    /// How many words of a view can have anything in them.
    #[inline]
    fn used_words(&self) -> usize {
        self.events.len().div_ceil(64).clamp(1, WORDS)
    }

    #[inline]
    pub(super) fn digest_thread(&self, thread: ThreadNo, out: &mut impl FnMut(u64)) {
        let Views { now, acquirable, released, rung } = &self.threads[thread.index()];
        for word in 0..self.used_words() {
            for view in [now, acquirable, released, rung] {
                out(view.0[word]);
            }
        }
    }

    #[inline]
    pub(super) fn digest(
        &self,
        rename: impl Fn(Name, Refs) -> (Name, u64),
        out: &mut impl FnMut(u64),
    ) {
        let words = self.used_words();
        self.shared.iter().for_each(|view| view.0[..words].iter().for_each(|&word| out(word)));
        for Event { object, sort, glued, operation: _, value, carries } in &self.events {
            let (object, refs) = rename(*object, value.refs);
            out(object.0);
            out(value.bits);
            out(refs << 4 | (*sort as u64) << 1 | u64::from(*glued));
            carries.0[..words].iter().for_each(|&word| out(word));
        }
    }
}
