//! Lesson 6: requite skips the lock when nobody waits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use bagcheck_sync::atomic::{AtomicUsize, fence};

use crate::course::kit::{Protocol, Sleepers, Slot, Slots, sleep};

pub struct Bag<const FIXED: bool> {
    slots: Slots,
    sleepers: Sleepers,
    /// How many threads are in the slow path of `borrow`.
    waiting: AtomicUsize,
}

impl<const FIXED: bool> Protocol for Bag<FIXED> {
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
        self.waiting.fetch_add(1, Release);
        if FIXED {
            // Either the scan below sees the free slot, or requite sees this count.
            fence(SeqCst);
        }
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
        if FIXED {
            // The partner of the fence in borrow.
            fence(SeqCst);
        }
        if self.waiting.load(Acquire) > 0 {
            self.sleepers.wake_all();
        }
    }
}
