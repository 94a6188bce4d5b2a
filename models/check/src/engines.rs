//! The four ways to run a model.

mod cooperative;
mod loom;
mod native;
pub(crate) mod panics;
mod shuttle;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::shuttle::Scheduler;
use crate::explore::{self, Tuning};
use crate::model::Model;
use crate::verdict::{Error, Report, Stop};

/// A memory model of `explore`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Memory {
    /// Sequential consistency: each read sees the latest write.
    #[default]
    Sc,
    /// The C++20 model that Rust uses, less load buffering and the rest that `docs/ENGINES.md` lists.
    Weak,
}

/// An engine, and how far it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// bagcheck's own stateful search.
    Explore(Memory),
    /// loom, in both its passes and for each choice of timeouts and cancellations.
    Loom {
        /// loom's preemption bound, if any.
        bound: Option<u8>,
    },
    /// shuttle.
    Shuttle(Scheduler),
    /// Real threads.
    Native {
        /// How many times to run.
        runs: u32,
    },
}

/// The name of an [`Engine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum EngineKind {
    Explore,
    Loom,
    Shuttle,
    Native,
}

/// What a run may spend, and how it reports its progress.
#[derive(Clone, Debug)]
pub struct Limits {
    /// After this long the verdict is `incomplete`.
    pub time: Duration,
    /// When that time began, if several runs share it. Otherwise each counts from its own start.
    pub since: Option<Instant>,
    /// It is also `incomplete` when `explore`'s tables reach this many bytes.
    pub memory: u64,
    /// How many OS threads `explore` may use.
    pub workers: usize,
    /// Seeds random schedules and walks.
    pub seed: u64,
    /// Counts states or executions while the run goes on.
    pub progress: Arc<AtomicU64>,
    /// How `explore` searches.
    pub tuning: Tuning,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(600),
            since: None,
            memory: 4 << 30,
            workers: std::thread::available_parallelism().map_or(1, usize::from),
            seed: 1,
            progress: Arc::default(),
            tuning: Tuning::default(),
        }
    }
}

impl Limits {
    pub(crate) fn check_time(&self, start: Instant) -> Result<(), Stop> {
        if self.since.unwrap_or(start).elapsed() < self.time {
            return Ok(());
        }
        Err(Stop::Incomplete(format!("the budget of {:?} ran out", self.time)))
    }
}

/// Silence is counted in waits of this length and not by the clock, so that a process which was
/// suspended does not find its model stuck when it resumes.
const TICK: Duration = Duration::from_millis(1000 / TICKS_PER_SECOND as u64);
const TICKS_PER_SECOND: u32 = 4;

/// A model that takes no step for this many seconds is stuck where no engine can see.
const UNRESPONSIVE: u32 = 20;

/// Waits for the result of a run on another OS thread, for as long as that run takes steps.
pub(crate) fn await_result<T>(
    result: &Receiver<Result<T, Error>>,
    limits: &Limits,
) -> Result<T, Error> {
    let mut quiet_ticks = 0;
    while quiet_ticks < UNRESPONSIVE * TICKS_PER_SECOND {
        let before = limits.progress.load(Relaxed);
        match result.recv_timeout(TICK) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) if limits.progress.load(Relaxed) > before => {
                quiet_ticks = 0
            }
            Err(RecvTimeoutError::Timeout) => quiet_ticks += 1,
            Err(RecvTimeoutError::Disconnected) => panic!("an engine has crashed"),
        }
    }
    Err(Error::Unresponsive(UNRESPONSIVE.into()))
}

impl Engine {
    /// The usual depth of this engine for a scenario of this many threads.
    pub fn usual(kind: EngineKind, memory: Memory, threads: usize) -> Self {
        match kind {
            EngineKind::Explore => Self::Explore(memory),
            EngineKind::Loom => Self::Loom { bound: (threads > 2).then_some(2) },
            EngineKind::Shuttle => Self::Shuttle(Scheduler::RandomAndPct { runs: 2000 }),
            EngineKind::Native => Self::Native { runs: 200 },
        }
    }

    /// Which engine it is.
    pub fn kind(self) -> EngineKind {
        match self {
            Self::Explore(_) => EngineKind::Explore,
            Self::Loom { .. } => EngineKind::Loom,
            Self::Shuttle(_) => EngineKind::Shuttle,
            Self::Native { .. } => EngineKind::Native,
        }
    }

    /// Runs a model, on OS threads of its own so that a failure disturbs nothing else.
    pub fn run(self, model: &Model, limits: &Limits) -> Result<Report, Error> {
        panics::install_hook();
        let start = Instant::now();
        let mut report = match self {
            Self::Explore(memory) => explore::run(model, memory, limits),
            Self::Loom { bound } => self::loom::run(model, bound, limits),
            Self::Shuttle(scheduler) => self::shuttle::run(model, scheduler, limits),
            Self::Native { runs } => native::run(model, runs, limits),
        }?;
        if report.verdict.is_green() && report.executions == 0 {
            report.stop(Stop::Incomplete("nothing was run".into()))?;
        }
        report.seconds = start.elapsed().as_secs_f64();
        Ok(report)
    }
}

/// Its name, and for `explore` the memory model.
impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Explore(memory) => write!(f, "explore-{memory}"),
            other => other.kind().fmt(f),
        }
    }
}
