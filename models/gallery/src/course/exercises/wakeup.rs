//! Exercise 5. Edit this file, then run `cargo run -p bagcheck-cli -- learn 5 --grade`.

use crate::course::kit::{Protocol, Sleepers, Slot, Slots, sleep};

pub struct Bag {
    slots: Slots,
    sleepers: Sleepers,
}

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        Self { slots: Slots::new(size), sleepers: Sleepers::default() }
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.slots.scan()
    }

    fn borrow(&self) -> Slot {
        loop {
            self.sleepers.join();
            match self.slots.scan() {
                Some(slot) => return slot,
                None => sleep(),
            }
        }
    }

    fn requite(&self, slot: Slot) {
        // Waking takes a while, so it is started first.
        self.sleepers.wake_all();
        self.slots.free(slot);
    }
}
