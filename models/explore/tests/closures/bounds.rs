//! A verdict says how much was searched, and a search that was cut short is no pass.

use std::time::Duration;

use bagcheck_explore::Failure::Panic;
use bagcheck_explore::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use bagcheck_explore::{Focus, Limits, Reduction, Shortfall, Verdict, focus};

use crate::child::Child;
use crate::{
    Builder, HAS_FAST_WAY, assert_failure, assert_verdict, both_ways, lost_update, race, racy_sum,
};

/// Each order of its operations leaves a different number, so it has far too many states to search.
fn vast() {
    let order = AtomicU64::new(0);
    let steps = |me| {
        for turn in 0..20u64 {
            order.swap(order.load(SeqCst).wrapping_mul(31).wrapping_add(me + turn), SeqCst);
        }
    };
    race(|| steps(1), || steps(100));
}

/// Builders whose tables are full after some thousands of states.
fn cramped() -> [Builder; 2] {
    let with = |memory| Builder::new().limits(Limits { memory, ..Limits::default() });
    [with(1 << 20), with(6 << 20).without(Reduction::Contents)]
}

#[test]
fn a_spent_budget_is_incomplete() {
    for builder in both_ways() {
        let report = builder.time(Duration::ZERO).run(vast).unwrap();
        assert_verdict(&report, Verdict::Incomplete);
        assert_eq!(report.shortfall, Some(Shortfall::Time(Duration::ZERO)));
    }
    for builder in cramped() {
        let report = builder.run(vast).unwrap();
        assert_verdict(&report, Verdict::Incomplete);
        assert!(matches!(report.shortfall, Some(Shortfall::Memory(_))), "{report}");
    }
}

#[test]
fn a_spent_budget_fails_the_test_and_says_what_to_set() {
    let Some(child) = Child::of(|| bagcheck_explore::model(vast)) else { return };
    for variable in ["BAGCHECK_SECONDS", "BAGCHECK_MIB"] {
        let run = child.run(&[(variable, "0")]).fails().says("incomplete").says("not a pass");
        run.says(&format!("set {variable}")).says("Builder::preemptions");
    }
}

#[test]
fn a_bound_is_passed_where_that_is_cheap() {
    for builder in both_ways().map(|builder| builder.preemptions(0)) {
        assert_failure(&builder.run(lost_update).unwrap(), Panic, "an update is lost");
        let report = builder.run(|| assert!(racy_sum(|| {}) > 0)).unwrap();
        assert_verdict(&report, Verdict::Exhausted);
        assert!(!report.scope.contains("preemptions"), "{report}");
    }
}

#[test]
fn a_bound_that_was_needed_is_in_the_verdict() {
    for builder in cramped() {
        let report = builder.preemptions(1).run(vast).unwrap();
        assert_verdict(&report, Verdict::Bounded);
        assert!(report.scope.contains("at most 1 preemption"), "{report}");
    }
}

/// Fails only if each thread is stopped at one place, and is otherwise too large to search.
fn needs_two_preemptions(mine: usize, theirs: usize) {
    let (stages, history) = ([AtomicUsize::new(0), AtomicUsize::new(0)], AtomicU64::new(1));
    let walk = |me: usize| {
        let mut has_met = false;
        for stage in 1..=7 {
            let mix = |old: u64| old.wrapping_mul(3) + me as u64;
            let mut old = history.load(SeqCst);
            while let Err(newer) = history.compare_exchange(old, mix(old), SeqCst, SeqCst) {
                old = newer;
            }
            stages[me].store(stage, SeqCst);
            has_met |= (stage, stages[1 - me].load(SeqCst)) == (mine + 1, theirs);
        }
        has_met
    };
    assert!(!race(|| walk(1), || walk(0)).1, "they met");
}

#[test]
fn a_bug_within_the_bound_is_found_however_large_the_rest() {
    let [fast, slow] = cramped().map(|builder| builder.preemptions(2));
    assert_failure(&slow.run(|| needs_two_preemptions(1, 1)).unwrap(), Panic, "they met");
    if HAS_FAST_WAY {
        let never_meets = fast.run(|| needs_two_preemptions(99, 99)).unwrap();
        assert_verdict(&never_meets, Verdict::Bounded);
        for (mine, theirs) in [(1, 1), (2, 6), (5, 2)] {
            let report = fast.run(move || needs_two_preemptions(mine, theirs));
            assert_failure(&report.unwrap(), Panic, "they met");
        }
    }
}

#[test]
fn a_part_that_is_out_of_focus_is_run_once_and_the_verdict_says_so() {
    for builder in both_ways() {
        let report = builder.run(|| {
            focus(Focus::Off);
            vast();
            focus(Focus::On);
        });
        let report = report.unwrap();
        assert_verdict(&report, Verdict::Bounded);
        assert!(report.scope.contains("asked to explore"), "{report}");
    }
}

#[test]
fn a_bug_is_found_once_the_focus_is_back() {
    for builder in both_ways() {
        let report = builder.focus(Focus::Off).run(|| {
            vast();
            focus(Focus::On);
            lost_update();
        });
        assert_failure(&report.unwrap(), Panic, "an update is lost");
    }
}

#[test]
fn a_focus_that_is_off_for_good_stays_off() {
    for builder in both_ways() {
        let report = builder.run(|| {
            focus(Focus::OffForGood);
            focus(Focus::On);
            vast();
        });
        assert_verdict(&report.unwrap(), Verdict::Bounded);
    }
}
