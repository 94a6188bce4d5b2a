//! Lesson 7: requite gives its entry to the oldest waiter.

use bagcheck_sync::Mutex;

use crate::course::kit::{Protocol, Queue, Slot, Slots, Waiter, sleep};

pub struct Bag<const FIXED: bool> {
    slots: Slots,
    queue: Mutex<Queue>,
}

impl<const FIXED: bool> Protocol for Bag<FIXED> {
    fn new(size: usize) -> Self {
        let queue = Queue::locked();
        Self { slots: Slots::new(size), queue }
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.slots.scan()
    }

    fn borrow(&self) -> Slot {
        let (me, mut queue) = (Waiter::me(), self.queue.lock().unwrap());
        if let Some(slot) = self.slots.scan() {
            return slot;
        }
        queue.join(&me);
        drop(queue);
        sleep();
        self.queue.lock().unwrap().collect(&me).expect("only a gift wakes a waiter")
    }

    fn requite(&self, slot: Slot) {
        let mut queue = self.queue.lock().unwrap();
        if FIXED {
            // A slot that is handed on stays busy, so no scan ever sees it free.
            match queue.give(slot) {
                Some(waiter) => waiter.wake(),
                None => self.slots.free(slot),
            }
        } else {
            self.slots.free(slot);
            if let Some(waiter) = queue.give(slot) {
                waiter.wake();
            }
        }
    }
}
