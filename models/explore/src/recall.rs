//! Under contents, takes a step from a table if the real code has taken it before.
//!
//! What a thread does next follows from the memory that it can reach and from what its operations are
//! told. Most of a state is neither: the other threads' own stacks and heaps (see `homes`), the values
//! of atomics, the monitor. So one step comes up in many states. The table has the operations that it
//! came to for each series of answers, and the words that it changed. The engine still performs each
//! operation, and the new snapshot is just the one that the real code would have left. But no thread is
//! resumed and no memory is compared, and the search visits the same states.
//!
//! That trusts a thread to reach no part of memory whose address it keeps in disguise. So the real code
//! is held to the table on a sample of the steps that are known. If it disagrees, or if any step writes
//! to a part that it should not have reached, the search starts again without the table.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::num::NonZeroU32;

use bagcheck_sync::engine::{Reading, Refs, ThreadNo};
use foldhash::quality::FixedState;

use crate::digest::Lens;
use crate::facts::Fact;
use crate::homes::Sight;
use crate::image::{Patch, Reach, Snapshot};
use crate::monitor::Monitor;
use crate::op::{Op, Seen};
use crate::request::Aside;
use crate::state::{NodeId, State};

/// One step in this many is left to the real code, whether or not it is known.
const SAMPLE: u32 = 128;

#[derive(Clone, Copy)]
struct TurnId(NonZeroU32);

/// Where a thread has stopped, as a state keeps that.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stop(NodeId, u64, Refs);

impl Stop {
    fn of<M: Monitor>(state: &State<M>, thread: ThreadNo) -> Self {
        let thread = state.thread(thread);
        Self(thread.node, thread.history, thread.met)
    }
}

/// What the code does between one operation and the next. The turns of a table form trees.
struct Turn {
    /// A hash of the answer that it begins with, and of all that is in reach by then.
    cause: u64,
    asides: Box<[Aside]>,
    stop: Stop,
    /// What has become of memory by then, if a step has been seen to end there.
    end: Option<(Patch, Reach)>,
    /// One that can follow it, and one that can come in its place.
    next: Option<TurnId>,
    other: Option<TurnId>,
}

/// The steps that are known. It is emptied when it is full.
#[derive(Default)]
pub(crate) struct Table {
    /// By its cause, each turn that begins a step.
    first: HashMap<u64, TurnId, FixedState>,
    turns: Vec<Turn>,
    /// Many steps change the same words in the same way.
    patches: HashSet<Patch, FixedState>,
    bytes: usize,
    steps: u32,
}

impl Table {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the next step may be taken from here.
    #[inline]
    pub(crate) fn is_trusted(&mut self) -> bool {
        self.steps = (self.steps + 1) % SAMPLE;
        self.steps != 0
    }

    #[inline]
    fn turn(&self, id: TurnId) -> &Turn {
        &self.turns[id.0.get() as usize - 1]
    }

    fn turn_mut(&mut self, id: TurnId) -> &mut Turn {
        &mut self.turns[id.0.get() as usize - 1]
    }

    #[inline]
    fn find(&self, last: Option<TurnId>, cause: u64) -> Option<TurnId> {
        let Some(last) = last else { return self.first.get(&cause).copied() };
        std::iter::successors(self.turn(last).next, |&id| self.turn(id).other)
            .find(|&id| self.turn(id).cause == cause)
    }

    fn add(&mut self, last: Option<TurnId>, mut turn: Turn) -> TurnId {
        let id = TurnId(NonZeroU32::MIN.saturating_add(self.turns.len() as u32));
        match last {
            Some(last) => turn.other = self.turn_mut(last).next.replace(id),
            None => _ = self.first.insert(turn.cause, id),
        }
        // A vector and a map may each have as much again to spare.
        self.bytes += 2 * (size_of::<Turn>() + size_of::<(u64, TurnId)>());
        self.bytes += size_of_val(&*turn.asides);
        self.turns.push(turn);
        id
    }

    /// Takes in a step of the real code, and keeps to `room` bytes.
    pub(crate) fn learn(
        &mut self,
        Turns(turns): Turns,
        (patch, reach): (&Patch, Reach),
        room: usize,
    ) -> Result<(), Fact> {
        if self.bytes > room {
            *self = Self::default();
        }
        let (mut last, mut agrees) = (None, true);
        for turn in turns {
            let known = self.find(last, turn.cause);
            agrees &= known
                .map(|id| self.turn(id))
                .is_none_or(|known| known.stop == turn.stop && known.asides == turn.asides);
            last = Some(known.unwrap_or_else(|| self.add(last, turn)));
        }
        let patch = self.patches.get(patch).cloned().unwrap_or_else(|| {
            self.bytes += patch.bytes();
            self.patches.insert(patch.clone());
            patch.clone()
        });
        let end = &mut self.turn_mut(last.expect("a step has an operation")).end;
        agrees &= end.get_or_insert_with(|| (patch.clone(), reach)).0 == patch;
        if agrees { Ok(()) } else { Err(Fact::DisguisesAddresses) }
    }
}

