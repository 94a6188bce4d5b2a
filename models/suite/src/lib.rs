//! The shipped bag as a subject, and the gate that it must pass.

#![forbid(unsafe_code)]

mod bag;
mod pool;

use bagcheck::Witness::{Lent, Served, StaleId};
use bagcheck::gate::Runs;
use bagcheck::{Engine, EngineKind, Memory, Profile, Scheduler, Suite};

pub use bag::{ASYMMETRIC_BAG, BAG, NATIVE_BAG};

/// For two threads with so many steps that loom, with no bound, takes minutes.
const LONG: Runs = &[
    (Profile::Default, Engine::Explore(Memory::Sc)),
    (Profile::Default, Engine::Explore(Memory::Weak)),
    (Profile::Default, Engine::Shuttle(Scheduler::RandomAndPct { runs: 2_000 })),
    (Profile::Default, Engine::Native { runs: 40 }),
    (Profile::Loom, Engine::Loom { bound: Some(3) }),
    (Profile::Shuttle, Engine::Shuttle(Scheduler::RandomAndPct { runs: 10_000 })),
];

/// Everything that ships, with its scenarios.
pub fn suites() -> Vec<Suite> {
    let bag = Suite::new(BAG).native(NATIVE_BAG).threads(3, 4).two_rounds().scenario(
        "stale_id_vs_reused_slot",
        1,
        "try_borrow remove add | reserve_first unreserve",
        &[StaleId],
    );
    let adding = [
        ("own_vacancy_vs_another_add", "try_borrow remove add | add add", Lent),
        ("adds_vs_waiter_that_removes", "add add add | borrow borrow remove add", Served),
    ];
    let bag = adding
        .into_iter()
        .fold(bag, |bag, (name, text, witness)| bag.scenario_on(LONG, name, 1, text, &[witness]));
    let asymmetric = Suite::new(ASYMMETRIC_BAG).engines(&[EngineKind::Explore]).scenario(
        "calm_returns_and_ends_again",
        1,
        "try_borrow requite try_borrow requite | borrow requite borrow",
        &[Served],
    );
    [bag, asymmetric].into_iter().chain(pool::suites()).collect()
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
