//! Why `explore` should be believed. `docs/ENGINES.md` says what each part shows.
//!
//! The random tests are seeded. `SOUNDNESS_ROUNDS=50` runs fifty times as many programs.

mod awaits;
mod axioms;
mod closures;
mod glance;
mod green;
mod identity;
mod instants;
mod interleavings;
mod life;
mod limits;
mod litmus;
mod loops;
mod out_of_sight;
mod pools;
mod program;
mod random;
mod relation;
mod schedulers;
mod seq_cst;
mod stragglers;
mod subject;
mod switches;
mod time;
mod trust;
mod twins;
mod workers;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use bagcheck::explore::{Reduction, Tuning};
use bagcheck::{Engine, Limits, Memory, Model, Outcome, Property, Report, Verdict};
use strum::IntoEnumIterator;

const MEMORIES: [Memory; 2] = [Memory::Sc, Memory::Weak];

const HAS_CONTENTS: bool =
    cfg!(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"));

fn limits() -> Limits {
    Limits { workers: 1, time: Duration::from_secs(120), tuning: tuning(&[]), ..Limits::default() }
}

/// With a glance, no program that is small enough for a test would meet `symmetry` or `reorder`.
fn tuning(without: &[Reduction]) -> Tuning {
    Tuning { without: [without, &[Reduction::Glance]].concat(), ..Tuning::default() }
}

/// The reductions that act on a phased model whose states are named by histories.
fn reductions() -> impl Iterator<Item = Reduction> {
    use Reduction::*;
    let of_contents = [
        Contents,
        Sharing,
        Subsumption,
        Reorder,
        Awaits,
        Ownership,
        Tidy,
        Glance,
        Aftermath,
        Readings,
        Distances,
        Stragglers,
        Orderly,
    ];
    Reduction::iter().filter(move |one| !of_contents.contains(one))
}

fn explore(model: &Model, memory: Memory) -> Report {
    explore_without(model, memory, &[])
}

/// By histories, unless those meet something that they cannot follow.
fn explore_without(model: &Model, memory: Memory, without: &[Reduction]) -> Report {
    by_contents_without(&model.clone().hinted(), memory, without)
}

fn by_contents(model: &Model, memory: Memory) -> Report {
    by_contents_without(model, memory, &[])
}

fn by_contents_without(model: &Model, memory: Memory, without: &[Reduction]) -> Report {
    Engine::Explore(memory).run(model, &Limits { tuning: tuning(without), ..limits() }).unwrap()
}

/// The model's reports under each memory model, with states named in each way.
fn each_way(model: &Model) -> impl Iterator<Item = Report> {
    [by_contents, explore].into_iter().flat_map(|way| MEMORIES.map(|memory| way(model, memory)))
}

#[track_caller]
fn assert_returns(model: &Model, thread: usize, expected: &[u64]) {
    for (way, report) in each_way(model).enumerate() {
        assert_eq!(returns(&report, thread), expected, "way {way}");
    }
}

/// `None` is for a model that must be exhausted.
#[track_caller]
fn assert_breaks(model: &Model, property: Option<Property>) {
    for (way, report) in each_way(model).enumerate() {
        assert_eq!(report.property(), property, "way {way}: {:?}", report.violation);
        assert_ne!(report.verdict, Verdict::Incomplete, "way {way}: {}", report.scope);
    }
}

/// A model in which thread `n` runs `run(shared, n)`.
fn threads<S: Send + Sync + 'static>(
    count: usize,
    setup: impl Fn() -> S + Send + Sync + 'static,
    run: impl Fn(&S, usize) -> u64 + Send + Sync + 'static,
) -> Model {
    Model::program(setup, (0..count).collect(), move |shared, &n| vec![run(shared, n)], |_| vec![])
}

/// Everything that one thread of such a model can return.
#[track_caller]
fn returns(report: &Report, thread: usize) -> Vec<u64> {
    assert_eq!(report.verdict, Verdict::Exhausted, "{:?} {}", report.violation, report.scope);
    let all = report.outcomes.iter().flat_map(|outcome| outcome[thread].clone());
    all.collect::<BTreeSet<_>>().into_iter().collect()
}

/// All that a program can do, according to an enumerator.
#[derive(Debug, Default)]
struct Behaviours {
    outcomes: BTreeSet<Outcome>,
    faults: BTreeSet<Property>,
}

impl Behaviours {
    #[track_caller]
    fn assert_matches(&self, report: &Report, context: impl Display) {
        let is_decided = matches!(report.verdict, Verdict::Failed | Verdict::Exhausted);
        assert!(is_decided, "{}: {context}", report.scope);
        self.assert_found(report.property(), &report.outcomes, context);
    }

    /// A search stops at its first fault, so it may report any of them.
    #[track_caller]
    fn assert_found(
        &self,
        fault: Option<Property>,
        outcomes: &BTreeSet<Outcome>,
        context: impl Display,
    ) {
        if let Some(property) = fault {
            return assert!(self.faults.contains(&property), "false {property}: {context}");
        }
        assert!(self.faults.is_empty(), "missed {:?}: {context}", self.faults);
        let missed: Vec<_> = self.outcomes.difference(outcomes).collect();
        let invented: Vec<_> = outcomes.difference(&self.outcomes).collect();
        assert!(missed.is_empty(), "missed {missed:?}: {context}");
        assert!(invented.is_empty(), "invented {invented:?}: {context}");
    }
}
