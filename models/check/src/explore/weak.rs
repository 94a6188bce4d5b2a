//! The C++20 memory model, as a machine.
//!
//! Memory is a list of *events*: for each word its writes in modification order, and for each cell
//! its recent accesses. A *view* is the set of events that somebody knows of.
//!
//! - A read may see any write that is not older than one in its thread's view. A store may go
//!   anywhere after those, except between an update and the write that it read.
//! - A Release write carries its thread's view, and an Acquire read of it gains that view. An update
//!   also carries what the write before it carried, which makes a release sequence.
//! - A Relaxed write carries the view as of the last Release fence. What a Relaxed read would have
//!   gained is set aside for the next Acquire fence.
//! - SeqCst operations share one more view, of writes only. It orders them without making anything
//!   happen-before anything else.
//! - An access to a cell races with each conflicting access that is not in its thread's view.
//!
//! Operations run in program order, and SeqCst operations are ordered as they run. So the machine
//! gives every execution that C++20 allows in which program order, reads-from and the SeqCst order
//! together have no cycle. `docs/ENGINES.md` has examples of those that it leaves out.

mod atomic;

use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use bagcheck_sync::engine::{Fence, ThreadNo, Value};

use super::Halt;
use super::op::Name;
use crate::contract::{MAX_THREADS, ThreadSet};
use crate::verdict::Stop;

/// A set of positions in the list of events. With a write, it has all older writes to that word.
pub(super) type View = u64;

/// Sorts an object's events.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sort {
    /// A plain write, or the making of any object.
    Change,
    Read,
    /// The last release of a lock.
    Unlock,
    Write,
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) object: Name,
    pub(super) sort: Sort,
    /// Whether it is an update, which nothing may separate from the write before it.
    pub(super) glued: bool,
    /// Which operation of the run it was, for traces.
    operation: u32,
    pub(super) value: Value,
    pub(super) carries: View,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Views {
    pub(super) now: View,
    /// What it will know after an Acquire fence.
    pub(super) acquirable: View,
    /// What it knew at its last Release fence.
    pub(super) released: View,
    /// What it will know once it wakes from `park`.
    pub(super) rung: View,
}

/// What the last operation met, for traces.
#[derive(Clone, Copy, Default)]
pub(super) struct Met {
    /// The write that it read, or the access that it raced with. Zero is before the race.
    pub(super) operation: u32,
    pub(super) is_stale: bool,
}

#[derive(Clone, Default)]
pub(super) struct Weak {
    /// Sorted by object and sort. The oldest write to a word is in no view: everybody knows it.
    pub(super) events: Vec<Event>,
    pub(super) threads: Vec<Views>,
    /// What SeqCst operations, light fences and heavy fences have published.
    pub(super) shared: [View; 3],
    pub(super) operation: u32,
    pub(super) met: Met,
}

const SEQ_CST: usize = 0;
const LIGHT: usize = 1;
const HEAVY: usize = 2;

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

/// The view of exactly these positions.
#[inline]
fn span(range: Range<usize>) -> View {
    ((1u128 << range.end) - (1u128 << range.start)) as View
}

impl Weak {
    #[inline]
    pub(super) fn copy(&mut self, source: &Self) {
        self.events.clone_from(&source.events);
        self.threads.clone_from(&source.threads);
        self.shared = source.shared;
    }

    #[inline]
    fn range(&self, object: Name, sorts: std::ops::RangeInclusive<Sort>) -> Range<usize> {
        let before = |event: &&Event| (event.object, event.sort) < (object, *sorts.start());
        let start = self.events.iter().take_while(before).count();
        let within = |event: &&Event| event.object == object && event.sort <= *sorts.end();
        start..start + self.events[start..].iter().take_while(within).count()
    }

    #[inline]
    fn writes(&self, object: Name) -> Range<usize> {
        self.range(object, Sort::Write..=Sort::Write)
    }

    #[inline]
    fn change_views(&mut self, change: impl Fn(View) -> View) {
        self.events.iter_mut().for_each(|event| event.carries = change(event.carries));
        self.shared = self.shared.map(&change);
        for views in &mut self.threads {
            let Views { now, acquirable, released, rung } = *views;
            let [now, acquirable, released, rung] = [now, acquirable, released, rung].map(&change);
            *views = Views { now, acquirable, released, rung };
        }
    }

    /// Inserts an event. Whoever knew the one that it displaces knows it too, if `is_older`.
    fn insert(
        &mut self,
        at: usize,
        object: Name,
        sort: Sort,
        is_older: bool,
    ) -> Result<&mut Event, Halt> {
        if self.events.len() == View::BITS as usize - 1 {
            let why =
                "weak memory has more than 63 writes and accesses that some thread has yet to see";
            return Err(Stop::Incomplete(why.into()).into());
        }
        let (below, kept) = (span(0..at), span(0..at + usize::from(is_older)));
        self.change_views(|view| (view & !below) << 1 | view & kept);
        let (value, operation) = (Value::default(), self.operation);
        self.events.insert(at, Event { object, sort, glued: false, operation, value, carries: 0 });
        Ok(&mut self.events[at])
    }

