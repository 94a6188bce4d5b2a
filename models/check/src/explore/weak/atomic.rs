//! Which writes an atomic operation may read or follow, and what it learns and publishes.

use std::ops::Range;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

use bagcheck_sync::engine::{Action, AtomicOp, ThreadNo, Value};

use super::{Event, Met, SEQ_CST, Sort, View, Weak, acquires, releases, span};
use crate::explore::Halt;
use crate::explore::op::{Name, Seen};
use crate::explore::step::Move;

/// One way for an atomic operation to go.
#[derive(Clone, Copy)]
struct Way {
    /// The write that it reads, or that a store goes after.
    at: usize,
    writes: Option<Value>,
    ordering: Ordering,
    seen: Seen,
}

impl Weak {
    /// Carries out an atomic operation in the way that `chosen` says.
    pub(in crate::explore) fn atomic(
        &mut self,
        (thread, object, op): (ThreadNo, Name, AtomicOp),
        (narrow, weakest_read): (bool, bool),
        chosen: &mut Move,
    ) -> Result<Seen, Halt> {
        let range = self.writes(object);
        let mut ways = arrayvec::ArrayVec::<Way, { 2 * View::BITS as usize }>::new();
        for way in self.ways(thread, range.clone(), op, narrow) {
            let is_redundant = |older: &Way| weakest_read && self.teaches_less(thread, older, &way);
            let stand_in = ways.iter().position(is_redundant).map(|at| ways.remove(at));
            ways.push(stand_in.unwrap_or(way));
        }
        // Choice 0 sees the latest value and does not fail spuriously.
        let choice = chosen.choose(ways.len() as u8);
        chosen.is_stale |= choice != 0;
        let way = ways[ways.len() - 1 - usize::from(choice)];
        let (mut newest, read) = (way.at, self.events[way.at]);
        self.met = Met { operation: read.operation, is_stale: way.at + 1 < range.end };

        let is_store = matches!(op.action, Action::Store(_));
        if !is_store {
            self.threads[thread.index()].acquirable |= read.carries;
            self.learn(thread, if acquires(way.ordering) { read.carries } else { 0 });
        }
        if let Some(value) = way.writes {
            let carries = |weak: &Self| {
                let views = weak.threads[thread.index()];
                let own = if releases(way.ordering) { views.now } else { views.released };
                // Whoever reads the write learns of the older ones anyway.
                (own | if is_store { 0 } else { weak.events[way.at].carries })
                    & !span(weak.writes(object))
            };
            // An update that changes nothing needs no event, so a spin on `swap` stays finite.
            if is_store || value != read.value || carries(self) != read.carries {
                newest += 1;
                self.insert(newest, object, Sort::Write, newest < range.end)?;
                let carries = carries(self);
                self.events[newest] =
                    Event { glued: !is_store, value, carries, ..self.events[newest] };
            }
        }
        let known = span(range.start + 1..newest + 1);
        self.learn(thread, known);
        if way.ordering == SeqCst {
            self.shared[SEQ_CST] |= known;
        }
        Ok(way.seen)
    }

    /// Every way that the operation can go, oldest first.
    #[inline]
    fn ways(
        &self,
        thread: ThreadNo,
        range: Range<usize>,
        op: AtomicOp,
        narrow: bool,
    ) -> impl Iterator<Item = Way> {
        let now = self.threads[thread.index()].now;
        let (failure, may_fail) = match op.action {
            Action::CompareExchange { failure, weak, .. } => (failure, weak),
            Action::SetBits { .. } => (Relaxed, false),
            _ => (op.ordering, false),
        };
        range.clone().flat_map(move |at| {
            let newer = span(at + 1..range.end);
            let way = |writes: Option<Value>, ordering| {
                let known = now | if ordering == SeqCst { self.shared[SEQ_CST] } else { 0 };
                let seen = Seen::of(op.action, self.events[at].value, writes.is_some(), narrow);
                (known & newer == 0).then_some(Way { at, writes, ordering, seen })
            };
            let writes = op.action.result(self.events[at].value);
            let has_room = newer == 0 || !self.events[at + 1].glued;
            let reading = (writes.is_none() || may_fail).then(|| way(None, failure));
            let writing = (writes.is_some() && has_room).then(|| way(writes, op.ordering));
            [reading, writing].into_iter().flatten().flatten()
        })
    }

    /// Whether two reads look the same, and the older leaves the thread knowing no more. A thread
    /// that knows less can do all that it could otherwise, so the newer need not be tried.
    #[inline]
    fn teaches_less(&self, thread: ThreadNo, older: &Way, newer: &Way) -> bool {
        let views = self.threads[thread.index()];
        let known = if acquires(older.ordering) { views.now } else { views.acquirable };
        (older.writes.is_none() && newer.writes.is_none() && older.seen == newer.seen)
            && self.events[older.at].carries & !(self.events[newer.at].carries | known) == 0
    }
}
