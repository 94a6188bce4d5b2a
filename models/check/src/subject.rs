//! The adapter between a pool and the checker.

use std::sync::Arc;
use std::time::Duration;

use bagcheck_sync::engine::print::Shape;
use serde::{Deserialize, Serialize};

use crate::contract::{Answer, Rules, Witnesses};
use crate::entry::{Entry, Fault, Setup};
use crate::harness;
use crate::model::Model;
use crate::scenario::{ParseError, Plan, Scenario, Word};

/// Why a borrow got nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Nothing was free.
    Empty,
    /// Nothing came in time.
    Timeout,
    /// The pool is closed.
    Closed,
    /// The pool passed on an error from its driver. Only a pool that makes its own entries has one.
    Failed,
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Empty => Self::Empty,
            Refusal::Timeout => Self::Timeout,
            Refusal::Closed => Self::Closed,
            Refusal::Failed => Self::Failed,
        }
    }
}

/// What a call promises when the other threads stand still. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// Nothing.
    #[default]
    Blocking,
    /// It never sleeps or spins, though it may wait for a lock.
    Prompt,
    /// It takes no lock either, unless a borrow that may wait is under way.
    LockFreeUnlessAwaited,
    /// It never takes a lock.
    LockFree,
}

/// What a subject claims beyond the safety that every pool owes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Promises {
    /// Its answers fit some order of the calls. Not checked for a pool that makes its own entries.
    pub linearizable: bool,
    /// It serves waiters oldest first, and one loses at most this many races to newcomers.
    pub lost_races: Option<u8>,
    /// The progress of `try_borrow` and `reserve`.
    pub taking: Progress,
    /// The progress of `requite` and `unreserve`.
    pub giving: Progress,
    /// Once closed, it drops each entry that is not held.
    pub close_drops_idle: bool,
}

impl Promises {
    /// Linearizability, and nothing about progress or fairness.
    pub const BASIC: Self = Self {
        linearizable: true,
        lost_races: None,
        taking: Progress::Blocking,
        giving: Progress::Blocking,
        close_drops_idle: false,
    };

    /// The fields in which this promises less than `old`.
    pub(crate) fn weaker_than(self, old: Self) -> impl Iterator<Item = &'static str> {
        let Self { linearizable, lost_races, taking, giving, close_drops_idle } = self;
        let bound = |races: Option<u8>| races.map_or(u32::MAX, u32::from);
        let fields = [
            ("linearizable", old.linearizable && !linearizable),
            ("lost_races", bound(lost_races) > bound(old.lost_races)),
            ("taking", taking < old.taking),
            ("giving", giving < old.giving),
            ("close_drops_idle", old.close_drops_idle && !close_drops_idle),
        ];
        fields.into_iter().filter_map(|(field, is_weaker)| is_weaker.then_some(field))
    }

    #[inline]
    pub(crate) fn progress(&self, word: Word) -> Progress {
        match word {
            Word::TryBorrow | Word::Reserve => self.taking,
            Word::Requite | Word::Unreserve => self.giving,
            _ => Progress::Blocking,
        }
    }
}

/// Where a subject's entries come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// It is given them, through [`Setup::entries`] and `add`.
    Given,
    /// It makes them through [`Setup::driver`], up to a limit. The driver may fail in these ways.
    Connects(&'static [Fault]),
}

impl Supply {
    pub(crate) fn faults(self) -> &'static [Fault] {
        if let Self::Connects(faults) = self { faults } else { &[] }
    }
}

