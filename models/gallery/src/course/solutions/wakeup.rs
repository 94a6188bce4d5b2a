//! A solution to exercise 5.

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
        // Each side writes, and then looks for the other's write.
        self.slots.free(slot);
        self.sleepers.wake_all();
    }
}