/// How the engine treats the real code. A step that was run in one manner is not taken for another's.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Manner {
    /// See `step::reorder`.
    pub(crate) reorders: bool,
    pub(crate) peeks: bool,
    /// See [`Fact::Paired`].
    pub(crate) keeps_pairs: bool,
}

/// How far a step has got.
pub(crate) struct Cursor<'a> {
    from: &'a Snapshot,
    sight: Sight<'a>,
    /// What tells its first turn from those of other steps, beside memory.
    opening: (ThreadNo, NodeId, Manner),
}

impl<'a> Cursor<'a> {
    /// At the start of a step.
    #[inline]
    pub(crate) fn new<M: Monitor>(
        state: &'a State<M>,
        thread: ThreadNo,
        manner: Manner,
    ) -> Option<Self> {
        let from = state.snapshot.as_ref()?;
        let sight = Sight::of(thread, &from.digest().homes);
        Some(Self { from, sight, opening: (thread, state.thread(thread).node, manner) })
    }

    #[inline]
    fn cause<E>(&mut self, op: &Op<E>, seen: Seen) -> u64 {
        self.sight.meet(op.written_word().unwrap_or(0));
        self.sight.meet(seen.value.bits);
        FixedState::default().hash_one((self.sight.hash(), self.opening, seen))
    }
}

/// A step of the real code, as far as it has got.
pub(crate) struct Lesson<'a> {
    cursor: Cursor<'a>,
    turns: Vec<Turn>,
}

impl<'a> Lesson<'a> {
    pub(crate) fn new(cursor: Cursor<'a>) -> Self {
        Self { cursor, turns: Vec::new() }
    }

    /// The thread was told `seen` of `op`, and has come to where `state` has it.
    pub(crate) fn note<M: Monitor>(
        &mut self,
        (op, seen): (&Op<M::Event>, Seen),
        asides: Vec<Aside>,
        state: &State<M>,
    ) {
        let (cause, stop) = (self.cursor.cause(op, seen), Stop::of(state, self.cursor.opening.0));
        self.turns.push(Turn {
            cause,
            asides: asides.into(),
            stop,
            end: None,
            next: None,
            other: None,
        });
    }

    /// The step has ended, and has made this change to memory.
    pub(crate) fn end(self, patch: &Patch) -> Result<Turns, Fact> {
        match self.cursor.sight.covers(patch.homes()) {
            true => Ok(Turns(self.turns)),
            false => Err(Fact::DisguisesAddresses),
        }
    }
}

/// A whole step of the real code.
pub(crate) struct Turns(Vec<Turn>);

/// A step that is being taken from the table.
pub(crate) struct Recall<'a> {
    table: &'a Table,
    cursor: Cursor<'a>,
    /// Those of the clock that it has been given.
    readings: Vec<Reading>,
    last: Option<TurnId>,
}

impl<'a> Recall<'a> {
    #[inline]
    pub(crate) fn new(table: &'a Table, cursor: Cursor<'a>) -> Self {
        Self { table, cursor, readings: Vec::new(), last: None }
    }

    /// Tells the thread `seen` of `op`, moves it on in `state`, and returns what it asks for on the way.
    #[inline]
    pub(crate) fn answer<M: Monitor>(
        &mut self,
        (op, seen): (&Op<M::Event>, Seen),
        state: &mut State<M>,
    ) -> Option<&'a [Aside]> {
        self.readings.extend(op.reading(seen));
        self.last = Some(self.table.find(self.last, self.cursor.cause(op, seen))?);
        let Turn { asides, stop: Stop(node, history, met), .. } = self.table.turn(self.last?);
        state.place(self.cursor.opening.0, *node, *history, *met);
        Some(asides)
    }

    pub(crate) fn knows(&self, reading: Reading) -> bool {
        self.cursor.from.knows(reading, &self.readings)
    }

    /// What has become of memory, now that the step has ended.
    #[inline]
    pub(crate) fn end(&self, lens: &Lens) -> Option<(Snapshot, Reach)> {
        let (patch, reach) = self.table.turn(self.last?).end.as_ref()?;
        Some((self.cursor.from.patched(patch, lens, &self.readings), *reach))
    }
}
