//! The parts that lessons and exercises are built from. Each is what an earlier lesson arrived at.
//!
//! `#[track_caller]` makes a trace name the lesson's line, and not one of these.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::hash::Hash;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Poll;

use bagcheck_sync::Mutex;
use bagcheck_sync::atomic::AtomicBool;
use bagcheck_sync::narrow::{Deadline, Parker, Wakeup};
use bagcheck_sync::thread::{self, Thread};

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

/// A thread that can be woken.
#[derive(Clone, Hash)]
#[allow(clippy::derived_hash_with_manual_eq, reason = "a thread hashes as its id")]
pub struct Waiter(Thread);

impl Waiter {
    /// The calling thread.
    pub fn me() -> Self {
        Self(thread::current())
    }

    /// Ends its sleep, or its next one.
    #[track_caller]
    pub fn wake(&self) {
        self.0.unpark();
    }
}

impl PartialEq for Waiter {
    fn eq(&self, other: &Self) -> bool {
        self.0.id() == other.0.id()
    }
}

/// A task that can be woken.
#[derive(Clone, Hash)]
#[allow(clippy::derived_hash_with_manual_eq, reason = "a waker hashes as what it wakes")]
pub struct Task(Wakeup);

impl Task {
    /// The calling task. After any await it may be another, since a future can move.
    pub async fn me() -> Self {
        poll_fn(|context| Poll::Ready(Self(Wakeup(context.waker().clone())))).await
    }

    /// Waits for the next poll, which a wake-up brings about. It may also come for no reason.
    pub async fn sleep() {
        let mut has_slept = false;
        poll_fn(|_| match std::mem::replace(&mut has_slept, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
    }

    /// Has it polled again.
    pub fn wake(&self) {
        self.0.0.wake_by_ref();
    }
}

impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        self.0.0.will_wake(&other.0.0)
    }
}

/// Threads that have asked to be woken, behind a lock.
pub struct Sleepers(Mutex<Vec<Waiter>>);

impl Default for Sleepers {
    fn default() -> Self {
        let sleepers = Mutex::hashed(Vec::new());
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
#[derive(Hash)]
pub struct Queue<W = Waiter> {
    waiting: VecDeque<W>,
    gifts: Vec<(W, Slot)>,
}

impl<W: Clone + Hash + PartialEq> Queue<W> {
    /// An empty queue, behind a lock.
    #[track_caller]
    pub fn locked() -> Mutex<Self> {
        Mutex::hashed(Self { waiting: VecDeque::new(), gifts: Vec::new() })
    }

    /// Puts `waiter` at the back.
    pub fn join(&mut self, waiter: &W) {
        self.waiting.push_back(waiter.clone());
    }

    /// Takes `waiter` out, if it is still waiting. Any gift stays where it is.
    pub fn leave(&mut self, waiter: &W) {
        self.waiting.retain(|other| other != waiter);
    }

    /// Gives the place and any gift of `waiter` to `successor`, and makes `waiter` that.
    pub fn replace(&mut self, waiter: &mut W, successor: W) {
        let all = self.waiting.iter_mut().chain(self.gifts.iter_mut().map(|gift| &mut gift.0));
        all.filter(|other| *other == waiter).for_each(|other| other.clone_from(&successor));
        *waiter = successor;
    }

    /// Takes the oldest waiter out and sets `slot` aside for it. The caller must wake it.
    pub fn give(&mut self, slot: Slot) -> Option<W> {
        let oldest = self.waiting.pop_front()?;
        self.gifts.push((oldest.clone(), slot));
        Some(oldest)
    }

    /// Takes the slot that was set aside for `waiter`, if there is one.
    pub fn collect(&mut self, waiter: &W) -> Option<Slot> {
        let at = self.gifts.iter().position(|(owner, _)| owner == waiter)?;
        Some(self.gifts.remove(at).1)
    }
}
