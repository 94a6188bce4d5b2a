//! Runs a property on the same cases every time.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

/// The smallest case that fails, and why.
pub type Failure<T> = (T, String);

type Steps<M> = Vec<<<M as StateMachineTest>::Reference as ReferenceStateMachine>::Transition>;

fn config(cases: u32) -> Config {
    // The default has read the environment.
    let default = Config::default();
    Config {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { default.cases } else { cases },
        rng_seed: match default.rng_seed {
            RngSeed::Random => RngSeed::Fixed(1),
            chosen => chosen,
        },
        max_shrink_iters: 10_000,
        failure_persistence: None,
        ..default
    }
}

/// Tries `property`, which fails by returning an error or by panicking.
pub fn check<T: Debug>(
    cases: u32,
    strategy: impl Strategy<Value = T>,
    property: impl Fn(T) -> Result<(), TestCaseError>,
) -> Result<(), Failure<T>> {
    TestRunner::new(config(cases)).run(&strategy, property).map_err(|error| match error {
        TestError::Fail(why, smallest) => (smallest, why.to_string()),
        TestError::Abort(why) => panic!("too few cases could be made: {why}"),
    })
}

/// Tries a state machine on sequences of up to `longest` steps.
pub fn check_machine<M>(cases: u32, longest: usize) -> Result<(), Failure<Steps<M>>>
where
    M: StateMachineTest<Reference: 'static>,
{
    check(cases, M::Reference::sequential_strategy(1..=longest), |(start, steps, seen)| {
        M::test_sequential(config(cases), start, steps, seen);
        Ok(())
    })
    .map_err(|((_, steps, _), why)| (steps, why))
}