/// A pool, adapted for checking. Implement the calls that it has, and list them in `WORDS`.
///
/// The pool must do all its sharing through `bagcheck_sync`.
#[allow(unused_variables, async_fn_in_trait)]
pub trait Subject: Sized + Send + Sync + 'static {
    /// A lease or a reservation.
    type Held<'a>;

    /// The words that scenarios may use. Checks that need others are skipped, and listed.
    const WORDS: &'static [Word];
    /// What else it is held to.
    const PROMISES: Promises = Promises::BASIC;
    /// Where its entries come from.
    const SUPPLY: Supply = Supply::Given;
    /// The witnesses that it can show. A standard scenario requires only these of it.
    const WITNESSES: Witnesses = Witnesses::COMMON;

    /// Makes the pool, afresh for each execution.
    fn new(setup: Setup) -> Self;

    /// The entry that is held.
    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry;

    /// Hashes whatever is in `held` besides its entry, and returns true. `explore` can then forget
    /// how the thread came by it, which shrinks the search greatly. Leave nothing out that could
    /// change what a later call does.
    fn identify(held: &Self::Held<'_>, shape: &mut Shape) -> bool {
        false
    }

    /// [`Word::Borrow`].
    fn borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        missing(Word::Borrow)
    }

    /// [`Word::TryBorrow`].
    fn try_borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        missing(Word::TryBorrow)
    }

    /// [`Word::BorrowTimeout`].
    fn borrow_timeout(&self, timeout: Duration) -> Result<Self::Held<'_>, Refusal> {
        missing(Word::BorrowTimeout)
    }

    /// [`Word::BorrowAsync`] and [`Word::BorrowCancel`].
    async fn borrow_async(&self) -> Result<Self::Held<'_>, Refusal> {
        missing(Word::BorrowAsync)
    }

    /// [`Word::Requite`]. The harness calls it at the end of a run too, so every subject has it.
    fn requite<'a>(&'a self, held: Self::Held<'a>) {}

    /// [`Word::Reserve`]: lists the entries, and reserves the first that it can.
    fn reserve(&self) -> Option<Self::Held<'_>> {
        missing(Word::Reserve)
    }

    /// [`Word::Unreserve`].
    fn unreserve<'a>(&'a self, held: Self::Held<'a>) {}

    /// [`Word::Remove`]: takes the entry out for good, and drops it.
    fn remove<'a>(&'a self, held: Self::Held<'a>) {
        missing(Word::Remove)
    }

    /// [`Word::Add`]. A closed pool hands the entry back.
    fn add(&self, entry: Entry) -> Result<(), Entry> {
        missing(Word::Add)
    }

    /// [`Word::Close`].
    fn close(&self) {
        missing(Word::Close)
    }

    /// [`Word::Evict`].
    fn evict(&self) {
        missing(Word::Evict)
    }

    /// A [`Word::Extra`]. It is given `held` if it gives something up, and returns what it takes.
    fn extra<'a>(&'a self, name: &str, held: Option<Self::Held<'a>>) -> Option<Self::Held<'a>> {
        missing(format_args!("{name}"))
    }

    /// The pool's own invariants, checked whenever a run has come to rest. `held` is how many
    /// entries the threads then hold.
    fn invariant(&self, held: usize) -> Result<(), String> {
        Ok(())
    }

    /// Why this scenario makes no sense for the pool, though it has the words, if it does not.
    /// The scenario is then refused as a mistake, where it might have been blamed on the pool.
    fn objection(scenario: &Scenario) -> Option<&'static str> {
        None
    }

    /// A word for a value of the atomic that traces call `object`, such as "free" for 1.
    fn describe(object: &str, value: u64) -> Option<String> {
        None
    }
}

#[track_caller]
fn missing(word: impl std::fmt::Display) -> ! {
    panic!("the adapter lists `{word}` in WORDS, but does not implement it")
}

/// A [`Subject`] with a name and no type, which is what the engines and the gate take.
#[derive(Clone, Copy)]
pub struct Adapter {
    /// What reports and `--subject` call it.
    pub name: &'static str,
    /// See [`Subject::WORDS`].
    pub words: &'static [Word],
    /// See [`Subject::PROMISES`].
    pub promises: Promises,
    /// See [`Subject::SUPPLY`].
    pub supply: Supply,
    /// See [`Subject::WITNESSES`].
    pub witnesses: Witnesses,
    pub(crate) describe: fn(&str, u64) -> Option<String>,
    objection: fn(&Scenario) -> Option<&'static str>,
    main: fn(&harness::Cast, &Arc<dyn crate::model::Stage>),
}

impl Adapter {
    /// Names a subject.
    pub const fn of<S: Subject>(name: &'static str) -> Self {
        Self {
            name,
            words: S::WORDS,
            promises: S::PROMISES,
            supply: S::SUPPLY,
            witnesses: S::WITNESSES,
            describe: S::describe,
            objection: S::objection,
            main: harness::main::<S>,
        }
    }

    /// Whether scenarios for this subject may use `word`.
    pub fn has(&self, word: Word) -> bool {
        self.words.contains(&word) || (word == Word::Elsewhere && self.supply == Supply::Given)
    }

    /// Reads a scenario in this subject's words.
    pub fn scenario(&self, text: &str, entries: u8) -> Result<Scenario, ParseError> {
        let mut words = self.words.to_vec();
        words.extend(Some(Word::Elsewhere).filter(|&word| self.has(word)));
        let scenario = Scenario::parse(text, entries, &words)?;
        (self.objection)(&scenario).map_or(Ok(scenario), |why| Err(ParseError::of_whole(text, why)))
    }

    /// The model in which this subject goes through `plan`. If `outcomes` is set, each execution
    /// reports its answers, which makes the search larger.
    pub fn model(&self, plan: &Plan, outcomes: bool) -> Model {
        let capacity = (self.supply != Supply::Given).then(|| plan.entries());
        let faults = u8::from(!self.supply.faults().is_empty());
        let rules = Rules { promises: self.promises, capacity, faults, real_time: false };
        let (cast, main) = (harness::Cast::new(plan, outcomes), self.main);
        Model { rules, threads: plan.threads(), main: Arc::new(move |stage| main(&cast, stage)) }
    }
}

impl std::fmt::Debug for Adapter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
