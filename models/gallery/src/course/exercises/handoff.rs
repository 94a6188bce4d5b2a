//! Exercise 7. Edit this file, then run `cargo run -p bagcheck-cli -- learn 7 --grade`.

use bagcheck_sync::Mutex;

use crate::course::kit::{Protocol, Queue, Slot, Slots, Waiter, sleep};

pub struct Bag {
    slots: Slots,
    queue: Mutex<Queue>,
}

impl Protocol for Bag {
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
        // The lock is held for as short a time as it can be.
        let oldest = self.queue.lock().unwrap().give(slot);
        match oldest {
            Some(waiter) => waiter.wake(),
            None => self.slots.free(slot),
        }
    }
}
