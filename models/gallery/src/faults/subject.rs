//! The bag's two adapters. `FAULT` is an index into [`Fault::ALL`], or past its end for no fault.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bagcheck::scenario::MAX_ADDS;
use bagcheck::{Driver, Entry, Progress, Promises, Refusal, Setup, Shape, Subject, Supply, Word};
use bagcheck_sync::Mutex;
use bagcheck_sync::atomic::AtomicUsize;
use bagcheck_sync::narrow::Deadline;

use super::Fault;
use super::bag::{Bag, SlotNo};

pub(super) struct Held {
    slot: SlotNo,
    entry: Arc<Entry>,
}

impl Bag {
    fn hold(&self, slot: SlotNo) -> Held {
        Held { slot, entry: self.entry(slot) }
    }
}

impl Held {
    /// Lets go of the entry first, so that whoever removes it next is the one to drop it.
    fn into_slot(self) -> SlotNo {
        self.slot
    }
}

pub(super) struct Planted<const FAULT: usize>(Bag);

impl<const FAULT: usize> Subject for Planted<FAULT> {
    type Held<'a> = Held;

    const HINTED: bool = true;
    const WORDS: &'static [Word] = &[
        Word::Borrow,
        Word::TryBorrow,
        Word::BorrowTimeout,
        Word::Requite,
        Word::Reserve,
        Word::Unreserve,
        Word::Remove,
        Word::Add,
        Word::Close,
    ];
    const PROMISES: Promises = Promises {
        lost_races: Some(0),
        taking: Progress::LockFree,
        giving: Progress::LockFreeUnlessAwaited,
        ..Promises::BASIC
    };

    fn new(setup: Setup) -> Self {
        let bag = Self(Bag::new(Fault::ALL.get(FAULT).copied(), setup.size() + MAX_ADDS));
        setup.entries().into_iter().for_each(|entry| bag.add(entry).expect("a new bag is open"));
        bag
    }

    fn entry(held: &Held) -> &Entry {
        &held.entry
    }

    fn identify(held: &Held, shape: &mut Shape) -> bool {
        held.slot.hash(shape);
        true
    }

    fn borrow(&self) -> Result<Held, Refusal> {
        Ok(self.0.hold(self.0.borrow(Deadline::NEVER)?))
    }

    fn try_borrow(&self) -> Result<Held, Refusal> {
        Ok(self.0.hold(self.0.try_borrow()?))
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Held, Refusal> {
        if Fault::ALL.get(FAULT) == Some(&Fault::NoPatience) {
            let is_empty = |refusal| refusal == Refusal::Empty;
            return self
                .try_borrow()
                .map_err(|it| if is_empty(it) { Refusal::Timeout } else { it });
        }
        Ok(self.0.hold(self.0.borrow(Deadline::after(timeout))?))
    }

    fn requite(&self, held: Held) {
        self.0.requite(held.into_slot());
    }

    fn reserve(&self) -> Option<Held> {
        Some(self.0.hold(self.0.scan()?))
    }

    fn unreserve(&self, held: Held) {
        self.0.unreserve(held.into_slot());
    }

    fn remove(&self, held: Held) {
        self.0.remove(held.into_slot());
    }

    fn add(&self, entry: Entry) -> Result<(), Entry> {
        self.0.insert(entry).map(|slot| self.0.requite(slot))
    }

    fn close(&self) {
        self.0.close();
    }

    fn invariant(&self, _: usize) -> Result<(), String> {
        if self.0.flag_is_true() { Ok(()) } else { Err("the flag and the queue disagree".into()) }
    }
}

/// Connects for a borrower that finds nothing free, until it reaches its limit.
pub(super) struct PlantedPool<const FAULT: usize> {
    bag: Bag,
    driver: Driver,
    /// How many more connections it may open. Relaxed: it publishes nothing.
    room: AtomicUsize,
    ledger: Mutex<Vec<SlotNo>>,
}

impl<const FAULT: usize> PlantedPool<FAULT> {
    fn take_room(&self) -> bool {
        if self.bag.has(Fault::CheckThenConnect) {
            let left = self.room.load(Relaxed).checked_sub(1);
            return left.inspect(|&left| self.room.store(left, Relaxed)).is_some();
        }
        self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_ok()
    }
}

impl<const FAULT: usize> Subject for PlantedPool<FAULT> {
    type Held<'a> = Held;

    const HINTED: bool = true;
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];
    const SUPPLY: Supply = Supply::Connects(&[]);
    const PROMISES: Promises =
        Promises { spare_connections: Some(0), steady_memory: true, ..Promises::BASIC };

    fn new(setup: Setup) -> Self {
        let bag = Bag::new(Fault::ALL.get(FAULT).copied(), setup.size());
        let (room, ledger) = (AtomicUsize::new(setup.size()), Mutex::hashed(Vec::new()));
        Self { bag, driver: setup.driver(), room, ledger }
    }

    fn entry(held: &Held) -> &Entry {
        &held.entry
    }

    fn identify(held: &Held, shape: &mut Shape) -> bool {
        Planted::<FAULT>::identify(held, shape)
    }

    fn borrow(&self) -> Result<Held, Refusal> {
        let scans = !self.bag.has(Fault::EagerConnect);
        let slot = match scans.then(|| self.bag.scan()).flatten() {
            Some(slot) => slot,
            None if self.take_room() => {
                let entry = self.driver.connect().map_err(|_| Refusal::Failed)?;
                self.bag.insert(entry).map_err(|_| Refusal::Closed)?
            }
            None => self.bag.borrow(Deadline::NEVER)?,
        };
        if self.bag.has(Fault::EndlessLedger) {
            self.ledger.lock().unwrap().push(slot);
        }
        Ok(self.bag.hold(slot))
    }

    fn requite(&self, held: Held) {
        self.bag.requite(held.into_slot());
    }
}
