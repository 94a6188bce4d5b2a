//! A solution to exercise 6.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use bagcheck_sync::atomic::{AtomicUsize, fence};

use crate::course::kit::{Protocol, Sleepers, Slot, Slots, sleep};

pub struct Bag {
    slots: Slots,
    sleepers: Sleepers,
    /// How many threads are in the slow path of `borrow`.
    waiting: AtomicUsize,
}

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        let waiting = AtomicUsize::new(0);
        Self { slots: Slots::new(size), sleepers: Sleepers::default(), waiting }
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.slots.scan()
    }

    fn borrow(&self) -> Slot {
        if let Some(slot) = self.slots.scan() {
            return slot;
        }
        self.waiting.fetch_add(1, Relaxed);
        fence(SeqCst);
        let slot = loop {
            self.sleepers.join();
            match self.slots.scan() {
                Some(slot) => break slot,
                None => sleep(),
            }
        };
        self.waiting.fetch_sub(1, Relaxed);
        slot
    }

    fn requite(&self, slot: Slot) {
        self.slots.free(slot);
        // Both fences are SeqCst, and each stands between its thread's write and its read.
        fence(SeqCst);
        if self.waiting.load(Relaxed) > 0 {
            self.sleepers.wake_all();
        }
    }
}
