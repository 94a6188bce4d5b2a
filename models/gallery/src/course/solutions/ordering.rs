//! A solution to exercise 3.

use std::sync::atomic::Ordering::{Acquire, Release};

use bagcheck_sync::atomic::AtomicU64;

use crate::course::kit::{Protocol, Slot};

/// Bit `n` is set while slot `n` is busy.
pub struct Bag {
    busy: AtomicU64,
    size: usize,
}

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        let busy = AtomicU64::new(0);
        Self { busy, size }
    }

    fn try_borrow(&self) -> Option<Slot> {
        // Acquire receives what the last holder wrote to the entry.
        (0..self.size).find(|slot| self.busy.fetch_or(1 << slot, Acquire) & 1 << slot == 0)
    }

    fn requite(&self, slot: Slot) {
        // Release publishes what this holder wrote, to the Acquire in `try_borrow`.
        self.busy.fetch_and(!(1 << slot), Release);
    }
}
