//! Exercise 4. Edit this file, then run `cargo run -p bagcheck-cli -- learn 4 --grade`.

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
        (START.get()..self.0.size()).find(|&slot| self.0.claim(slot))
    }

    fn requite(&self, slot: Slot) {
        START.set(slot);
        self.0.free(slot);
    }
}
