//! A run is green only if it showed what it says, and a failure disturbs no other run.

use std::process::Command;
use std::time::Duration;

use bagcheck::gate::run_all;
use bagcheck::{Job, Limits, Verdict, Witness, Witnesses};
use bagcheck_gallery::faults::{Fault, SOUND};

use super::{assert_catches, job, limits, run};

const MODEL_ENGINES: [&str; 4] = ["explore-sc", "explore-weak", "loom", "shuttle"];

#[test]
fn a_failing_model_neither_aborts_nor_hides_the_others() {
    let cases = [
        (Fault::LockOrder, "close_vs_add"),
        (Fault::TimeoutPanics, "handoff_vs_timeout"),
        (Fault::NoRescan, "requite_vs_borrower_about_to_sleep"),
    ];
    let (mut jobs, mut expected) = (Vec::new(), Vec::new());
    for engine in MODEL_ENGINES {
        for (fault, case) in cases {
            jobs.extend([
                job(fault.subject(), engine, case),
                job(SOUND, engine, "two_keepers_one_entry"),
            ]);
            expected.extend([(1, Some(fault.property())), (0, None)]);
        }
    }
    for workers in [1, 2] {
        let finished = run_all(&jobs, &Limits { workers, ..limits() }, |_| ());
        let found = finished.iter().map(|f| (f.exit_code(), f.result.as_ref().unwrap().property()));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_budget_that_runs_out_is_incomplete() {
    for engine in MODEL_ENGINES.into_iter().chain(["native"]) {
        let job = job(SOUND, engine, "three_borrowers_one_entry");
        let report = job.run(&Limits { time: Duration::ZERO, ..limits() }).unwrap();
        assert_eq!(report.verdict, Verdict::Incomplete, "{job}");
        assert_eq!(report.verdict.exit_code(), 3);
        assert!(report.scope.contains("budget"), "{job}: {}", report.scope);
    }
}

#[test]
fn a_missing_witness_is_incomplete() {
    for engine in MODEL_ENGINES {
        let witnesses = Witnesses::of(&[Witness::Lent, Witness::Waited]);
        let report = run(&Job { witnesses, ..job(SOUND, engine, "two_keepers_one_entry") });
        assert_eq!(report.verdict, Verdict::Incomplete, "{engine}");
        assert_eq!(report.scope, "never witnessed: waited");
    }
}

/// Runs itself again in a child process, whose environment asks loom to do next to nothing.
#[test]
fn loom_variables_do_not_shrink_a_search() {
    const EXPECTED: &str = "BAGCHECK_TEST_EXECUTIONS";
    let case = "requite_vs_borrower_about_to_sleep";
    let report = run(&job(SOUND, "loom", case));
    assert_eq!(report.verdict, Verdict::Bounded);
    if let Ok(expected) = std::env::var(EXPECTED) {
        assert_eq!(report.executions.to_string(), expected);
        return assert_catches(&job(Fault::NoRescan.subject(), "loom", case), Fault::NoRescan, "");
    }
    let checkpoint = format!("{}/loom-checkpoint.json", env!("CARGO_TARGET_TMPDIR"));
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "verdicts::loom_variables_do_not_shrink_a_search"])
        .env(EXPECTED, report.executions.to_string())
        .envs([
            ("LOOM_MAX_PREEMPTIONS", "0"),
            ("LOOM_MAX_PERMUTATIONS", "1"),
            ("LOOM_MAX_DURATION", "0"),
            ("LOOM_MAX_BRANCHES", "1"),
            ("LOOM_CHECKPOINT_INTERVAL", "1"),
            ("LOOM_CHECKPOINT_FILE", &checkpoint),
        ])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && printed.contains("1 passed"), "{printed}");
}
