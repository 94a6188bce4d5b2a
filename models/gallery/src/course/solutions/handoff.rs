//! A solution to exercise 7.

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
        let mut queue = self.queue.lock().unwrap();
        // "Nobody waits" is true only while the lock is held. Waking can be left until after.
        let Some(waiter) = queue.give(slot) else { return self.slots.free(slot) };
        drop(queue);
        waiter.wake();
    }
}
