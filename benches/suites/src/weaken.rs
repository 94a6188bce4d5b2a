//! The differential check: with one ordering relaxed, bagcheck must fail wherever loom rightly does.
//!
//! loom runs at the project's CI bound, and bagcheck with none.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::args::Args;
use crate::orderings::{self, Site};
use crate::outcome::Outcome;
use crate::report::paragraph;
use crate::runner::{Run, Tests};
use crate::side::Side;
use crate::suite::Suite;
use crate::workspace::{Files, Workspace};

/// One side's build of a suite, and what its tests do with nothing weakened.
struct Subject {
    tests: Tests,
    bound: Option<u8>,
    /// The tests that do not fail as they are, quickest first.
    usable: Vec<String>,
    /// The tests that do, whose failure would say nothing of a weakening.
    broken: Vec<String>,
}

/// What one side made of one weakening.
enum Finding {
    Fails {
        test: String,
        run: Run,
    },
    Passes,
    /// No test fails, but not all of them gave an answer.
    Undecided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failing {
    Both,
    OnlyOurs,
    Neither,
    OnlyLoom,
}

struct Trial {
    site: Site,
    loom: Finding,
    ours: Finding,
}

/// Returns how many weakenings only loom finds, and how many tests bagcheck fails unweakened.
pub fn run(workspace: &Workspace, args: &Args, count: usize) -> Result<usize> {
    let (mut copies, mut sites) = (BTreeMap::new(), Vec::new());
    for suite in args.suites().filter(|suite| !suite.weakenable.is_empty()) {
        let mut files = workspace.fetch(suite)?;
        sites.extend(orderings::instrument(suite, &mut files)?);
        copies.insert(suite.name, files);
    }
    let total = sites.iter().flatten().count();
    ensure!(total > 0, "none of these suites has orderings to weaken");
    let mut sample = orderings::sample(sites, count, args.seed);

    let (mut trials, mut broken) = (Vec::new(), 0);
    for suite in args.suites() {
        let sites: Vec<_> = sample.extract_if(.., |site| site.suite.name == suite.name).collect();
        if sites.is_empty() {
            continue;
        }
        let is_wanted =
            |test: &str| args.selects(test) && sites.iter().any(|it| it.source.is_tested_by(test));
        let prepare =
            |side| Subject::prepare(workspace, suite, &copies[suite.name], side, is_wanted);
        let (loom, ours) = (prepare(Side::Loom)?, prepare(Side::Bagcheck)?);
        broken += ours.broken.len();
        println!("\n{:58} {:10} {}", "relaxed", Side::Loom, Side::Bagcheck);
        for site in sites {
            let trial = Trial { loom: loom.try_site(&site)?, ours: ours.try_site(&site)?, site };
            println!(
                "{:58} {:10} {}",
                trial.site.to_string(),
                trial.loom.word(),
                trial.ours.word()
            );
            trials.push(trial);
        }
    }
    println!(
        "\n{} of {total} orderings relaxed (seed {}; {:?} of CPU a test)",
        trials.len(),
        args.seed,
        args.limit
    );
    tabulate(&trials);
    trials.iter().for_each(Trial::show_if_suspect);
    Ok(broken + trials.iter().filter(|trial| trial.failing() == Failing::OnlyLoom).count())
}

impl Subject {
    fn prepare(
        workspace: &Workspace,
        suite: &Suite,
        files: &Files,
        side: Side,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let tests = workspace.build(suite, &format!("{}-weakened", suite.name), files, side)?;
        let bound = suite.ci_bound.filter(|_| side == Side::Loom);
        let (mut timed, mut broken) = (Vec::new(), Vec::new());
        for test in tests.names(suite)?.active.into_iter().filter(|test| is_wanted(test)) {
            let run = tests.run(&test, bound, None)?;
            if run.outcome.is_failure() {
                paragraph("", &format!("{test} fails on {side} unweakened, and is left out."));
                println!("  log: {}", run.log.display());
                broken.push(test);
            } else {
                timed.push((run.cpu, test));
            }
        }
        timed.sort();
        Ok(Self { tests, bound, usable: timed.into_iter().map(|(_, test)| test).collect(), broken })
    }

    /// Runs the site's tests until one fails.
    fn try_site(&self, site: &Site) -> Result<Finding> {
        let is_relevant = |test: &&String| site.source.is_tested_by(test);
        let relevant: Vec<_> = self.usable.iter().filter(is_relevant).collect();
        let mut all_pass = !relevant.is_empty() && !self.broken.iter().any(|it| is_relevant(&it));
        for test in relevant {
            let run = self.tests.run(test, self.bound, Some(&site.switch()))?;
            if run.outcome.is_failure() {
                return Ok(Finding::Fails { test: test.clone(), run });
            }
            all_pass &= run.outcome.is_pass();
        }
        Ok(if all_pass { Finding::Passes } else { Finding::Undecided })
    }
}

impl Finding {
    fn word(&self) -> &'static str {
        match self {
            Self::Fails { .. } => "fails",
            Self::Passes => "passes",
            Self::Undecided => "undecided",
        }
    }
}

impl Trial {
    fn failing(&self) -> Failing {
        match (&self.loom, &self.ours) {
            (Finding::Fails { .. }, Finding::Fails { .. }) => Failing::Both,
            (Finding::Fails { .. }, _) => Failing::OnlyLoom,
            (_, Finding::Fails { .. }) => Failing::OnlyOurs,
            _ => Failing::Neither,
        }
    }

    /// Shows in full a failure that only loom finds, or that bagcheck gives no trace for.
    fn show_if_suspect(&self) {
        let (why, test, run) = match (&self.loom, &self.ours) {
            (_, Finding::Fails { run, .. }) if run.outcome != (Outcome::Failed { trace: None }) => {
                return;
            }
            (_, Finding::Fails { test, run }) => ("bagcheck fails with no trace.", test, run),
            (Finding::Fails { test, run }, _) => (
                "Only loom fails. That is a fault in bagcheck, unless bagcheck ran out of time or \
                 this is a false alarm of loom's, as when it takes a SeqCst access for AcqRel.",
                test,
                run,
            ),
            _ => return,
        };
        println!("\n{}, in {test}", self.site);
        paragraph("", why);
        println!("{}", run.output);
    }
}

fn tabulate(trials: &[Trial]) {
    println!("{:14}orderings  undecided on loom  undecided on bagcheck", "");
    for (failing, label) in [
        (Failing::Both, "both fail"),
        (Failing::OnlyOurs, "only bagcheck"),
        (Failing::Neither, "neither"),
        (Failing::OnlyLoom, "ONLY LOOM"),
    ] {
        let these = trials.iter().filter(|trial| trial.failing() == failing);
        let loom = these.clone().filter(|trial| matches!(trial.loom, Finding::Undecided)).count();
        let ours = these.clone().filter(|trial| matches!(trial.ours, Finding::Undecided)).count();
        println!("{label:14}{:9}{loom:19}{ours:23}", these.count());
    }
    println!("Undecided: no test failed, but some did not finish or could not be used.");
}
