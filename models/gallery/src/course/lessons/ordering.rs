//! Lesson 3: the same flags, with the cheapest ordering.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bagcheck_sync::atomic::AtomicBool;

use crate::course::kit::{Protocol, Slot};

pub struct Bag<const FIXED: bool> {
    busy: Vec<AtomicBool>,
}

impl<const FIXED: bool> Protocol for Bag<FIXED> {
    fn new(size: usize) -> Self {
        let busy = (0..size).map(|_| AtomicBool::new(false)).collect();
        Self { busy }
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.busy.iter().position(|busy| {
            if FIXED {
                // Receives what the last holder wrote. A failure gets no entry, so needs nothing.
                busy.compare_exchange(false, true, Acquire, Relaxed).is_ok()
            } else {
                busy.compare_exchange(false, true, Relaxed, Relaxed).is_ok()
            }
        })
    }

    fn requite(&self, slot: Slot) {
        if FIXED {
            // Publishes what this holder wrote, to the next Acquire.
            self.busy[slot].store(false, Release);
        } else {
            self.busy[slot].store(false, Relaxed);
        }
    }
}
