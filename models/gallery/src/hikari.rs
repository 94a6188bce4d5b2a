//! HikariCP 6.0.0's ConcurrentBag as a subject, and the two versions of it that tutorials print.

mod bag;
mod survey;

use std::time::Duration;

use bagcheck::{Adapter, Entry, Progress, Promises, Refusal, Setup, Subject, Word};

use crate::bugs::parts::{Slot, holds};
use bag::{Bag, Patience, Version};
pub use survey::{Finding, QUESTIONS, Question, survey};

/// The algorithm, held to safety and linearizability. It is never closed.
pub const HIKARI: Adapter = Adapter::of::<Pool<Real>>("hikari");
/// A tutorial's version, in which a waiter keeps what the queue delivers without claiming it.
pub const NO_CAS: Adapter = Adapter::of::<Pool<NoCas>>("hikari-no-cas");
/// A tutorial's version, in which requite makes one offer and leaves.
pub const ONE_OFFER: Adapter = Adapter::of::<Pool<OneOffer>>("hikari-one-offer");

/// The three versions with `close` too, and held to bounds on progress and lost races.
pub const STRICT: [Adapter; 3] = [
    Adapter::of::<Pool<Real, true>>("hikari-strict"),
    Adapter::of::<Pool<NoCas, true>>("hikari-no-cas-strict"),
    Adapter::of::<Pool<OneOffer, true>>("hikari-one-offer-strict"),
];

/// Each version, and the strict form of the real one.
pub fn subjects() -> Vec<Adapter> {
    vec![HIKARI, NO_CAS, ONE_OFFER, STRICT[0]]
}

struct Real;
struct NoCas;
struct OneOffer;

impl Version for Real {}

impl Version for NoCas {
    const CLAIMS_DELIVERY: bool = false;
}

impl Version for OneOffer {
    const KEEPS_OFFERING: bool = false;
}

/// `close` is last.
const WORDS: [Word; 9] = [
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

/// The least that rules out spinning and unbounded overtaking.
const STRICT_PROMISES: Promises = Promises {
    lost_races: Some(1),
    taking: Progress::Prompt,
    giving: Progress::Prompt,
    ..Promises::BASIC
};

struct Pool<V, const IS_STRICT: bool = false>(Bag<V>);

impl<V: Version, const IS_STRICT: bool> Subject for Pool<V, IS_STRICT> {
    holds!(&'a Slot, entry);
    const WORDS: &'static [Word] = if IS_STRICT { &WORDS } else { WORDS.split_last().unwrap().1 };
    const PROMISES: Promises = if IS_STRICT { STRICT_PROMISES } else { Promises::BASIC };

    fn new(setup: Setup) -> Self {
        let bag = Bag::new();
        setup.entries().into_iter().for_each(|entry| bag.add(entry).expect("a new bag is open"));
        Self(bag)
    }

    fn borrow(&self) -> Result<&Slot, Refusal> {
        self.borrow_timeout(Duration::MAX)
    }

    fn try_borrow(&self) -> Result<&Slot, Refusal> {
        self.0.borrow(Patience::None).ok_or(Refusal::Empty)
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<&Slot, Refusal> {
        self.0.borrow(Patience::For(timeout)).ok_or(Refusal::Timeout)
    }

    fn requite(&self, slot: &Slot) {
        self.0.requite(slot);
    }

    fn reserve(&self) -> Option<&Slot> {
        self.0.reserve_any()
    }

    fn unreserve(&self, slot: &Slot) {
        self.0.unreserve(slot);
    }

    fn remove(&self, slot: &Slot) {
        self.0.remove(slot);
    }

    fn add(&self, entry: Entry) -> Result<(), Entry> {
        self.0.add(entry)
    }

    fn close(&self) {
        self.0.close();
    }
}
