//! Exercise 2. Edit this file, then run `cargo run -p bagcheck-cli -- learn 2 --grade`.

use std::sync::atomic::Ordering::SeqCst;

use bagcheck_sync::atomic::AtomicU64;

use crate::course::kit::{Protocol, Slot};

/// Bit `n` is set while slot `n` is free.
pub struct Bag {
    free: AtomicU64,
}

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        let free = AtomicU64::new((1 << size) - 1);
        Self { free }
    }

    fn try_borrow(&self) -> Option<Slot> {
        // Clears the lowest set bit. `fetch_update` is a compare-and-swap in a loop.
        let old = self.free.fetch_update(SeqCst, SeqCst, |free| Some(free & free.checked_sub(1)?));
        Some(old.ok()?.trailing_zeros() as Slot)
    }

    fn requite(&self, slot: Slot) {
        // Only this thread holds the slot, so nobody else can be changing its bit.
        let free = self.free.load(SeqCst);
        self.free.store(free | 1 << slot, SeqCst);
    }
}
