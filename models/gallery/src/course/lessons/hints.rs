//! Lesson 4: each thread goes back to the entry that it used last.

use std::cell::Cell;

use crate::course::kit::{Protocol, Slot, Slots};

bagcheck_sync::thread_local! {
    static LAST: Cell<Option<Slot>> = Cell::new(None);
}

pub struct Bag<const FIXED: bool> {
    slots: Slots,
}

impl<const FIXED: bool> Protocol for Bag<FIXED> {
    fn new(size: usize) -> Self {
        Self { slots: Slots::new(size) }
    }

    fn try_borrow(&self) -> Option<Slot> {
        if FIXED {
            // The hint only says where to look first. Another thread may have got there,
            // or it may be left from another bag.
            let hint = LAST.get().filter(|&slot| slot < self.slots.size());
            hint.filter(|&slot| self.slots.claim(slot)).or_else(|| self.slots.scan())
        } else {
            // A slot in LAST is still marked busy, so taking it needs no atomic at all.
            LAST.take().or_else(|| self.slots.scan())
        }
    }

    fn requite(&self, slot: Slot) {
        if FIXED {
            LAST.set(Some(slot));
            self.slots.free(slot);
        } else {
            let older = LAST.replace(Some(slot));
            if let Some(older) = older {
                self.slots.free(older);
            }
        }
    }
}
