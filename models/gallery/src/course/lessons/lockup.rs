//! Lesson 11: a correct bag, and threads that each need several entries at once.

use super::handoff;
use crate::course::kit::{Protocol, Slot};

/// How many entries to give `threads` threads that each hold `each` at once.
pub fn pool_size<const FIXED: bool>(threads: u8, each: u8) -> u8 {
    if FIXED {
        // Even if every thread is one short, one entry is left for somebody to finish with.
        threads * (each - 1) + 1
    } else {
        // One for every thread, and enough for any one of them to finish.
        threads.max(each)
    }
}

/// What each thread does: takes `each` entries one by one, then gives them all back.
pub fn script(each: u8) -> String {
    [["borrow"].repeat(each.into()), ["requite"].repeat(each.into())].concat().join(" ")
}

/// Lesson 7's bag as it was fixed, for threads that mean to give everything back.
pub struct Bag(handoff::Bag<true>);

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        Self(Protocol::new(size))
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.0.try_borrow()
    }

    fn borrow(&self) -> Slot {
        self.0.borrow()
    }

    fn requite(&self, slot: Slot) {
        self.0.requite(slot);
    }

    fn at_rest(&self, held: usize) -> Result<(), String> {
        match held {
            0 => Ok(()),
            _ => Err("lock-up: every entry is held by a thread that waits for another".into()),
        }
    }
}
