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
    let bag = Suite::new(BAG)
        .native(NATIVE_BAG)
        .threads(3, 4)
        .two_rounds()
        .scenario(
            "stale_id_vs_reused_slot",
            1,
            "try_borrow remove add | reserve_first unreserve",
            &[StaleId],
        )
        .scenario("own_vacancy_vs_another_add", 1, "try_borrow remove add | add add", &[Lent])
        .scenario_on(
            LONG,
            "adds_vs_waiter_that_removes",
            1,
            "add add add | borrow borrow remove add",
            &[Served],
        );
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

#[cfg(doctest)]
#[doc = include_str!("../../../docs/CLOSURES.md")]
struct Closures;
