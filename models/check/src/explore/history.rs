//! What a running thread has observed, as one hash.
//!
//! A thread is deterministic, so equal histories mean equal futures. But different histories often
//! lead to the same future too, and there are two places where that is certain enough to use:
//!
//! - **Between calls** the subject's stack is gone. The harness supplies a print of all that is
//!   left, and the history starts again from it.
//! - **After `Locked::with` or `only_result`** only the closure's result is left, so it replaces what happened inside.
//!
//! A history holds no thread numbers. It calls the thread itself "me", and others by the order in
//! which it met them, so two threads that have done the same thing have the same history.

use bagcheck_sync::engine::print::Shape;
use bagcheck_sync::engine::{Refs, ThreadNo, Value};

use super::op::Seen;

/// How many spurious wake-ups and weak compare-and-swap failures one call may meet. Each makes a
/// new history, so without a limit the search would never end.
const SPURIOUS_PER_CALL: u8 = 1;

/// Translates between thread numbers and one thread's own names for them.
#[derive(Clone, Copy)]
pub(super) struct Acquaintance {
    pub(super) me: ThreadNo,
    /// Threads below this existed before the race. Everybody calls them by their numbers.
    pub(super) fixed: ThreadNo,
    pub(super) met: Refs,
}

impl Acquaintance {
    const ME: ThreadNo = ThreadNo(15);
    /// A value of `fixed` under which every thread goes by its number.
    pub(super) const ALL_FIXED: ThreadNo = Self::ME;

    #[inline]
    pub(super) fn name(&mut self, thread: ThreadNo) -> ThreadNo {
        match thread {
            _ if thread < self.fixed => thread,
            _ if thread == self.me => Self::ME,
            _ => ThreadNo(self.fixed.0 + self.met.position(thread)),
        }
    }

    #[inline]
    pub(super) fn number(&self, name: ThreadNo) -> ThreadNo {
        match name {
            _ if name < self.fixed => name,
            Self::ME => self.me,
            _ => self.met.get(name.0 - self.fixed.0),
        }
    }

    #[inline]
    pub(super) fn hear(&mut self, mut seen: Seen) -> Seen {
        seen.value.refs = seen.value.refs.map(|thread| self.name(thread));
        seen
    }

    /// Whom a thread that this one spawns has met.
    pub(super) fn inherited(mut self) -> Refs {
        if self.me >= self.fixed {
            self.met.position(self.me);
        }
        self.met
    }
}

/// The history with which a thread starts.
pub(super) fn of_child(parent: u64) -> u64 {
    Shape::of((parent, "child"))
}

#[derive(Clone, Copy)]
struct Memory {
    hash: u64,
    met: Refs,
    knows_itself: bool,
}

#[derive(Clone)]
pub(super) struct History {
    pub(super) hash: u64,
    pub(super) known: Acquaintance,
    knows_itself: bool,
    pub(super) spurious_left: u8,
    /// What to go back to at the end of each open region.
    regions: Vec<Memory>,
    /// How many regions start with the next operation.
    entering: u8,
    /// Set whenever a call ends.
    pub(super) is_between_calls: bool,
}

impl History {
    pub(super) fn new(hash: u64, known: Acquaintance) -> Self {
        let (spurious_left, regions) = (SPURIOUS_PER_CALL, Vec::new());
        Self {
            hash,
            known,
            knows_itself: false,
            spurious_left,
            regions,
            entering: 0,
            is_between_calls: false,
        }
    }

    pub(super) fn observe(&mut self, seen: Seen) {
        for _ in 0..std::mem::take(&mut self.entering) {
            self.regions.push(Memory {
                hash: self.hash,
                met: self.known.met,
                knows_itself: self.knows_itself,
            });
        }
        self.knows_itself |= seen.value.refs.iter().any(|thread| thread == self.known.me);
        let Seen { value, failed } = self.known.hear(seen);
        self.hash = Shape::of((self.hash, value.bits, value.refs.bits() << 1 | u64::from(failed)));
    }

    /// Stands for anything that the thread could have computed by now. It is never 0 or 1.
    pub(super) fn recall(&self) -> Value {
        let mut refs = self.known.met;
        if self.knows_itself && self.known.me != ThreadNo::MAIN {
            refs.position(self.known.me);
        }
        Value { bits: self.hash | 2, refs }
    }

    pub(super) fn introduce(&mut self) {
        self.knows_itself = true;
    }

    /// The region starts with the next operation.
    pub(super) fn enter(&mut self) {
        self.entering += 1;
    }

    pub(super) fn is_in_region(&self) -> bool {
        !self.regions.is_empty()
    }

    pub(super) fn leave(&mut self, result: Option<Value>) {
        if self.entering > 0 {
            // It had no operations, so there is nothing to forget.
            self.entering -= 1;
        } else if let (Some(before), Some(result)) = (self.regions.pop(), result) {
            self.restart(before, result);
        }
    }

    pub(super) fn end_call(&mut self, print: Option<Value>) {
        (self.spurious_left, self.is_between_calls) = (SPURIOUS_PER_CALL, true);
        if let Some(print) = print {
            self.forget(print);
        }
    }

    pub(super) fn forget(&mut self, print: Value) {
        self.restart(Memory { hash: 0, met: Refs::default(), knows_itself: false }, print);
    }

    fn restart(&mut self, from: Memory, print: Value) {
        (self.known.met, self.knows_itself) = (from.met, from.knows_itself);
        self.hash = Shape::of((from.hash, self.spurious_left));
        self.observe(print.into());
    }
}
