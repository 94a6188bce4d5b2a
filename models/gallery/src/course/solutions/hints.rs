//! A solution to exercise 4.

use std::cell::Cell;

use crate::course::kit::{Protocol, Slot, Slots};

bagcheck_sync::thread_local! {
    static START: Cell<Slot> = Cell::new(0);
}

/// A scan starts where the thread last requited, so that threads spread out.
pub struct Bag(Slots);

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        Self(Slots::new(size))
    }

    fn try_borrow(&self) -> Option<Slot> {
        // A hint may change the order of the search, but never its reach.
        (START.get()..self.0.size()).chain(0..START.get()).find(|&slot| self.0.claim(slot))
    }

    fn requite(&self, slot: Slot) {
        START.set(slot);
        self.0.free(slot);
    }
}
