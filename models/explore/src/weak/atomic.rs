//! Which writes an atomic operation may read or follow, and what it learns and publishes.

use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Relaxed, SeqCst};

use arrayvec::ArrayVec;
use bagcheck_sync::engine::{Action, AtomicOp, ThreadNo, Value};

use super::known::{Known, Marks, Past};
use super::machine::{Event, Machine, Sort, acquires, releases};
use super::view::View;
use crate::choice::Source;
use crate::limits::Shortfall;
use crate::op::{Name, Seen};

/// Each can be read in two ways, and a choice is a byte.
const MOST_WRITES: usize = 127;

/// The latest value of an atomic word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Latest {
    pub(crate) value: Value,
    /// The operation that wrote it, for traces. Zero is before the race.
    pub(crate) operation: u32,
}

/// Who else may use a word before they have joined the thread that writes it. For a load, who else
/// may write it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Anybody,
    /// Only those who always meet its latest value, as those who count references in it do.
    UpToDate,
    Nobody,
}

/// An atomic operation, and how the search wants it done.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) thread: ThreadNo,
    pub(crate) object: Name,
    pub(crate) op: AtomicOp,
    pub(crate) operation: u32,
    pub(crate) audience: Audience,
    pub(crate) narrow: bool,
    pub(crate) weakest_read: bool,
    /// The way that it must go, if it is following a path.
    pub(crate) source: Option<Source>,
}

/// What an operation met, for traces.
#[derive(Clone, Copy, Default)]
pub(crate) struct Met {
    /// The write that it read, or the access that it raced with. Zero is before the race.
    pub(crate) operation: u32,
    /// The write after that one, if it was stale.
    pub(crate) next: Option<u32>,
    pub(crate) effect: Effect,
}

/// What an atomic operation has done to its word.
#[derive(Clone, Copy, Default)]
pub(crate) enum Effect {
    #[default]
    Read,
    /// An update that has changed nothing, and has nothing new to pass on.
    IdleUpdate,
    Write,
}

/// One way for an atomic operation to go.
#[derive(Clone, Copy)]
struct Way {
    /// The write that it reads, or that a store goes after.
    at: usize,
    writes: Option<Value>,
    ordering: Ordering,
    seen: Seen,
}

/// The ordering of an operation that does not write.
pub(crate) fn failure_ordering(op: AtomicOp) -> Ordering {
    match op.action {
        Action::CompareExchange { failure, .. } => failure,
        Action::SetBits { .. } => Relaxed,
        _ => op.ordering,
    }
}

type Ways = ArrayVec<Way, { 2 * MOST_WRITES }>;

