//! Which writes an atomic operation may read or follow, and what it learns and publishes.

use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Relaxed, SeqCst};

use arrayvec::ArrayVec;
use bagcheck_sync::engine::{Action, AtomicOp, ThreadNo, Value};

use super::machine::{Machine, SEQ_CST, Sort, acquires, releases};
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

/// Who else may use a word before they have joined the thread that writes it.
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
    pub(crate) is_stale: bool,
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

type Ways = ArrayVec<Way, { 2 * MOST_WRITES }>;

impl<const WORDS: usize> Machine<WORDS> {
    /// Carries out an atomic operation. `choose` is told how many ways there are, and which of them
    /// fits the access's source. Way 0 sees the latest value and does not fail spuriously.
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        latest: &mut Latest,
        choose: impl FnOnce(u8, Option<u8>) -> u8,
    ) -> Result<(Seen, Met), Shortfall> {
        let Access { thread, object, op, narrow, .. } = *access;
        let mut range = self.writes(object);
        if range.is_empty() {
            if op.action.result(latest.value).is_none() {
                let met = Met { operation: latest.operation, is_stale: false };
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
            let write = range.clone().find(|&at| self.events[at].operation == source.write);
            let fits = |way: &Way| Some(way.at) >= write && way.seen.failed == source.fails;
            ways.iter().position(fits).map_or(0, from_newest)
        });
        let way = ways[usize::from(from_newest(choose(ways.len() as u8, fitting).into()))];
        let (mut newest, read) = (way.at, self.events[way.at]);
        let met = Met { operation: read.operation, is_stale: way.at + 1 < range.end };

        let is_store = matches!(op.action, Action::Store(_));
        if !is_store {
            self.threads[thread.index()].acquirable |= read.carries;
            if acquires(way.ordering) {
                self.learn(thread, read.carries);
            }
        }
        if let Some(value) = way.writes {
            let carries = |machine: &Self, writes| {
                let views = machine.threads[thread.index()];
                let own = match access.audience {
                    Audience::Nobody => View::EMPTY,
                    _ if releases(way.ordering) => views.now,
                    _ => views.released,
                };
                let sequence = if is_store { View::EMPTY } else { machine.events[way.at].carries };
                // Whoever reads the write learns of the older ones anyway.
                (own | sequence) - View::span(writes)
            };
            // An update that changes nothing needs no event, so a spin on `swap` stays finite.
            if is_store || value != read.value || carries(self, range.clone()) != read.carries {
                // The latest value can be replaced, if nobody will want to read it again.
                if access.audience == Audience::Anybody || met.is_stale {
                    newest += 1;
                    self.insert(newest, (object, Sort::Write, 0), met.is_stale).glued = !is_store;
                    range.end += 1;
                }
                let carries = carries(self, range.clone());
                let event = &mut self.events[newest];
                (event.value, event.carries, event.operation) = (value, carries, access.operation);
                if !met.is_stale {
                    *latest = Latest { value, operation: access.operation };
                }
            }
        }
        let known = View::span(range.start + 1..newest + 1);
        self.learn(thread, known);
        if way.ordering == SeqCst {
            self.shared[SEQ_CST] |= known;
        }
        Ok((way.seen, met))
    }

    /// Every way that the operation can go, oldest first.
    #[inline]
    fn find_ways(&self, access: &Access, range: Range<usize>, ways: &mut Ways) {
        let Access { thread, op, narrow, weakest_read, .. } = *access;
        let now = self.threads[thread.index()].now;
        let (failure, may_fail) = match op.action {
            Action::CompareExchange { failure, weak, .. } => (failure, weak),
            Action::SetBits { .. } => (Relaxed, false),
            _ => (op.ordering, false),
        };
        for at in range.clone() {
            let (newer, old) = (View::span(at + 1..range.end), self.events[at].value);
            let mut offer = |writes: Option<Value>, ordering| {
                let known = if ordering == SeqCst { now | self.shared[SEQ_CST] } else { now };
                if !(known & newer).is_empty() {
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
                offer(None, failure);
            }
            if writes.is_some() && (at + 1 == range.end || !self.events[at + 1].glued) {
                let is_last = op.action == Action::Tally(u64::MAX) && old.bits == 1;
                offer(writes, if is_last { AcqRel } else { op.ordering });
            }
        }
    }

    /// Whether two reads look the same, and the older leaves the thread knowing no more. A thread
    /// that knows less can do all that it could otherwise, so the newer need not be tried.
    #[inline]
    fn teaches_less(&self, thread: ThreadNo, older: &Way, newer: &Way) -> bool {
        let views = self.threads[thread.index()];
        let known = if acquires(older.ordering) { views.now } else { views.acquirable };
        (older.writes.is_none() && newer.writes.is_none() && older.seen == newer.seen)
            && (self.events[older.at].carries - self.events[newer.at].carries - known).is_empty()
    }
}
