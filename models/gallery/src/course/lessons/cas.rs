//! Lesson 2: a flag for each entry, and no lock.

use std::sync::atomic::Ordering::SeqCst;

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
                // Sets the flag only if it is still clear, in one step.
                busy.compare_exchange(false, true, SeqCst, SeqCst).is_ok()
            } else {
                let is_free = !busy.load(SeqCst);
                if is_free {
                    busy.store(true, SeqCst);
                }
                is_free
            }
        })
    }

    fn requite(&self, slot: Slot) {
        self.busy[slot].store(false, SeqCst);
    }
}
