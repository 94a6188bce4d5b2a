//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::suite::{SUITES, Suite};

/// Runs real crates' loom tests on stock loom and on bagcheck-loom.
///
/// Exits with 1 if bagcheck fails a test unexpectedly or misses a failure that loom finds, and
/// with 2 if the measurement could not be made.
#[derive(Parser)]
pub struct Args {
    /// Run only this suite. May be repeated
    #[arg(long, value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.name)))]
    suite: Vec<String>,

    /// Run only the tests with this in their names
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// The CPU time that each test may use, with its child processes
    #[arg(long = "seconds", value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub limit: Duration,

    /// Do not run loom with no bound on the suites whose CI sets one
    #[arg(long)]
    pub skip_unbounded_loom: bool,

    /// Build both sides with the dev profile, not the release profile
    #[arg(long)]
    pub debug: bool,

    /// With --debug, add `[profile.dev.package.PACKAGE] opt-level = 3` [default: *]
    #[arg(long, value_name = "PACKAGE", num_args = 0..=1, default_missing_value = "*", requires = "debug")]
    pub optimise: Vec<String>,

    /// Relax this many orderings, one at a time, and compare which side fails
    #[arg(long, value_name = "N", conflicts_with = "skip_unbounded_loom")]
    pub weaken: Option<NonZeroUsize>,

    /// Chooses the orderings to relax
    #[arg(long, default_value_t = 0, requires = "weaken")]
    pub seed: u64,

    /// Time clean builds of an empty crate that depends on each side
    #[arg(long, conflicts_with_all = ["suite", "filter", "limit", "skip_unbounded_loom", "debug", "weaken"])]
    pub build_time: bool,

    /// Take bagcheck from this checkout [default: the one that this was built in]
    #[arg(long, value_name = "FOLDER")]
    pub path: Option<PathBuf>,

    /// Take bagcheck from this repository
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    pub git: Option<String>,

    /// Keep copies, builds, logs and traces here [default: target/suites]
    #[arg(long, value_name = "FOLDER")]
    pub work: Option<PathBuf>,
}

impl Args {
    pub fn suites(&self) -> impl Iterator<Item = &'static Suite> {
        let is_named = |suite: &Suite| self.suite.iter().any(|name| name == suite.name);
        SUITES.iter().filter(move |suite| self.suite.is_empty() || is_named(suite))
    }

    pub fn selects(&self, test: &str) -> bool {
        self.filter.as_ref().is_none_or(|text| test.contains(text))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.001 to 1000000")
}
