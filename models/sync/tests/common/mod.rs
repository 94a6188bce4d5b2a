//! Runs a function as a model.

#![allow(dead_code, reason = "each test program uses a part")]

use std::collections::BTreeSet;
use std::time::Duration;

use bagcheck::{Engine, Limits, Memory, Model, Property, Report, Scheduler};
use bagcheck_sync::atomic::AtomicBool;

pub const SC: Engine = Engine::Explore(Memory::Sc);
pub const WEAK: Engine = Engine::Explore(Memory::Weak);
pub const LOOM: Engine = Engine::Loom { bound: Some(2) };
pub const SHUTTLE: Engine = Engine::Shuttle(Scheduler::Random { runs: 50 });
pub const NATIVE: Engine = Engine::Native { runs: 5 };

/// A model whose one racing thread runs `body`.
pub fn model(body: impl Fn() -> u64 + Send + Sync + 'static) -> Model {
    Model::program(AtomicBool::default, vec![()], move |_, ()| vec![body()], |_| vec![])
}

pub fn limits() -> Limits {
    Limits { workers: 1, time: Duration::from_secs(60), ..Limits::default() }
}

pub fn run(engine: Engine, model: &Model) -> Report {
    engine.run(model, &limits()).unwrap_or_else(|error| panic!("{engine}: {error}"))
}

/// All that `body` can return. It must always finish.
pub fn results(engine: Engine, body: impl Fn() -> u64 + Send + Sync + 'static) -> BTreeSet<u64> {
    let report = run(engine, &model(body));
    assert!(report.verdict.is_green(), "{engine}: {report:?}");
    let result = |outcome: &Vec<Vec<u64>>| outcome[0].first().copied();
    let results: Option<_> = report.outcomes.iter().map(result).collect();
    results.unwrap_or_else(|| panic!("{engine}: the thread did not always finish"))
}

pub fn passes_on(engines: &[Engine], body: fn()) {
    for &engine in engines {
        let finish = move || {
            body();
            1
        };
        assert_eq!(results(engine, finish), [1].into(), "{engine}");
    }
}

pub fn on_engines(body: fn()) {
    passes_on(&[SC, WEAK, LOOM, SHUTTLE, NATIVE], body);
}

/// The property that `body` breaks, if any.
pub fn broken(engine: Engine, body: impl Fn() + Send + Sync + 'static) -> Option<Property> {
    let finish = move || {
        body();
        1
    };
    run(engine, &model(finish)).violation.map(|violation| violation.property)
}
