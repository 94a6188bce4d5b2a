//! Makes subjects of the lessons' bags.
//!
//! The words and the promises are set here and in the syllabus, where an exercise cannot weaken them.

use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use bagcheck::{
    Adapter, Effect, Entry, Extra, Probe, Progress, Promises, Property, Refusal, Scenario, Setup,
    Shape, Subject, Witness, Word,
};
use bagcheck_sync::cell::Plain;
use bagcheck_sync::narrow::Deadline;
use itertools::Itertools;

use super::kit::{Protocol, Slot};
use super::lessons::aba::{self, Id, Reserve};

/// The calls that a bag has, and what it promises of them.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// See [`Subject::WORDS`].
    pub words: &'static [Word],
    /// See [`Subject::PROMISES`].
    pub promises: Promises,
}

impl Terms {
    pub(super) const LOCKED: Self =
        Self { words: &[Word::TryBorrow, Word::Requite], promises: Promises::BASIC };
    pub(super) const LOCK_FREE: Self = Self::LOCKED.giving(Progress::LockFree);
    pub(super) const HINTED: Self =
        Self::LOCK_FREE.words(&[Word::TryBorrow, Word::Requite, Word::Extra(&FOLLOW_HINT)]);
    pub(super) const WAITING: Self = Self::LOCKED.giving(Progress::Prompt).words(&[
        Word::TryBorrow,
        Word::Borrow,
        Word::Requite,
    ]);
    pub(super) const FAST: Self = Self::WAITING.giving(Progress::LockFreeUnlessAwaited);
    pub(super) const HANDOFF: Self = Self::WAITING.losing(0);
    pub(super) const BARGING: Self = Self::WAITING.losing(1);
    pub(super) const TIMED: Self =
        Self::WAITING.words(&[Word::TryBorrow, Word::Borrow, Word::BorrowTimeout, Word::Requite]);
    pub(super) const ASYNC: Self = Self::WAITING.words(&[
        Word::TryBorrow,
        Word::BorrowAsync,
        Word::BorrowCancel,
        Word::Requite,
    ]);
    pub(super) const MONITOR: Self = Self::LOCKED.words(Self::WAITING.words);

    const fn words(self, words: &'static [Word]) -> Self {
        Self { words, ..self }
    }

    /// With a lock-free `try_borrow`, and this progress for `requite`.
    const fn giving(self, giving: Progress) -> Self {
        Self { promises: Promises { taking: Progress::LockFree, giving, ..self.promises }, ..self }
    }

    const fn losing(self, races: u8) -> Self {
        Self { promises: Promises { lost_races: Some(races), ..self.promises }, ..self }
    }

    /// The subject in which `P` is held to these terms.
    pub const fn bind<P: Protocol>(self, name: &'static str) -> Adapter {
        let mut adapter = Adapter::of::<Lending<P>>(name);
        (adapter.words, adapter.promises) = (self.words, self.promises);
        adapter
    }
}

/// Borrows two slots, requites them, the higher last, and expects the next borrow to get that one.
const FOLLOW_HINT: Extra = Extra { name: "follow_hint", effect: Effect::None };

/// Entries that stay where they are, and a protocol that says who may use which.
struct Lending<P> {
    entries: Vec<Entry>,
    protocol: P,
    probe: Probe,
}

impl<P> Lending<P> {
    fn lend(&self, slot: Slot) -> (Slot, &Entry) {
        (slot, &self.entries[slot])
    }
}

impl<P: Protocol> Subject for Lending<P> {
    type Held<'a> = (Slot, &'a Entry);

    const HINTED: bool = true;
    const WORDS: &'static [Word] = Terms::LOCKED.words;

    fn new(setup: Setup) -> Self {
        Self { entries: setup.entries(), protocol: P::new(setup.size()), probe: setup.probe() }
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        held.1
    }

    /// An entry never changes its slot.
    fn identify(_: &Self::Held<'_>, _: &mut Shape) -> bool {
        true
    }

    fn borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        Ok(self.lend(self.protocol.borrow()))
    }

    fn try_borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        Ok(self.lend(self.protocol.try_borrow().ok_or(Refusal::Empty)?))
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Self::Held<'_>, Refusal> {
        Ok(self.lend(self.protocol.borrow_until(Deadline::after(timeout)).ok_or(Refusal::Timeout)?))
    }

    async fn borrow_async(&self) -> Result<Self::Held<'_>, Refusal> {
        Ok(self.lend(self.protocol.borrow_async().await))
    }

    fn requite(&self, (slot, _): Self::Held<'_>) {
        self.protocol.requite(slot);
    }

    fn extra<'a>(&'a self, _: &str, _: Option<Self::Held<'a>>) -> Option<Self::Held<'a>> {
        let bag = &self.protocol;
        let both = [bag.try_borrow(), bag.try_borrow()].into_iter().flatten().sorted();
        let hint = both.inspect(|&slot| bag.requite(slot)).max();
        if bag.try_borrow().inspect(|&slot| bag.requite(slot)) != hint {
            self.probe.fail(Property::Invariant, "a scan does not start at the thread's hint");
        }
        None
    }

    fn objection(scenario: &Scenario) -> Option<&'static str> {
        let follows = scenario.words().contains(&Word::Extra(&FOLLOW_HINT));
        (follows && scenario.scripts.len() > 1).then_some("`follow_hint` needs the bag to itself")
    }

    fn invariant(&self, held: usize) -> Result<(), String> {
        self.protocol.at_rest(held)
    }
}