    fn remove(&mut self, mut doomed: View) {
        while let Some(at) = doomed.checked_ilog2() {
            doomed ^= 1 << at;
            self.events.remove(at as usize);
            let below = span(0..at as usize);
            self.change_views(|view| view >> 1 & !below | view & below);
        }
    }

    fn learn(&mut self, thread: ThreadNo, view: View) {
        let views = &mut self.threads[thread.index()];
        (views.now, views.acquirable) = (views.now | view, views.acquirable | view);
    }

    pub(super) fn latest(&self, object: Name) -> Option<Value> {
        self.writes(object).last().map(|at| self.events[at].value)
    }

    /// The latest value, if `thread` can read no older one.
    pub(super) fn only_readable(&self, thread: ThreadNo, object: Name) -> Option<Value> {
        let (first, last) = (self.writes(object).next()?, self.writes(object).last()?);
        (first == last || self.threads[thread.index()].now >> last & 1 == 1)
            .then(|| self.events[last].value)
    }

    /// Adds a word or a lock that everybody knows of.
    pub(super) fn declare(&mut self, object: Name, sort: Sort, value: Value) -> Result<(), Halt> {
        let old = self.range(object, sort..=sort);
        self.remove(span(old.clone()));
        self.insert(old.start, object, sort, false)?.value = value;
        Ok(())
    }

    pub(super) fn spawn(&mut self, parent: ThreadNo) {
        debug_assert!(self.threads.len() < MAX_THREADS);
        let now = self.threads[parent.index()].now;
        self.threads.push(Views { now, acquirable: now, ..Views::default() });
    }

    /// Whether a plain access, or any use of an object that is being made, is a data race.
    #[inline]
    pub(super) fn races(&mut self, thread: ThreadNo, object: Name, writes: bool) -> bool {
        let conflicting =
            self.range(object, Sort::Change..=if writes { Sort::Read } else { Sort::Change });
        let unknown = span(conflicting) & !self.threads[thread.index()].now;
        let Some(at) = unknown.checked_ilog2() else { return false };
        self.met = Met { operation: self.events[at as usize].operation, is_stale: false };
        true
    }

    /// Notes a plain access. It takes the place of those that happen before it and conflict with no more.
    pub(super) fn access(
        &mut self,
        thread: ThreadNo,
        object: Name,
        writes: bool,
    ) -> Result<(), Halt> {
        let sort = if writes { Sort::Change } else { Sort::Read };
        let others = self.range(object, sort..=Sort::Read);
        self.remove(span(others.clone()) & self.threads[thread.index()].now);
        self.insert(others.start, object, sort, false)?;
        self.learn(thread, 1 << others.start);
        Ok(())
    }

    pub(super) fn lock(&mut self, thread: ThreadNo, object: Name) {
        for at in self.range(object, Sort::Unlock..=Sort::Unlock) {
            // Until the next unlock, nobody else can gain this view.
            let carried = std::mem::take(&mut self.events[at].carries);
            self.learn(thread, carried);
        }
    }

    pub(super) fn unlock(&mut self, thread: ThreadNo, object: Name) {
        for at in self.range(object, Sort::Unlock..=Sort::Unlock) {
            self.events[at].carries = self.threads[thread.index()].now;
        }
    }

    pub(super) fn ring(&mut self, by: ThreadNo, thread: ThreadNo) {
        self.threads[thread.index()].rung |= self.threads[by.index()].now;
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
        let is_write = |(at, event): (usize, &Event)| View::from(event.sort == Sort::Write) << at;
        let writes: View = self.events.iter().enumerate().map(is_write).sum();
        let views = &mut self.threads[thread.index()];
        publishes.iter().for_each(|&which| self.shared[which] |= views.now & writes);
        if releases(ordering) {
            views.released = views.now;
        }
    }

    /// Forgets what no active thread can read or race with, so that equal states look equal.
    pub(super) fn tidy(&mut self, active: ThreadSet) {
        let mut common = View::MAX;
        for (views, thread) in self.threads.iter_mut().zip((0..).map(ThreadNo)) {
            if active.contains(thread) {
                common &= views.now;
            } else {
                *views = Views::default();
            }
        }
        let (mut doomed, mut oldest) = (0, 0);
        for (at, event) in
            self.events.iter_mut().enumerate().filter(|&(at, _)| common >> at & 1 == 1)
        {
            match event.sort {
                Sort::Change | Sort::Read => doomed |= 1 << at,
                Sort::Write => {
                    oldest |= 1 << at;
                    event.glued = false;
                }
                Sort::Unlock => {}
            }
        }
        if doomed | oldest == 0 {
            return;
        }
        let follows_a_write = |at: usize| {
            let (before, event) = (&self.events[at - 1], &self.events[at]);
            oldest >> at & 1 == 1 && before.object == event.object && before.sort == Sort::Write
        };
        doomed |= (1..self.events.len())
            .map(|at| View::from(follows_a_write(at)) << (at - 1))
            .sum::<View>();
        self.change_views(|view| view & !oldest);
        self.remove(doomed);
    }
}
