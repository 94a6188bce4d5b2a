//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use bagcheck_explore::report::{DEFAULT_FOLDER, FOLDER_VARIABLE};
use bagcheck_explore::{Limits, Memory, Reduction};
use clap::{Parser, Subcommand};

use crate::engines::EngineKind;
use crate::profile::Profile;

/// Checks a pool's interleavings. With no command, runs the gate.
#[derive(Parser, Debug)]
#[command(name = "bagcheck", version, args_conflicts_with_subcommands = true, after_help = Args::EXIT_CODES)]
pub struct Args {
    /// What to do.
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The gate's options, if there is no command.
    #[command(flatten)]
    pub check: CheckArgs,
}

impl Args {
    /// For the end of `--help`.
    pub const EXIT_CODES: &str =
        "Exit codes: 0 exhausted, bounded or sampled; 1 failed; 2 bad input; 3 incomplete.";
}

/// What to do.
#[derive(Subcommand, Debug)]
pub enum Command {
    /// Run the gate: every standard and generated scenario, on every engine
    Check(CheckArgs),
    /// Run one scenario, such as "2x borrow requite | close"
    Run(RunArgs),
    /// Run a saved counterexample again
    Replay(ReplayArgs),
    /// Weaken each memory ordering in turn, and name the scenario that then fails
    Audit(AuditArgs),
    /// List the subjects, the words and the named scenarios
    List(ListArgs),
}

/// The gate's options.
#[derive(clap::Args, Debug)]
pub struct CheckArgs {
    /// How much to run
    #[arg(long, value_enum, ignore_case = true, default_value_t = Profile::Default)]
    pub(super) profile: Profile,
    /// Check only this subject
    #[arg(long, value_name = "NAME")]
    pub(super) subject: Option<String>,
    /// Run only this engine's checks
    #[arg(long, value_enum, ignore_case = true)]
    pub(super) engine: Option<EngineKind>,
    /// Run only the checks whose name has this in it
    #[arg(long, value_name = "TEXT")]
    pub(super) filter: Option<String>,
    /// Print a row for each check, and all that was left out. --filter does so too
    #[arg(long)]
    pub(super) table: bool,
    /// Write the run's record to this file. A narrowed run updates only its own checks there
    #[arg(long, value_name = "FILE")]
    pub(super) record: Option<PathBuf>,
    /// Fail if the run shows less than this record did
    #[arg(long, value_name = "FILE")]
    pub(super) baseline: Option<PathBuf>,
    #[command(flatten)]
    pub(super) budget: Budget,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(clap::Args, Debug)]
pub struct RunArgs {
    /// Threads separated by `|`, each a list of words; or the name of a scenario
    #[arg(required = true)]
    pub(super) scenario: Vec<String>,
    /// How many entries the bag starts with, or a pool's limit [default: 1, or the named scenario's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=i64::from(crate::scenario::MAX_INITIAL_ENTRIES)))]
    pub(super) entries: Option<u8>,
    /// What to check [default: the first that `list` names]
    #[arg(long, value_name = "NAME")]
    pub(super) subject: Option<String>,
    /// What to check it with
    #[arg(long, value_enum, ignore_case = true, default_value_t = EngineKind::Explore)]
    pub(super) engine: EngineKind,
    /// explore's memory model [default: sc]
    #[arg(long, value_enum, ignore_case = true)]
    pub(super) memory: Option<Memory>,
    /// loom's preemption bound, or `none` [default: none for two threads, 2 for more]
    #[arg(long, value_name = "N", value_parser = bound)]
    pub(super) bound: Option<Bound>,
    /// How many schedules shuttle or real threads try
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) runs: Option<u32>,
    /// Switch off one of explore's reductions
    #[arg(long, value_enum, ignore_case = true, value_name = "REDUCTION")]
    pub(super) without: Vec<Reduction>,
    #[command(flatten)]
    pub(super) budget: Budget,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(clap::Args, Debug)]
pub struct ReplayArgs {
    /// The saved counterexample
    pub(super) file: PathBuf,
    /// Also write it as a page to step through
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,
    #[command(flatten, next_help_heading = "For a new search, if the schedule no longer fits")]
    pub(super) budget: Budget,
}

#[derive(clap::Args, Debug)]
pub struct AuditArgs {
    /// Audit only this subject
    #[arg(long, value_name = "NAME")]
    pub(super) subject: Option<String>,
    /// Show what goes wrong when the orderings on this line are weakened
    #[arg(long, value_name = "FILE.rs:LINE", value_parser = line_of_source)]
    pub(super) explain: Option<String>,
    #[command(flatten)]
    pub(super) budget: Budget,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(clap::Args, Debug)]
pub struct ListArgs {
    /// Whose words and scenarios to list
    #[arg(long, value_name = "NAME")]
    pub(super) subject: Option<String>,
}

#[derive(clap::Args, Debug)]
pub(super) struct Budget {
    /// Stop as incomplete after this long [default: 600, and 3600 for the deep profile]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    budget: Option<Duration>,
    /// Stop as incomplete when explore's tables reach this size [default: 4096, deep 12288]
    #[arg(long, value_name = "MIB")]
    max_memory: Option<u32>,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    /// Seeds the random schedules
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

#[derive(clap::Args, Debug)]
pub(super) struct Output {
    /// Print one JSON object, and send everything else to standard error
    #[arg(long)]
    pub(super) json: bool,
    /// Write the first counterexample as a page to step through
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,
    /// Where to save counterexamples
    #[arg(long, value_name = "FOLDER", env = FOLDER_VARIABLE, default_value = DEFAULT_FOLDER)]
    pub(super) out: PathBuf,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bound(pub(super) Option<u8>);

fn bound(text: &str) -> Result<Bound, String> {
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Bound(None));
    }
    text.trim()
        .parse()
        .map(|bound| Bound(Some(bound)))
        .map_err(|_| "expected 0 to 255, or `none`".into())
}

fn line_of_source(text: &str) -> Result<String, &'static str> {
    let is_line =
        text.trim().split_once(".rs:").is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    is_line
        .then(|| text.trim().into())
        .ok_or("expected a place as the table gives it, such as slot.rs:120")
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().trim_end_matches('s').parse().ok();
    seconds
        .and_then(|s| Duration::try_from_secs_f64(s).ok())
        .ok_or("expected a number of seconds, such as 2.5".into())
}

impl Budget {
    pub(super) fn limits(&self, profile: Profile) -> Limits {
        let usual = profile.limits();
        Limits {
            time: self.budget.unwrap_or(usual.time),
            memory: self.max_memory.map_or(usual.memory, |mebibytes| u64::from(mebibytes) << 20),
            workers: self.workers.map_or(usual.workers, usize::from),
            seed: self.seed,
            ..usual
        }
    }
}