/// Reserves entry 0 by the id that it had at the start, as a housekeeper with an old list would.
const RESERVE_FIRST: Extra = Extra { name: "reserve_first", effect: Effect::Takes };

/// Lesson 9's bag, whose slots are used again, with `R` for its `reserve`.
pub(super) struct Recycling<const FIXED: bool, R> {
    bag: aba::Bag<FIXED>,
    contents: Vec<Plain<Option<Arc<Entry>>>>,
    first: Option<Id>,
    probe: Probe,
    reserve: PhantomData<fn(R)>,
}

impl<const FIXED: bool, R> Recycling<FIXED, R> {
    fn lend(&self, id: Id) -> (Id, Arc<Entry>) {
        let empty = || self.probe.fail(Property::UseAfterRemove, "a vacant slot is lent");
        (id, self.contents[id.slot].get().unwrap_or_else(empty))
    }

    fn place(&self, entry: Entry) -> Id {
        let id = self.bag.claim(aba::VACANT).expect("this bag has room for only one more entry");
        self.contents[id.slot].replace(Some(Arc::new(entry)));
        self.bag.requite(id);
        id
    }
}

impl<const FIXED: bool, R: Reserve> Subject for Recycling<FIXED, R> {
    type Held<'a> = (Id, Arc<Entry>);

    const HINTED: bool = true;
    const WORDS: &'static [Word] =
        &[Word::TryBorrow, Word::Requite, Word::Remove, Word::Add, Word::Extra(&RESERVE_FIRST)];
    const PROMISES: Promises = Terms::LOCK_FREE.promises;

    fn new(setup: Setup) -> Self {
        let slots = setup.size() + 1;
        let contents = (0..slots).map(|_| Plain::new(None)).collect();
        let (bag, probe) = (aba::Bag::new(slots), setup.probe());
        // The first slot has been used before, so that no answer can count on generation 0.
        bag.remove(bag.claim(aba::VACANT).expect("a new bag has room"));
        let this = Self { bag, contents, first: None, probe, reserve: PhantomData };
        let ids: Vec<Id> = setup.entries().into_iter().map(|entry| this.place(entry)).collect();
        Self { first: ids.first().copied(), ..this }
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        &held.1
    }

    fn identify(held: &Self::Held<'_>, shape: &mut Shape) -> bool {
        held.0.hash(shape);
        true
    }

    fn objection(scenario: &Scenario) -> Option<&'static str> {
        let adds = scenario.scripts.iter().flatten().filter(|&&word| word == Word::Add);
        (adds.count() > 1).then_some("this bag has room for only one more entry")
    }

    fn describe(_: &str, word: u64) -> Option<String> {
        let state = ["VACANT", "FREE", "BUSY"].get((word % 10) as usize)?;
        Some(format!("{state}/{}", word / 10))
    }

    fn try_borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        Ok(self.lend(self.bag.claim(aba::FREE).ok_or(Refusal::Empty)?))
    }

    fn requite(&self, (id, entry): Self::Held<'_>) {
        drop(entry);
        self.bag.requite(id);
    }

    fn remove(&self, (id, _entry): Self::Held<'_>) {
        self.contents[id.slot].replace(None);
        self.bag.remove(id);
    }

    fn add(&self, entry: Entry) -> Result<(), Entry> {
        self.place(entry);
        Ok(())
    }

    fn extra<'a>(&'a self, _: &str, _: Option<Self::Held<'a>>) -> Option<Self::Held<'a>> {
        let id = self.first.filter(|&id| R::reserve(&self.bag.words[id.slot], id))?;
        let held = self.lend(id);
        if held.1.number().0 != 0 {
            let message = format!("the id of a removed entry reserves {}", held.1.number());
            self.probe.fail(Property::UseAfterRemove, message);
        }
        self.probe.witness(Witness::Reserved);
        Some(held)
    }
}
