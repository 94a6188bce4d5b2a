//! A bag with a scan and a strict queue. It has no hints, and never reuses a slot.
//!
//! A giver frees its entry, fences, and reads the flag. A new waiter raises the flag, fences, and
//! scans. So one of the two sees the other. A giver that sees the flag hands its entry to the
//! oldest waiter, and a waiter that gives up passes on what it was handed.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use bagcheck::{Entry, Refusal};
use bagcheck_sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};
use bagcheck_sync::cell::Plain;
use bagcheck_sync::hint;
use bagcheck_sync::narrow::{Deadline, Locked, Parker, SetBits};

use super::Fault::{self, *};
use crate::waiters::{Queue, Task};

const VACANT: u64 = 0;
const FREE: u64 = 1;
const HELD: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SlotNo(usize);

struct Slot {
    state: AtomicU64,
    /// An `Arc`, so that a faulty bag can lend it twice in safe code.
    entry: Plain<Option<Arc<Entry>>>,
}

pub(super) struct Bag {
    fault: Option<Fault>,
    slots: Vec<Slot>,
    /// How many slots have been used. Relaxed: each slot's state publishes its entry.
    len: AtomicUsize,
    /// Held while a slot is chosen. Take it before `queue`.
    growth: Locked<()>,
    queue: Locked<Queue<Task, SlotNo>>,
    /// Raised while a waiter is unserved. Relaxed: the fences order it.
    flag: AtomicBool,
    /// Relaxed: it publishes nothing, and waiters read it under the queue's lock.
    closed: AtomicBool,
    /// Only for [`TryLock`].
    scanning: AtomicBool,
}

impl Bag {
    /// An empty bag that can be added to `room` times.
    pub(super) fn new(fault: Option<Fault>, room: usize) -> Self {
        let slot = |_| Slot { state: AtomicU64::new(VACANT), entry: Plain::new(None) };
        Self {
            fault,
            slots: (0..room).map(slot).collect(),
            len: AtomicUsize::new(0),
            growth: Locked::new(()),
            queue: Locked::new(Queue::default()),
            flag: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            scanning: AtomicBool::new(false),
        }
    }

    pub(super) fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    pub(super) fn entry(&self, slot: SlotNo) -> Arc<Entry> {
        self.slots[slot.0].entry.get().expect("a slot is filled before it is lent")
    }

    /// Puts the entry into a new slot, which the caller holds.
    pub(super) fn insert(&self, entry: Entry) -> Result<SlotNo, Entry> {
        let slot = self.growth.with(|()| {
            let is_open = self.queue.with(|_| !self.is_closed());
            is_open.then(|| SlotNo(self.len.fetch_add(1, Relaxed)))
        });
        let Some(slot) = slot else { return Err(entry) };
        self.slots[slot.0].entry.replace(Some(Arc::new(entry)));
        Ok(slot)
    }

    pub(super) fn try_borrow(&self) -> Result<SlotNo, Refusal> {
        let found = match self.fault {
            _ if !self.has(LendsAfterClose) && self.is_closed() => return Err(Refusal::Closed),
            Some(LockingBorrow) => self.queue.with(|_| self.scan()),
            Some(TryLock) if self.scanning.swap(true, Acquire) => None,
            Some(TryLock) => {
                let found = self.scan();
                self.scanning.store(false, Release);
                found
            }
            _ => self.scan(),
        };
        found.ok_or(Refusal::Empty)
    }

    pub(super) fn borrow(&self, deadline: Deadline) -> Result<SlotNo, Refusal> {
        match self.try_borrow() {
            Err(Refusal::Empty) => self.wait(deadline),
            result => result,
        }
    }

    /// Claims the first free entry.
    pub(super) fn scan(&self) -> Option<SlotNo> {
        (0..self.len.load(Relaxed)).map(SlotNo).find(|&slot| self.claim(slot))
    }

    pub(super) fn requite(&self, slot: SlotNo) {
        if !self.flag.load(Relaxed) {
            self.free(slot);
            if !self.has(MissingFence) {
                // SeqCst: pairs with the fence in `wait`.
                fence(SeqCst);
            }
            // If the entry has gone already, its new holder will serve the queue.
            if !(self.flag.load(Relaxed) && self.claim(slot)) {
                return;
            }
        }
        self.serve(slot);
        while self.has(SpinningRequite) && self.queue.with(|q| q.gifts().any(|&it| it == slot)) {
            hint::spin_loop();
        }
    }