impl<const WORDS: usize, const KINDS: usize> Machine<WORDS, KINDS> {
    /// Carries out an atomic operation. `choose` is told how many ways there are, and which of them
    /// fits the access's source. Way 0 sees the latest value and does not fail spuriously.
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        latest: &mut Latest,
        choose: &mut dyn FnMut(u8, Option<u8>) -> u8,
    ) -> Result<(Seen, Met), Shortfall> {
        let Access { thread, object, op, narrow, audience, .. } = *access;
        let mut range = self.writes(object);
        if range.is_empty() {
            let sources = self.sources(thread, failure_ordering(op) == SeqCst);
            let leaves_marks = audience == Audience::Anybody && !sources.all.is_empty();
            if op.action.result(latest.value).is_none() && !leaves_marks {
                let met = Met { operation: latest.operation, ..Met::default() };
                return Ok((Seen::of(op.action, latest.value, false, narrow), met));
            }
            self.insert(range.start, (object, Sort::Write, latest.operation), false).value =
                latest.value;
            range.end += 1;
        } else if range.len() > MOST_WRITES {
            return Err(Shortfall::Events(MOST_WRITES));
        }
        let mut ways = Ways::new();
        self.find_ways(access, range.clone(), &mut ways);
        let from_newest = |at: usize| (ways.len() - 1 - at) as u8;
        let fitting = access.source.map(|source| {
            self.fitting_way(access, source, range.clone(), &ways).map_or(0, from_newest)
        });
        let way = ways[usize::from(from_newest(choose(ways.len() as u8, fitting).into()))];
        let (mut at, read) = (way.at, self.events[way.at]);
        let is_stale = at + 1 < range.end;
        let next = is_stale.then(|| self.events[at + 1].first_operation);

        let is_store = matches!(op.action, Action::Store(_));
        if !is_store {
            if self.used.acquire_fences {
                self.threads[thread.index()].acquirable |= read.carries;
            }
            if acquires(way.ordering) {
                self.learn(thread, read.carries);
            }
        }
        self.follow(access, &way, range.start..at + 1);
        // An update that changes nothing needs no event, so a spin on `swap` stays finite.
        let is_news = |&value: &Value| {
            is_store || value != read.value || self.passes_on_more(access, &way, range.start)
        };
        let mut effect = if way.writes.is_some() { Effect::IdleUpdate } else { Effect::Read };
        if let Some(value) = way.writes.filter(is_news) {
            effect = Effect::Write;
            // The latest value can be replaced, if nobody will want to read it again.
            if audience == Audience::Anybody || is_stale {
                (at, range.end) = (at + 1, range.end + 1);
                self.insert(at, (object, Sort::Write, access.operation), is_stale).glued =
                    !is_store;
                self.follow(access, &way, range.start..at + 1);
                let (older, fenced) = (self.events[way.at].marks, self.sources(thread, false).all);
                let fences = older.fences | fenced;
                self.events[at].marks =
                    Marks { for_readers: fences, fences, all: older.all | fenced };
            }
            if audience == Audience::Anybody && releases(way.ordering) {
                self.leave_tail(thread, object);
            }
            let carries = self.carried(access, &way, range.start..at + 1);
            let event = &mut self.events[at];
            (event.value, event.carries, event.operation) = (value, carries, access.operation);
            if !is_stale {
                *latest = Latest { value, operation: access.operation };
            }
        }
        let sources = self.sources(thread, way.ordering == SeqCst);
        if audience == Audience::Anybody {
            self.mark(sources, at);
        }
        self.precede(sources, at + 1..range.end);
        if at > way.at && way.writes == Some(read.value) {
            self.thin_out(range);
        }
        Ok((way.seen, Met { operation: read.operation, next, effect }))
    }

    /// The way that stands for `source`.
    ///
    /// An update that changes nothing may have an event here and have had none there, or the other
    /// way about. Whoever read such a write there is taken to read the last of the updates.
    fn fitting_way(
        &self,
        access: &Access,
        source: Source,
        writes: Range<usize>,
        ways: &Ways,
    ) -> Option<usize> {
        let operation = |&at: &usize| self.events[at].operation;
        let before =
            |next| writes.clone().skip(1).find(|at| operation(at) == next).map(|at| at - 1);
        let write = source.next.map_or(Some(writes.end - 1), before).or_else(|| {
            writes.clone().filter(|at| operation(at) <= source.write).max_by_key(operation)
        })?;
        // An older read that looks the same may have taken its place.
        let seen = Seen::of(access.op.action, self.events[write].value, false, access.narrow);
        let alike = || ways.iter().enumerate().filter(|(_, way)| way.seen.failed == source.fails);
        let stands_in = |way: &Way| way.at < write && way.writes.is_none() && way.seen == seen;
        (alike().find(|(_, way)| way.at == write))
            .or_else(|| alike().rfind(|(_, way)| stands_in(way)))
            .or_else(|| alike().find(|(_, way)| way.at > write))
            .map(|(position, _)| position)
    }

    /// The access comes after these `writes`, which are its word's oldest, and gains their marks.
    #[inline]
    fn follow(&mut self, access: &Access, way: &Way, writes: Range<usize>) {
        let (thread, known) = (access.thread, View::span(writes.start + 1..writes.end));
        let marks = match access.op.action {
            Action::Tally(_) => Marks::default(),
            _ => self.events[way.at].marks,
        };
        let older = way.writes.map(|_| marks.all | Past::of(known));
        self.hear(thread, known, older.unwrap_or(marks.for_readers));
        if KINDS > 0 && way.ordering == SeqCst {
            let tails = self.tails(access.object, self.threads[thread.index()].now.events);
            self.threads[thread.index()].own |= tails | older.unwrap_or_default();
        }
    }

    /// What the access's write carries, if it is the last of these `writes`.
    #[inline]
    fn carried(&self, access: &Access, way: &Way, writes: Range<usize>) -> Known<WORDS, KINDS> {
        let views = &self.threads[access.thread.index()];
        let mut carried = match access.audience {
            Audience::Nobody => Known::default(),
            _ if releases(way.ordering) => views.now,
            _ => views.released,
        };
        if !matches!(access.op.action, Action::Store(_)) {
            carried |= self.events[way.at].carries;
        }
        // Whoever reads the write learns of the older ones anyway.
        let writes = View::span(writes);
        carried.events = (carried.events - writes) | carried.fenced.to_a_fence();
        carried.due = carried.due.without(Past::for_fences(writes));
        self.without_idle_tails(carried)
    }

    /// Whether a reader would gain more from an update than from the write that it read. If not,
    /// every later reader can be taken to read the update. `oldest` is the word's oldest write.
    #[inline]
    fn passes_on_more(&self, access: &Access, way: &Way, oldest: usize) -> bool {
        let (read, views) = (&self.events[way.at], &self.threads[access.thread.index()]);
        let (mut update, writes) = (*read, oldest..way.at + 1);
        update.carries = self.carried(access, way, writes.clone());
        update.marks.for_readers =
            (read.marks.fences | views.now.fenced).without(Past::for_fences(View::span(writes)));
        let own = if releases(way.ordering) { views.own } else { Past::EMPTY };
        self.tells_more(&update, own | self.tails(read.object, update.carries.events), read)
    }

    /// Whether a reader gains more from `write`, whose tails have the past `tail`, than from an `older` one.
    #[inline]
    fn tells_more(
        &self,
        write: &Event<WORDS, KINDS>,
        tail: Past<WORDS, KINDS>,
        older: &Event<WORDS, KINDS>,
    ) -> bool {
        let tails = View::span(self.range(write.object, Sort::Tail..=Sort::Tail));
        !(write.carries.is_within(older.carries | Known::of(tails))
            && write.marks.for_readers.is_within(older.marks.for_readers)
            && tail
                .is_within(self.tails(older.object, older.carries.events) | older.carries.passed))
    }

    /// Drops each update in the middle of three equal values that has nothing to tell but of its own
    /// word's `writes`. Otherwise each turn of a spin would be news, for following the turn before.
    fn thin_out(&mut self, writes: Range<usize>) {
        let (mut doomed, own) = (View::EMPTY, View::span(writes.clone()));
        for (at, [older, middle, newer]) in self.events[writes.clone()].array_windows().enumerate()
        {
            let repeats = |event: &Event<WORDS, KINDS>| event.glued && event.value == older.value;
            if repeats(middle) && repeats(newer) {
                let middle = middle.map(|view| view - own);
                let tail = self.tails(middle.object, middle.carries.events).map(|view| view - own);
                if !self.tells_more(&middle, tail, older) {
                    doomed.insert(writes.start + at + 1);
                }
            }
        }
        self.remove(doomed);
    }

    /// Every way that the operation can go, oldest first.
    #[inline]
    fn find_ways(&self, access: &Access, range: Range<usize>, ways: &mut Ways) {
        let Access { thread, op, narrow, weakest_read, .. } = *access;
        let views = &self.threads[thread.index()];
        let may_fail = matches!(op.action, Action::CompareExchange { weak: true, .. });
        for at in range.clone() {
            let (newer, old) = (View::span(at + 1..range.end), self.events[at].value);
            let mut offer = |writes: Option<Value>, ordering| {
                let own = if ordering == SeqCst { views.own } else { Past::EMPTY };
                if !((views.now.events | own.to_an_access()) & newer).is_empty() {
                    return;
                }
                let seen = Seen::of(op.action, old, writes.is_some(), narrow);
                let way = Way { at, writes, ordering, seen };
                let is_enough =
                    |older: &Way| weakest_read && self.teaches_less(thread, older, &way);
                let stand_in = ways.iter().position(is_enough).map(|at| ways.remove(at));
                ways.push(stand_in.unwrap_or(way));
            };
            let writes = op.action.result(old);
            if writes.is_none() || may_fail {
                offer(None, failure_ordering(op));
            }
            if writes.is_some() && (at + 1 == range.end || !self.events[at + 1].glued) {
                let is_last = op.action == Action::Tally(u64::MAX) && old.bits == 1;
                offer(writes, if is_last { AcqRel } else { op.ordering });
            }
        }
    }

    /// Whether two reads look the same, and the older leaves the thread knowing no more and adds no
    /// edge to the SeqCst order. All can then do all that they could otherwise, so the newer need not
    /// be tried.
    #[inline]
    fn teaches_less(&self, thread: ThreadNo, older: &Way, newer: &Way) -> bool {
        let (views, read) = (&self.threads[thread.index()], &self.events[older.at]);
        let known = if acquires(older.ordering) { views.now } else { views.acquirable };
        let gains = acquires(older.ordering) || self.used.acquire_fences;
        (older.writes.is_none() && newer.writes.is_none() && older.seen == newer.seen)
            && (!gains || read.carries.is_within(self.events[newer.at].carries | known))
            && self.sources(thread, older.ordering == SeqCst).are_among(read.marks)
    }
}
