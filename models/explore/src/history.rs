//! What a running thread has observed, as one hash.
//!
//! A thread is deterministic, so equal histories mean equal futures. But different histories often
//! lead to the same future too, and there are two places where that is certain enough to use:
//!
//! - **Between calls** the code's stack is gone. The client supplies a digest of all that is
//!   left, and the history starts again from it.
//! - **After `Locked::with` or `only_result`** only the closure's result is left, so it replaces what happened inside.
//!
//! A history holds no thread numbers. It calls the thread itself "me", and others by the order in
//! which it met them, so two threads that have done the same thing have the same history.

use bagcheck_sync::engine::print::Shape;
use bagcheck_sync::engine::{Refs, ThreadNo, Value};

use crate::op::Seen;

/// Translates between thread numbers and one thread's own names for them.
#[derive(Clone, Copy)]
pub(crate) struct Acquaintance {
    pub(crate) me: ThreadNo,
    /// Threads below this existed before the race. Everybody calls them by their numbers.
    pub(crate) fixed: ThreadNo,
    pub(crate) met: Refs,
}

impl Acquaintance {
    const ME: ThreadNo = ThreadNo(15);
    /// A value of `fixed` under which every thread goes by its number.
    pub(crate) const ALL_FIXED: ThreadNo = Self::ME;

    #[inline]
    pub(crate) fn name(&mut self, thread: ThreadNo) -> ThreadNo {
        match thread {
            _ if thread < self.fixed => thread,
            _ if thread == self.me => Self::ME,
            _ => ThreadNo(self.fixed.0 + self.met.position(thread)),
        }
    }

    #[inline]
    pub(crate) fn number(&self, name: ThreadNo) -> ThreadNo {
        match name {
            _ if name < self.fixed => name,
            Self::ME => self.me,
            _ => self.met.get(name.0 - self.fixed.0),
        }
    }

    #[inline]
    pub(crate) fn hear(&mut self, mut seen: Seen) -> Seen {
        seen.value.refs = seen.value.refs.map(|thread| self.name(thread));
        seen
    }

    /// Whom a thread that this one spawns has met.
    pub(crate) fn inherited(mut self) -> Refs {
        if self.me >= self.fixed {
            self.met.position(self.me);
        }
        self.met
    }
}

/// The history with which a thread starts.
pub(crate) fn of_child(parent: u64) -> u64 {
    Shape::of((parent, "child"))
}

#[derive(Clone, Copy)]
struct Checkpoint {
    hash: u64,
    met: Refs,
    knows_itself: bool,
}

#[derive(Clone)]
pub(crate) struct History {
    pub(crate) hash: u64,
    pub(crate) known: Acquaintance,
    knows_itself: bool,
    /// What to go back to at the end of each open region.
    regions: Vec<Checkpoint>,
    /// How many regions start with the next operation.
    entering: u8,
    /// Set whenever a call ends.
    pub(crate) is_between_calls: bool,
}

impl History {
    /// What a thread recalls where no history is kept. Like any that is, it is neither 0 nor 1.
    pub(crate) fn unrecorded() -> Value {
        2.into()
    }

    pub(crate) fn new(hash: u64, known: Acquaintance) -> Self {
        Self {
            hash,
            known,
            knows_itself: false,
            regions: Vec::new(),
            entering: 0,
            is_between_calls: false,
        }
    }

    pub(crate) fn observe(&mut self, seen: Seen) {
        for _ in 0..std::mem::take(&mut self.entering) {
            self.regions.push(Checkpoint {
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
    pub(crate) fn recall(&self) -> Value {
        let mut refs = self.known.met;
        if self.knows_itself && self.known.me != ThreadNo::MAIN {
            refs.position(self.known.me);
        }
        Value { bits: self.hash | 2, refs }
    }

    pub(crate) fn introduce(&mut self) {
        self.knows_itself = true;
    }

    /// The region starts with the next operation.
    pub(crate) fn enter(&mut self) {
        self.entering += 1;
    }

    pub(crate) fn is_in_region(&self) -> bool {
        !self.regions.is_empty()
    }

    pub(crate) fn leave(&mut self, result: Option<Value>) {
        if self.entering > 0 {
            // It had no operations, so there is nothing to forget.
            self.entering -= 1;
        } else if let (Some(before), Some(result)) = (self.regions.pop(), result) {
            self.restart(before, result);
        }
    }

    pub(crate) fn end_call(&mut self, digest: Option<Value>) {
        self.is_between_calls = true;
        if let Some(digest) = digest {
            self.forget(digest);
        }
    }

    pub(crate) fn forget(&mut self, digest: Value) {
        self.restart(Checkpoint { hash: 0, met: Refs::default(), knows_itself: false }, digest);
    }

    fn restart(&mut self, from: Checkpoint, digest: Value) {
        (self.known.met, self.knows_itself) = (from.met, from.knows_itself);
        self.hash = Shape::of((from.hash, "again"));
        self.observe(digest.into());
    }
}
