//! Exercise 8. Edit this file, then run `cargo run -p bagcheck-cli -- learn 8 --grade`.

use bagcheck_sync::Mutex;

use crate::course::kit::{Protocol, Queue, Slot, Slots, Task};

pub struct Bag {
    slots: Slots,
    queue: Mutex<Queue<Task>>,
}

impl Protocol for Bag {
    fn new(size: usize) -> Self {
        let queue = Queue::locked();
        Self { slots: Slots::new(size), queue }
    }

    fn try_borrow(&self) -> Option<Slot> {
        self.slots.scan()
    }

    async fn borrow_async(&self) -> Slot {
        let me = Task::me().await;
        {
            let mut queue = self.queue.lock().unwrap();
            if let Some(slot) = self.slots.scan() {
                return slot;
            }
            queue.join(&me);
        }
        let mut place = Place { bag: self, me };
        loop {
            Task::sleep().await;
            // The future may have moved to another task, which is then the one to wake.
            let me = Task::me().await;
            let mut queue = self.queue.lock().unwrap();
            queue.replace(&mut place.me, me);
            if let Some(slot) = queue.collect(&place.me) {
                return slot;
            }
        }
    }

    fn requite(&self, slot: Slot) {
        let mut queue = self.queue.lock().unwrap();
        match queue.give(slot) {
            Some(waiter) => waiter.wake(),
            None => self.slots.free(slot),
        }
    }
}

/// A place in the queue. It is dropped when the borrow ends, or when its future is dropped.
struct Place<'a> {
    bag: &'a Bag,
    me: Task,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.bag.queue.lock().unwrap().leave(&self.me);
    }
}
