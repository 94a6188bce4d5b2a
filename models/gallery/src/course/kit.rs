//! The parts that lessons and exercises are built from. Each is what an earlier lesson arrived at.
//!
//! `#[track_caller]` makes a trace name the lesson's line, and not one of these.

use std::hash::Hash;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bagcheck_sync::Mutex;
use bagcheck_sync::atomic::AtomicBool;
pub use bagcheck_sync::narrow::Deadline;
use bagcheck_sync::narrow::Parker;

use crate::waiters;
pub use crate::waiters::{Task, Waiter};

/// Where an entry is kept. Whoever is given a slot may use its entry.
pub type Slot = usize;

/// Decides who has which slot. An adapter keeps the entries, and makes this a `Subject`.
#[allow(async_fn_in_trait)]
pub trait Protocol: Send + Sync + 'static {
    /// A bag of `size` free slots.
    fn new(size: usize) -> Self;

    /// Takes a slot if one is free.
    fn try_borrow(&self) -> Option<Slot>;

    /// Gives a slot back.
    fn requite(&self, slot: Slot);

    /// Takes a slot, and waits for as long as that needs.
    fn borrow(&self) -> Slot {
        self.borrow_until(Deadline::NEVER).expect("a borrow with no deadline gave up")
    }

    /// Takes a slot, unless the deadline comes first.
    fn borrow_until(&self, _deadline: Deadline) -> Option<Slot> {
        panic!("this bag cannot wait")
    }

    /// Takes a slot through a future, which may be dropped at any await.
    async fn borrow_async(&self) -> Slot {
        panic!("this bag has no async borrow")
    }

    /// What must be true once no thread can run. The threads then hold `_held` entries.
    fn at_rest(&self, _held: usize) -> Result<(), String> {
        Ok(())
    }
}

/// Puts `value` behind a lock.
#[track_caller]
pub fn locked<T: Hash>(value: T) -> Mutex<T> {
    Mutex::hashed(value)
}

/// A flag for each slot, as lesson 3 leaves them.
pub struct Slots(Vec<AtomicBool>);

impl Slots {
    /// `size` free slots.
    pub fn new(size: usize) -> Self {
        let busy = (0..size).map(|_| AtomicBool::new(false)).collect();
        Self(busy)
    }

    /// How many slots there are.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Takes this slot if it is free. Acquire receives what its last holder wrote.
    #[track_caller]
    pub fn claim(&self, slot: Slot) -> bool {
        self.0[slot].compare_exchange(false, true, Acquire, Relaxed).is_ok()
    }

    /// Takes the first free slot.
    #[track_caller]
    #[allow(clippy::manual_find, reason = "a closure would lose the caller's line")]
    pub fn scan(&self) -> Option<Slot> {
        for slot in 0..self.size() {
            if self.claim(slot) {
                return Some(slot);
            }
        }
        None
    }

    /// Frees a slot. Release publishes what its holder wrote, to the next `claim`.
    #[track_caller]
    pub fn free(&self, slot: Slot) {
        self.0[slot].store(false, Release);
    }
}

/// Sleeps until this thread is woken. A wake-up that came earlier is kept, and ends it at once.
#[track_caller]
pub fn sleep() {
    sleep_until(Deadline::NEVER);
}

/// Like [`sleep`], but returns false if the deadline comes first.
#[track_caller]
pub fn sleep_until(deadline: Deadline) -> bool {
    Parker::current().park(deadline)
}

/// Threads that have asked to be woken, behind a lock.
pub struct Sleepers(Mutex<Vec<Waiter>>);

impl Default for Sleepers {
    fn default() -> Self {
        let sleepers = locked(Vec::new());
        Self(sleepers)
    }
}

impl Sleepers {
    /// Adds the calling thread.
    #[track_caller]
    pub fn join(&self) {
        self.0.lock().unwrap().push(Waiter::me());
    }

    /// Empties the list, and wakes everyone who was on it.
    #[track_caller]
    pub fn wake_all(&self) {
        let sleepers = std::mem::take(&mut *self.0.lock().unwrap());
        for sleeper in sleepers {
            sleeper.wake();
        }
    }
}

/// Waiters in order of arrival, and the slots that some have been given but not yet collected.
pub type Queue<W = Waiter> = waiters::Queue<W, Slot>;

impl<W: Hash> Queue<W> {
    /// An empty queue, behind a lock.
    #[track_caller]
    pub fn locked() -> Mutex<Self> {
        locked(Self::default())
    }
}
