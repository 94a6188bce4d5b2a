//! Two small pools, each with faults that can be switched on.

use std::cell::Cell;
use std::collections::VecDeque;
use std::hash::Hash;
use std::time::Duration;

use bagcheck::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use bagcheck::sync::atomic::{AtomicU64, fence};
use bagcheck::sync::narrow::{Deadline, Locked, Parker, SetBits, Wakeup};
use bagcheck::sync::{Condvar, Mutex};
use bagcheck::{Entry, Refusal, Setup, Shape, Subject, Word};

pub const CORRECT: u8 = 0;
pub const NO_NOTIFY: u8 = 1;
pub const NO_LOOP: u8 = 2;
pub const NO_RESCAN: u8 = 3;
pub const NO_FENCE: u8 = 4;
pub const NO_RELEASE: u8 = 5;
pub const NO_CAS: u8 = 6;
pub const PARTIAL_IDENTIFY: u8 = 7;

const WORDS: &[Word] = &[Word::Borrow, Word::TryBorrow, Word::BorrowTimeout, Word::Requite];

/// A mutex and a condition variable, as anybody would write them: no `Hash`, and no `identify`.
pub struct Stack<const FAULT: u8> {
    idle: Mutex<Vec<Entry>>,
    returned: Condvar,
}

impl<const FAULT: u8> Subject for Stack<FAULT> {
    type Held<'a> = Entry;

    const WORDS: &'static [Word] = WORDS;

    fn new(setup: Setup) -> Self {
        Self { idle: Mutex::new(setup.entries()), returned: Condvar::new() }
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        held
    }

    fn try_borrow(&self) -> Result<Entry, Refusal> {
        self.idle.lock().unwrap().pop().ok_or(Refusal::Empty)
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        let mut idle = self.idle.lock().unwrap();
        while idle.is_empty() {
            idle = self.returned.wait(idle).unwrap();
            if FAULT == NO_LOOP {
                break;
            }
        }
        Ok(idle.pop().expect("an entry has come back"))
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Entry, Refusal> {
        let idle = self.idle.lock().unwrap();
        let waited = self.returned.wait_timeout_while(idle, timeout, |idle| idle.is_empty());
        waited.unwrap().0.pop().ok_or(Refusal::Timeout)
    }

    fn requite(&self, entry: Entry) {
        let mut idle = self.idle.lock().unwrap();
        idle.push(entry);
        if FAULT != NO_NOTIFY || idle.len() == 1 {
            self.returned.notify_one();
        }
    }
}

/// Shaped like the bag, so that every reduction has work: a flag for each entry, a thread-local
/// hint, and a queue of waiters behind a fence.
pub struct Slots<const FAULT: u8> {
    slots: Vec<(AtomicU64, Entry)>,
    has_waiters: AtomicU64,
    waiters: Locked<VecDeque<Wakeup>>,
}

pub struct Lease<'a> {
    slot: &'a (AtomicU64, Entry),
    waited: bool,
}

bagcheck::sync::thread_local!(static HINT: Cell<usize> = Cell::new(0));

impl<const FAULT: u8> Slots<FAULT> {
    fn wait(&self, deadline: Deadline) -> Result<Lease<'_>, Refusal> {
        let (parker, mut waited) = (Parker::current(), false);
        loop {
            if let Ok(lease) = self.try_borrow() {
                return Ok(Lease { waited, ..lease });
            }
            self.waiters.with(|waiters| {
                waiters.push_back(Wakeup(parker.waker().clone()));
                self.has_waiters.store(1, Relaxed);
            });
            fence(SeqCst);
            if FAULT != NO_RESCAN
                && let Ok(lease) = self.try_borrow()
            {
                return Ok(lease);
            }
            if !parker.park(deadline) {
                return self.try_borrow().or(Err(Refusal::Timeout));
            }
            waited = true;
        }
    }
}

impl<const FAULT: u8> Subject for Slots<FAULT> {
    type Held<'a> = Lease<'a>;

    const WORDS: &'static [Word] = WORDS;

    fn new(setup: Setup) -> Self {
        let slots = setup.entries().into_iter().map(|entry| (AtomicU64::new(0), entry)).collect();
        Self { slots, has_waiters: AtomicU64::new(0), waiters: Locked::new(VecDeque::new()) }
    }

    fn entry<'h>(held: &'h Lease<'_>) -> &'h Entry {
        &held.slot.1
    }

    fn identify(held: &Lease<'_>, shape: &mut Shape) -> bool {
        (held.waited && FAULT != PARTIAL_IDENTIFY).hash(shape);
        true
    }

    fn try_borrow(&self) -> Result<Lease<'_>, Refusal> {
        let claim = |flag: &AtomicU64| match FAULT {
            NO_CAS => (flag.load(Acquire) == 0).then(|| flag.store(1, Relaxed)).is_some(),
            _ => flag.set_bits(1, 0, 1, Acquire).is_some(),
        };
        let mut order = (0..self.slots.len()).map(|n| (n + HINT.get()) % self.slots.len());
        let at = order.find(|&at| claim(&self.slots[at].0)).ok_or(Refusal::Empty)?;
        HINT.set(at);
        Ok(Lease { slot: &self.slots[at], waited: false })
    }

    fn borrow(&self) -> Result<Lease<'_>, Refusal> {
        self.wait(Deadline::NEVER)
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Lease<'_>, Refusal> {
        self.wait(Deadline::after(timeout))
    }

    fn requite(&self, lease: Lease<'_>) {
        lease.slot.0.store(0, if FAULT == NO_RELEASE { Relaxed } else { Release });
        if FAULT != NO_FENCE {
            fence(SeqCst);
        }
        if lease.waited || self.has_waiters.load(Relaxed) == 1 {
            let woken = self.waiters.with(|waiters| {
                self.has_waiters.store(0, Relaxed);
                std::mem::take(waiters)
            });
            woken.into_iter().for_each(|waiter| waiter.0.wake());
        }
    }
}
