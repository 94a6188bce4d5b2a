//! Runs threads under one of shuttle's random schedules, on a clock that only the test moves.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use bagcheck_sync::engine::cooperative::{ObjectNo, Observer, Run};
use bagcheck_sync::engine::{self, Shuttle, ThreadNo};
use shuttle::scheduler::RandomScheduler;

/// The unit of time, and the housekeeper's period.
pub const TICK: Duration = Duration::from_hours(1);

/// A limit that has passed after this many ticks, whatever back-offs add to the clock.
pub fn just_under(ticks: u32) -> Duration {
    (TICK * ticks).saturating_sub(TICK / 2)
}

pub fn advance(by: Duration) {
    Run::advance(by);
}

/// Returns once no other thread can run.
pub fn rest() {
    assert!(!Run::rest::<Shuttle>(), "a thread waits for a lock for ever");
}

struct Judge(Sender<Result<(), String>>);

impl Judge {
    /// shuttle may abort the process if it unwinds, so a failed case's thread stays where it is.
    fn fail(&self, message: &str) -> ! {
        let _ = self.0.send(Err(message.to_owned()));
        loop {
            std::thread::park();
        }
    }
}

impl Observer for Judge {
    fn step(&self) {}
    fn slept(&self, _: ThreadNo) {}
    fn rang(&self, _: ThreadNo, _: ThreadNo) {}
    fn expired(&self, _: ThreadNo) {}

    fn created(&self) -> ObjectNo {
        0
    }

    fn is_constant(&self, _: ObjectNo, _: bool) -> bool {
        false
    }

    fn choose(&self, _: ThreadNo, _: u8) -> u8 {
        0
    }

    fn stuck(&self, _: bool) -> ! {
        self.fail("a thread has panicked, or can never finish")
    }
}

pub fn run(seed: u64, case: impl FnOnce() + Send + 'static) -> Result<(), String> {
    let (verdicts, verdict) = channel();
    std::thread::spawn(move || {
        engine::install(&Shuttle);
        let mut config = shuttle::Config::new();
        config.stack_size = 256 * 1024;
        config.failure_persistence = shuttle::FailurePersistence::None;
        let (case, own) = (Mutex::new(Some(case)), verdicts.clone());
        shuttle::Runner::new(RandomScheduler::new_from_seed(seed, 1), config).run(move || {
            let (judge, case) = (Rc::new(Judge(own.clone())), case.lock().unwrap().take().unwrap());
            Run::execute::<Shuttle>(judge.clone(), || {
                if let Err(panic) = catch_unwind(AssertUnwindSafe(case)) {
                    let text = panic.downcast_ref::<&str>().copied().unwrap_or_default();
                    judge.fail(panic.downcast_ref::<String>().map_or(text, String::as_str));
                }
            });
        });
        verdicts.send(Ok(()))
    });
    verdict.recv().unwrap_or(Err("the schedule never ended".to_owned()))
}
