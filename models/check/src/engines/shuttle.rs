//! Runs a model on shuttle's own schedulers, with timeouts and cancellations chosen at random.

use bagcheck_explore::{Error, Limits, Verdict};
use bagcheck_sync::engine::{self, Shuttle};
use shuttle::scheduler::{DfsScheduler, PctScheduler, RandomScheduler};

use super::cooperative::{execute, supervise};
use crate::contract::Rules;
use crate::model::Model;
use crate::verdict::Report;

/// How shuttle picks its schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    /// Uniformly random.
    Random {
        /// How many schedules.
        runs: u32,
    },
    /// Half uniformly random, and half by PCT at depth 3. All are random if only one thread races.
    RandomAndPct {
        /// How many schedules in all.
        runs: u32,
    },
    /// Every schedule, with no reduction. Choices are still random, so this is for benchmarks.
    DepthFirst,
}

const PCT_DEPTH: usize = 3;
const SEED_VARIABLE: &str = "SHUTTLE_RANDOM_SEED";

pub(super) fn run(model: &Model, scheduler: Scheduler, limits: &Limits) -> Result<Report, Error> {
    let seed = limits.seed;
    if std::env::var(SEED_VARIABLE).is_ok_and(|theirs| theirs.parse() != Ok(seed)) {
        return Err(Error::Unsupported(format!(
            "shuttle would use {SEED_VARIABLE} in place of this run's seed, {seed}. \
             Unset it, or give bagcheck the same seed"
        )));
    }
    let scheduler = match scheduler {
        // PCT panics if it never has two threads to choose from.
        Scheduler::RandomAndPct { runs } if model.threads < 2 => Scheduler::Random { runs },
        other => other,
    };
    let scope = match scheduler {
        Scheduler::Random { runs } => format!("{runs} random schedules, seed {seed}"),
        Scheduler::RandomAndPct { runs } => format!("{runs} random and PCT schedules, seed {seed}"),
        Scheduler::DepthFirst => "every schedule, with random choices".into(),
    };
    let (own, rules) = (model.clone(), Rules { real_time: true, ..model.rules });
    supervise(rules, Report::new(Verdict::Sampled, scope), limits, move || {
        engine::install(&Shuttle);
        match scheduler {
            Scheduler::DepthFirst => check(DfsScheduler::new(None, false), own),
            Scheduler::Random { runs } => {
                check(RandomScheduler::new_from_seed(seed, runs as usize), own)
            }
            Scheduler::RandomAndPct { runs } => {
                let (pct, random) = (runs as usize / 2, (runs as usize).div_ceil(2));
                check(RandomScheduler::new_from_seed(seed, random), own.clone());
                check(PctScheduler::new_from_seed(seed, PCT_DEPTH, pct), own);
            }
        }
    })
}

fn check(scheduler: impl shuttle::scheduler::Scheduler + 'static, model: Model) {
    let mut config = shuttle::Config::new();
    config.stack_size = 256 * 1024;
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.max_steps = shuttle::MaxSteps::FailAfter(100_000);
    config.silence_warnings = true;
    shuttle::Runner::new(scheduler, config).run(move || execute::<Shuttle>(&model, true));
}

/// shuttle installs a panic hook of its own at its first run.
pub(super) fn install_its_hook() {
    let mut config = shuttle::Config::new();
    config.failure_persistence = shuttle::FailurePersistence::None;
    shuttle::Runner::new(DfsScheduler::new(Some(1), false), config).run(|| ());
}
