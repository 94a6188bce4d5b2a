//! Lesson 5: a borrower that finds nothing goes to sleep.

use crate::course::kit::{Protocol, Sleepers, Slot, Slots, sleep};

pub struct Bag<const FIXED: bool> {
    slots: Slots,
    sleepers: Sleepers,
}

impl<const FIXED: bool> Protocol for Bag<FIXED> {
    fn new(size: usize) -> Self {
        Self { slots: Slots::new(size), sleepers: Sleepers::default() }
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.slots.scan()
    }

    fn borrow(&self) -> Slot {
        loop {
            if let Some(slot) = self.slots.scan() {
                return slot;
            }
            self.sleepers.join();
            if FIXED {
                // A requite that came too early to see this thread has left its entry free.
                if let Some(slot) = self.slots.scan() {
                    return slot;
                }
            }
            sleep();
        }
    }

    fn requite(&self, slot: Slot) {
        self.slots.free(slot);
        self.sleepers.wake_all();
    }
}
