//! Runs a property on the same cases every time.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

/// The smallest case that fails, and why.
pub type Failure<T> = (T, String);

type Steps<M> = Vec<<<M as StateMachineTest>::Reference as ReferenceStateMachine>::Transition>;

/// The same cases whatever the environment says. How far a failure shrinks depends on the case.
pub fn pinned(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 10_000,
        failure_persistence: None,
        ..Config::default()
    }
}

/// The same cases, unless the environment asks for others.
pub fn seeded(cases: u32) -> Config {
    let (asked, pinned) = (Config::default(), pinned(cases));
    let is_set = |name| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { asked.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { asked.rng_seed } else { pinned.rng_seed },
        ..pinned
    }
}

/// Tries `property`, which fails by returning an error or by panicking.
pub fn check<T: Debug>(
    config: Config,
    strategy: impl Strategy<Value = T>,
    property: impl Fn(T) -> Result<(), TestCaseError>,
) -> Result<(), Failure<T>> {
    TestRunner::new(config).run(&strategy, property).map_err(|error| match error {
        TestError::Fail(why, smallest) => (smallest, why.to_string()),
        TestError::Abort(why) => panic!("too few cases could be made: {why}"),
    })
}

/// Tries a state machine on sequences of up to `longest` steps.
pub fn check_machine<M>(config: Config, longest: usize) -> Result<(), Failure<Steps<M>>>
where
    M: StateMachineTest<Reference: 'static>,
{
    check(config.clone(), M::Reference::sequential_strategy(1..=longest), |(start, steps, seen)| {
        M::test_sequential(config.clone(), start, steps, seen);
        Ok(())
    })
    .map_err(|((_, steps, _), why)| (steps, why))
}
