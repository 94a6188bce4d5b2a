//! Runs every test as it is, on both sides, with and without its project's bound.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::args::Args;
use crate::outcome::Outcome;
use crate::report;
use crate::runner::{Run, Tests};
use crate::side::Side;
use crate::suite::Suite;
use crate::workspace::Workspace;

/// All the runs of one test.
pub struct Row {
    pub suite: &'static Suite,
    pub test: String,
    /// At the CI bound, which may be none.
    pub loom_in_ci: Run,
    /// `None` if it was skipped, or is the same as `loom_in_ci`.
    loom_unbounded: Option<Run>,
    pub ours_unbounded: Run,
    /// `None` if the CI sets no bound.
    pub ours_bounded: Option<Run>,
}

impl Row {
    pub fn loom_unbounded(&self) -> Option<&Run> {
        self.loom_unbounded.as_ref().or(self.suite.ci_bound.is_none().then_some(&self.loom_in_ci))
    }

    pub fn ours_in_ci(&self) -> &Run {
        self.ours_bounded.as_ref().unwrap_or(&self.ours_unbounded)
    }

    /// Whether, at the CI bound, loom passes and bagcheck runs out of time.
    pub fn falls_behind(&self) -> bool {
        self.loom_in_ci.outcome.is_pass() && self.ours_in_ci().outcome == Outcome::Unfinished
    }

    fn fails_unexpectedly(&self) -> bool {
        let fails = [&self.ours_unbounded, self.ours_in_ci()].map(|run| run.outcome.is_failure());
        fails.contains(&true) && self.suite.difference(&self.test).is_none()
    }
}

/// The CPU time of the tests that pass both on bagcheck with no bound and on loom at the CI bound.
#[derive(Debug, Default, PartialEq)]
pub struct Shared {
    pub tests: usize,
    pub ours: Duration,
    pub loom: Duration,
}

impl Shared {
    pub fn of(rows: &[Row]) -> Self {
        let mut shared = Self::default();
        for Row { ours_unbounded: ours, loom_in_ci: loom, .. } in rows {
            if ours.outcome.is_pass() && loom.outcome.is_pass() {
                shared.tests += 1;
                shared.ours += ours.cpu;
                shared.loom += loom.cpu;
            }
        }
        shared
    }

    pub fn ratio(&self) -> Option<f64> {
        (!self.loom.is_zero()).then(|| self.ours.div_duration_f64(self.loom))
    }
}

/// Returns how many tests bagcheck fails unexpectedly.
pub fn run(workspace: &Workspace, args: &Args) -> Result<usize> {
    let mut rows = Vec::new();
    for suite in args.suites() {
        let files = workspace.fetch(suite)?;
        let loom = workspace.build(suite, suite.name, &files, Side::Loom)?;
        let ours = workspace.build(suite, suite.name, &files, Side::Bagcheck)?;
        let names = loom.names(suite)?;
        ensure!(
            names == ours.names(suite)?,
            "the two builds of {} differ in their tests",
            suite.name
        );

        let first = rows.len();
        for test in names.active.into_iter().filter(|test| args.selects(test)) {
            eprintln!("  {test}");
            rows.push(measure(suite, test, &loom, &ours, args)?);
        }
        if rows.len() > first {
            let ignored = names.ignored.iter().filter(|test| args.selects(test)).count();
            report::suite(suite, &rows[first..], ignored);
        }
    }
    ensure!(!rows.is_empty(), "no test matches the filter");
    report::overall(&rows, args);
    Ok(rows.iter().filter(|row| row.fails_unexpectedly()).count())
}

fn measure(
    suite: &'static Suite,
    test: String,
    loom: &Tests,
    ours: &Tests,
    args: &Args,
) -> Result<Row> {
    let has_bound = suite.ci_bound.is_some();
    let both_ways = has_bound && !args.skip_unbounded_loom;
    Ok(Row {
        suite,
        loom_unbounded: both_ways.then(|| loom.run(&test, None, None)).transpose()?,
        loom_in_ci: loom.run(&test, suite.ci_bound, None)?,
        ours_unbounded: ours.run(&test, None, None)?,
        ours_bounded: has_bound.then(|| ours.run(&test, suite.ci_bound, None)).transpose()?,
        test,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::Pass;
    use crate::suite::SUITES;

    const PASSED: Outcome = Outcome::Passed(Pass::Unstated);
    const FAILED: Outcome = Outcome::Failed { trace: None };

    fn run((outcome, seconds): (Outcome, u64)) -> Run {
        Run { outcome, cpu: Duration::from_secs(seconds), output: String::new(), log: "".into() }
    }

    fn row(ours: (Outcome, u64), loom: (Outcome, u64)) -> Row {
        Row {
            suite: &SUITES[0],
            test: "test".into(),
            loom_in_ci: run(loom),
            loom_unbounded: None,
            ours_unbounded: run(ours),
            ours_bounded: None,
        }
    }

    #[test]
    fn the_ratio_is_of_totals_over_the_tests_that_both_pass() {
        let rows = [
            row((PASSED, 1), (PASSED, 7)),
            row((PASSED, 1), (PASSED, 1)),
            row((PASSED, 3), (Outcome::Unfinished, 10)),
            row((FAILED, 1), (PASSED, 9)),
        ];
        assert_eq!(Shared::of(&rows).ratio(), Some(0.25));
        assert_eq!(Shared::of(&rows[2..]).ratio(), None);
    }

    #[test]
    fn a_failure_at_either_bound_counts_unless_it_is_listed() {
        let mut row = row((PASSED, 1), (PASSED, 1));
        assert!(!row.fails_unexpectedly());
        row.ours_bounded = Some(run((FAILED, 1)));
        assert!(row.fails_unexpectedly());
        row.test = row.suite.differences[0].test.into();
        assert!(!row.fails_unexpectedly());
    }
}