    pub(super) fn unreserve(&self, slot: SlotNo) {
        if self.has(SilentUnreserve) { self.free(slot) } else { self.requite(slot) }
    }

    pub(super) fn remove(&self, slot: SlotNo) {
        if self.has(RemoveRequites) {
            return self.requite(slot);
        }
        let entry = self.slots[slot.0].entry.replace(None);
        // Relaxed: nobody can claim a vacant slot.
        self.slots[slot.0].state.store(VACANT, Relaxed);
        if self.has(LeakyRemove) {
            std::mem::forget(entry);
        }
    }

    pub(super) fn close(&self) {
        let most = if self.has(CloseWakesOne) { 1 } else { usize::MAX };
        let waiters: Vec<_> = self.queue.with(|queue| {
            if self.has(LockOrder) {
                self.growth.with(|()| ());
            }
            self.closed.store(true, Relaxed);
            queue.waiters().take(most).cloned().collect()
        });
        waiters.iter().for_each(Task::wake);
        while self.has(SpinningClose) && self.slots.iter().any(|s| s.state.load(Relaxed) == HELD) {
            hint::spin_loop();
        }
    }

    /// Whether the flag says what the queue does.
    pub(super) fn flag_is_true(&self) -> bool {
        self.queue.with(|queue| self.flag.load(Relaxed) == queue.has_waiters())
    }

    fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    fn claim(&self, slot: SlotNo) -> bool {
        let state = &self.slots[slot.0].state;
        if self.has(NoCas) {
            return (state.load(Acquire) == FREE).then(|| state.store(HELD, Relaxed)).is_some();
        }
        // Acquire: receives the entry from the Release in `free`.
        state.set_bits(u64::MAX, FREE, HELD, Acquire).is_some()
    }

    fn free(&self, slot: SlotNo) {
        // Release: publishes the entry to the Acquire in `claim`.
        let ordering = if self.has(RelaxedRequite) { Relaxed } else { Release };
        self.slots[slot.0].state.store(FREE, ordering);
    }

    /// Hands the entry to the oldest waiter, or frees it if nobody waits after all.
    fn serve(&self, slot: SlotNo) {
        let served = self.queue.with(|queue| {
            let waiter = match self.fault {
                Some(NewestFirst) => queue.waiters().next_back(),
                _ => queue.waiters().next(),
            };
            if waiter.is_none() || self.has(Barging) {
                self.free(slot);
            }
            let waiter = waiter?.clone();
            queue.give_to(&waiter, slot);
            // The flag counts only those that have been given nothing.
            self.update_flag(queue);
            Some(waiter)
        });
        if let Some(waiter) = served {
            waiter.wake();
        }
    }

    fn wait(&self, deadline: Deadline) -> Result<SlotNo, Refusal> {
        let (parker, me) = (Parker::current(), &Task::this_thread());
        let joined = self.queue.with(|queue| {
            (!self.is_closed()).then(|| queue.join(me))?;
            self.update_flag(queue);
            Some(())
        });
        joined.ok_or(Refusal::Closed)?;
        // SeqCst: pairs with the fence in `requite`.
        fence(SeqCst);
        if !self.has(NoRescan)
            && let Some(slot) = self.scan()
        {
            self.leave(me).into_iter().for_each(|spare| self.requite(spare));
            return Ok(slot);
        }
        while parker.park(deadline) {
            if self.queue.with(|queue| !queue.is_waiting(me) || self.is_closed()) {
                // With no gift, the bag is closed and the second wait says so.
                return self.leave(me).map_or_else(|| self.wait(deadline), Ok);
            }
        }
        if let Some(gift) = self.leave(me).filter(|_| !self.has(TimeoutDropsEntry)) {
            assert!(!self.has(TimeoutPanics), "a waiter that timed out has an entry");
            self.requite(gift);
        }
        Err(Refusal::Timeout)
    }

    /// Gives up a place in the queue, and returns the entry that the waiter now holds.
    fn leave(&self, me: &Task) -> Option<SlotNo> {
        let gift = self.queue.with(|queue| {
            let gift = queue.withdraw(me);
            if gift.is_none() && !self.has(StuckFlag) {
                self.update_flag(queue);
            }
            gift
        });
        gift.filter(|&slot| !self.has(Barging) || self.claim(slot))
    }

    fn update_flag(&self, queue: &Queue<Task, SlotNo>) {
        self.flag.store(queue.has_waiters(), Relaxed);
    }
}
