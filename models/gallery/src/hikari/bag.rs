//! The algorithm. Everything is sequentially consistent, as Java's volatile fields are.
//!
//! A borrower counts itself, scans once, and from then on only listens. A giver frees its entry,
//! and offers it until it is taken or nobody is counted. So either the scan sees the entry or the
//! giver sees the count, and the giver spins for as long as the borrower is between the two.
//!
//! Left out: the call that asks the pool for more entries, since scenarios `add` for themselves.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bagcheck::Entry;
use bagcheck::contract::{EntryNo, MAX_ENTRIES};
use bagcheck::scenario::MAX_WORDS;
use bagcheck_sync::atomic::{AtomicBool, AtomicUsize, fence};
use bagcheck_sync::narrow::{Deadline, Locked};
use bagcheck_sync::{OnceLock, thread};

use crate::bugs::parts::{Rendezvous, Slot, State};

/// The two steps that tutorials leave out.
pub(super) trait Version: Send + Sync + 'static {
    const CLAIMS_DELIVERY: bool = true;
    const KEEPS_OFFERING: bool = true;
}

pub(super) enum Patience {
    None,
    For(Duration),
}

bagcheck_sync::thread_local! {
    /// What this thread has requited, oldest first. Each bag sees only its own entries in it.
    static RECENT: Cell<[Option<EntryNo>; MAX_WORDS]> = Cell::default();
}

pub(super) struct Bag<V> {
    /// Stands in for Java's heap: each entry by its number, whether or not it is still listed.
    heap: [OnceLock<Slot>; MAX_ENTRIES],
    /// The copy-on-write list. The lock only makes each snapshot or change one step.
    list: Locked<Vec<EntryNo>>,
    waiters: AtomicUsize,
    queue: Rendezvous<EntryNo>,
    closed: AtomicBool,
    version: PhantomData<V>,
}

impl<V: Version> Bag<V> {
    pub(super) fn new() -> Self {
        Self {
            heap: std::array::from_fn(|_| OnceLock::new()),
            list: Locked::new(Vec::new()),
            waiters: AtomicUsize::new(0),
            queue: Rendezvous::new(),
            closed: AtomicBool::new(false),
            version: PhantomData,
        }
    }

    pub(super) fn borrow(&self, patience: Patience) -> Option<&Slot> {
        if let Some(slot) = std::iter::from_fn(|| self.pop_recent()).find(|slot| slot.claim()) {
            return Some(slot);
        }
        self.waiters.fetch_add(1, SeqCst);
        // The partner of the fence in `Slot::set`.
        fence(SeqCst);
        let found = self.listed().find(|slot| slot.claim()).or_else(|| match patience {
            Patience::None => None,
            Patience::For(timeout) => self.listen(Deadline::after(timeout)),
        });
        self.waiters.fetch_sub(1, SeqCst);
        found
    }

    fn listen(&self, deadline: Deadline) -> Option<&Slot> {
        let mut deliveries = std::iter::from_fn(|| self.slot(self.queue.listen(deadline)?));
        deliveries.find(|slot| !V::CLAIMS_DELIVERY || slot.claim())
    }

    pub(super) fn requite(&self, slot: &Slot) {
        slot.set(State::Free);
        while self.has_waiters() {
            if !slot.is_free() || self.offer(slot) || !V::KEEPS_OFFERING {
                return;
            }
            thread::yield_now();
        }
        let mut recent = RECENT.get();
        if let Some(vacant) = recent.iter_mut().find(|place| place.is_none()) {
            *vacant = Some(slot.entry.number());
        }
        RECENT.set(recent);
    }

    pub(super) fn add(&self, entry: Entry) -> Result<(), Entry> {
        if self.closed.load(SeqCst) {
            return Err(entry);
        }
        let number = entry.number();
        let slot = self.heap[number.0 as usize].get_or_init(|| Slot::new(entry));
        self.list.with(|list| list.push(number));
        while self.has_waiters() && slot.is_free() && !self.offer(slot) {
            thread::yield_now();
        }
        Ok(())
    }

    pub(super) fn reserve_any(&self) -> Option<&Slot> {
        self.listed().find(|slot| slot.take(State::Reserved))
    }

    pub(super) fn unreserve(&self, slot: &Slot) {
        slot.set(State::Free);
        while self.has_waiters() && !self.offer(slot) {
            thread::yield_now();
        }
    }

    pub(super) fn remove(&self, slot: &Slot) {
        slot.set(State::Removed);
        self.list.with(|list| list.retain(|&number| number != slot.entry.number()));
    }

    pub(super) fn close(&self) {
        self.closed.store(true, SeqCst);
    }

    #[track_caller]
    fn has_waiters(&self) -> bool {
        self.waiters.load(SeqCst) > 0
    }

    #[track_caller]
    fn offer(&self, slot: &Slot) -> bool {
        self.queue.offer(slot.entry.number())
    }

    #[track_caller]
    fn listed(&self) -> impl Iterator<Item = &Slot> {
        self.list.with(|list| list.clone()).into_iter().filter_map(|number| self.slot(number))
    }

    fn slot(&self, number: EntryNo) -> Option<&Slot> {
        self.heap[number.0 as usize].get()
    }

    fn pop_recent(&self) -> Option<&Slot> {
        let mut recent = RECENT.get();
        let own = |place: usize| Some((place, self.slot(recent[place]?)?));
        let (place, slot) = (0..recent.len()).rev().find_map(own)?;
        recent[place] = None;
        recent[place..].rotate_left(1);
        RECENT.set(recent);
        Some(slot)
    }
}
