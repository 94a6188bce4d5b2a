//! Under weak memory a call is not blamed for what merely came earlier in time. It is still held to
//! its own thread's past, and the drain is held to everything.

use bagcheck::Property::{LostEntry, OverCapacity, UseAfterRemove};
use bagcheck::sync::Mutex;
use bagcheck::sync::atomic::AtomicU64;
use bagcheck::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use bagcheck::{
    Driver, Effect, Entry, Extra, Probe, Promises, Refusal, Scenario, Setup, Subject, Supply, Word,
};

use crate::{assert_exhausted, broken, lends_entries, suite};

const SOUND: u8 = 0;
/// An evict does nothing.
const IGNORES: u8 = 1;
/// An add stamps its entry with the first generation.
const STAMPS_OLD: u8 = 2;
/// A requite stamps its entry afresh.
const RENEWS: u8 = 3;

/// Stamps each entry with a generation. An evict starts a new one, and takes no lock.
struct Stamps<const FAULT: u8>(Mutex<Vec<(Entry, u64)>>, AtomicU64);

impl<const FAULT: u8> Subject for Stamps<FAULT> {
    type Held<'a> = (Entry, u64);
    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite, Word::Add, Word::Evict];

    fn new(setup: Setup) -> Self {
        let idle = setup.entries().into_iter().map(|entry| (entry, 0)).collect();
        Self(Mutex::hashed(idle), AtomicU64::new(0))
    }

    fn entry(held: &(Entry, u64)) -> &Entry {
        &held.0
    }

    fn try_borrow(&self) -> Result<(Entry, u64), Refusal> {
        let mut idle = self.0.lock().unwrap();
        let generation = self.1.load(Acquire);
        idle.retain(|stamped| stamped.1 >= generation);
        idle.pop().ok_or(Refusal::Empty)
    }

    fn requite(&self, (entry, stamp): (Entry, u64)) {
        let stamp = if FAULT == RENEWS { self.1.load(Acquire) } else { stamp };
        self.0.lock().unwrap().push((entry, stamp));
    }

    fn add(&self, entry: Entry) -> Result<(), Entry> {
        let stamp = if FAULT == STAMPS_OLD { 0 } else { self.1.load(Acquire) };
        self.0.lock().unwrap().push((entry, stamp));
        Ok(())
    }

    fn evict(&self) {
        self.1.fetch_add((FAULT != IGNORES).into(), Release);
    }
}

#[test]
fn a_borrow_or_an_add_may_miss_another_threads_evict() {
    assert_exhausted(&suite::<Stamps<SOUND>>());
}

#[test]
fn a_thread_is_held_to_its_own_evict() {
    // Each of these ends with the entry held, so the drain cannot be what finds it.
    for (entries, text) in [(1, "evict try_borrow"), (0, "add evict try_borrow")] {
        assert_eq!(broken::<Stamps<IGNORES>>(entries, text), [Some(UseAfterRemove); 2], "{text}");
    }
    let text = "try_borrow evict requite try_borrow | add";
    assert_eq!(broken::<Stamps<RENEWS>>(0, text), [Some(UseAfterRemove); 2]);
}

#[test]
fn the_drain_is_held_to_every_evict() {
    assert_eq!(broken::<Stamps<IGNORES>>(1, "evict"), [Some(UseAfterRemove); 2]);
}

#[test]
fn what_a_thread_adds_after_its_own_evict_must_stay() {
    assert_eq!(broken::<Stamps<STAMPS_OLD>>(0, "evict add"), [Some(LostEntry); 2]);
}

const SHRINK: Word = Word::Extra(&Extra { name: "shrink", effect: Effect::None });

/// Opens a connection for each borrow, while there are fewer than its limit. `shrink` lowers that to
/// one, unless the pool `IGNORES` it.
struct Capped<const FAULT: u8> {
    open: Mutex<u64>,
    limit: AtomicU64,
    driver: Driver,
    probe: Probe,
}

impl<const FAULT: u8> Subject for Capped<FAULT> {
    lends_entries!();
    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite, SHRINK];
    const SUPPLY: Supply = Supply::Connects(&[]);
    const PROMISES: Promises = Promises { linearizable: false, ..Promises::BASIC };

    fn new(setup: Setup) -> Self {
        let limit = AtomicU64::new(setup.size() as u64);
        Self { open: Mutex::hashed(0), limit, driver: setup.driver(), probe: setup.probe() }
    }

    fn try_borrow(&self) -> Result<Entry, Refusal> {
        let mut open = self.open.lock().unwrap();
        if *open >= self.limit.load(Relaxed) {
            return Err(Refusal::Empty);
        }
        *open += 1;
        self.driver.connect().or(Err(Refusal::Failed))
    }

    fn requite(&self, entry: Entry) {
        drop(entry);
        *self.open.lock().unwrap() -= 1;
    }

    fn extra(&self, _: &str, _: Option<Entry>) -> Option<Entry> {
        if FAULT != IGNORES {
            self.limit.store(1, Relaxed);
        }
        self.probe.limit(1, 1);
        None
    }

    fn objection(scenario: &Scenario) -> Option<&'static str> {
        (scenario.entries < 2).then_some("it must have room to shrink")
    }
}

#[test]
fn a_connect_may_miss_another_threads_shrink() {
    assert_eq!(broken::<Capped<SOUND>>(2, "try_borrow try_borrow | shrink"), [None; 2]);
    assert_eq!(broken::<Capped<SOUND>>(2, "try_borrow try_borrow | shrink try_borrow"), [None; 2]);
}

#[test]
fn a_thread_is_held_to_its_own_shrink() {
    let text = "shrink try_borrow try_borrow";
    assert_eq!(broken::<Capped<IGNORES>>(2, text), [Some(OverCapacity); 2]);
}
