//! On the real bag, no other engine and no plainer search reaches an outcome that `explore` lacks.

use std::collections::BTreeSet;

use bagcheck::explore::{Reduction, Tuning};
use bagcheck::{Engine, Limits, Memory, Outcome, Scheduler};
use bagcheck_suite::BAG;

const SCENARIOS: [(u8, &str); 5] = [
    (1, "borrow requite | borrow_timeout requite"),
    (1, "try_borrow requite | borrow_cancel requite"),
    (1, "reserve remove add | borrow requite"),
    (0, "borrow_async | close"),
    (2, "2x try_borrow | reserve unreserve"),
];

fn outcomes(
    engine: Engine,
    (entries, text): (u8, &str),
    without: &[Reduction],
) -> BTreeSet<Outcome> {
    let model = BAG.model(&BAG.scenario(text, entries).unwrap().into(), true);
    let tuning = Tuning { without: without.to_vec(), ..Tuning::default() };
    let report = engine.run(&model, &Limits { workers: 1, tuning, ..Limits::default() }).unwrap();
    assert!(report.verdict.is_green() && !report.outcomes.is_empty(), "{text}: {report:?}");
    report.outcomes
}

fn assert_within(engine: Engine, memory: Memory) {
    for scenario in SCENARIOS {
        let (theirs, ours) =
            (outcomes(engine, scenario, &[]), outcomes(Engine::Explore(memory), scenario, &[]));
        assert!(theirs.is_subset(&ours), "{scenario:?}: {engine} has {theirs:?}, not {ours:?}");
    }
}

#[test]
fn shuttle_reaches_nothing_more() {
    assert_within(Engine::Shuttle(Scheduler::RandomAndPct { runs: 600 }), Memory::Sc);
}

#[test]
fn real_threads_reach_nothing_more() {
    assert_within(Engine::Native { runs: 60 }, Memory::Weak);
}

#[test]
fn loom_reaches_nothing_more() {
    assert_within(Engine::Loom { bound: Some(2) }, Memory::Weak);
}

#[test]
fn no_reduction_loses_an_outcome() {
    use Reduction::{Constants, Forget, Fuse, Memo, Narrow, Symmetry, WeakestRead};
    for engine in [Memory::Sc, Memory::Weak].map(Engine::Explore) {
        for scenario in SCENARIOS {
            let reduced = outcomes(engine, scenario, &[]);
            for off in [Memo, Symmetry, Forget, Narrow, Fuse, Constants, WeakestRead] {
                assert_eq!(
                    outcomes(engine, scenario, &[off]),
                    reduced,
                    "{engine} without {off}: {scenario:?}"
                );
            }
        }
    }
}
