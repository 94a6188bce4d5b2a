//! A stateful search of every interleaving, on the subject's real code.
//!
//! Threads are deterministic, so a state is the shared memory, the contract's monitor, and for each
//! thread a hash of what it has observed. The search never goes on from a state that it has seen.
//!
//! In reading order:
//!
//! | File | Job |
//! |---|---|
//! | `op`, `fibers` | The real code stops before each shared operation, and announces it |
//! | `history` | What a thread has observed, and when it may forget |
//! | `memo` | Remembers what a thread did next, so that the real code rarely runs |
//! | `state`, `perform` | What each operation does |
//! | `sc`, `weak` | The two memory models, and their data races |
//! | `step`, `facts` | Which operations can be taken together as one step |
//! | `fingerprint`, `symmetry` | When two states are the same |
//! | `rehearsal` | Runs the real code along a path, to learn it and to check the memo |
//! | `search`, `stepper` | The search |
//! | `loops`, `progress` | Spin loops, livelocks, and calls that must finish alone |
//! | `walks` | Checks what the reductions take on trust |
//! | `replay`, `shortest`, `graph` | Paths for people |

mod facts;
mod fibers;
mod fingerprint;
mod graph;
mod history;
mod loops;
mod memo;
mod op;
mod perform;
mod progress;
mod rehearsal;
mod replay;
mod sc;
mod search;
mod shortest;
mod state;
mod step;
mod stepper;
mod symmetry;
mod tuning;
mod walks;
mod weak;

use std::sync::mpsc::channel;
use std::time::Instant;

pub use graph::{Arrow, Graph, graph};
pub use op::{Name, Op, Seen, Step};
pub use replay::{Record, Replay, Schedule, Turn, replay};
pub use tuning::{Access, OrderingSite, Reduction, Strength, Tuning, Weakening};

use crate::engines::{Limits, Memory, await_result};
use crate::model::Model;
use crate::verdict::{Error, Report, Stop, Verdict};
use facts::{Fact, Facts};
use memo::Memo;
use state::World;
use step::Move;
use stepper::{Findings, Stepper};

/// Why a step could not be taken.
#[derive(Debug)]
enum Halt {
    /// The run is over.
    Stop(Stop),
    /// The memo does not know what the thread does next.
    Unknown,
    /// Something that the search assumed is false, so it must start again.
    Learnt(Fact),
    /// Testing a loop has used up this rehearsal, so it must start again.
    Spoilt,
}

impl<S: Into<Stop>> From<S> for Halt {
    #[cold]
    fn from(stop: S) -> Self {
        Self::Stop(stop.into())
    }
}

/// A halt, and the moves that led to it.
struct Halted {
    halt: Halt,
    path: Vec<Move>,
}

pub(crate) fn run(model: &Model, memory: Memory, limits: &Limits) -> Result<Report, Error> {
    let (model, own) = (model.clone(), limits.clone());
    supervise(limits, move || explore(&model, memory, &own))
}

/// Runs `work` on a new OS thread, which a failed run may leave in any state, and watches for a
/// subject that has stopped taking steps.
fn supervise<T: Send + 'static>(
    limits: &Limits,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    crate::engines::panics::install_hook();
    let (sender, result) = channel();
    std::thread::spawn(move || sender.send(work()));
    await_result(&result, limits)
}

fn explore(model: &Model, memory: Memory, limits: &Limits) -> Result<Report, Error> {
    let start = Instant::now();
    let mut report =
        Report::new(Verdict::Exhausted, format!("every behaviour under {memory} memory"));
    let (mut facts, mut memo) = (Facts::assumed(&limits.tuning), Memo::default());
    let mut found = Findings::default();
    let stop = loop {
        let world = match World::new(model, memory, limits, facts.clone(), start) {
            Ok(world) => world,
            Err(stop) => {
                report.schedule = Some(Schedule::default());
                break Some(stop);
            }
        };
        let mut stepper = Stepper::new(&world, std::mem::take(&mut memo));
        let halted = walks::audit(&mut stepper, walks::BEFORE)
            .and_then(|()| search::search(&mut stepper))
            .and_then(|()| {
                let count = walks::after(stepper.found.states);
                walks::audit(&mut stepper, count)
            });
        let stop = match halted {
            Ok(()) => None,
            Err(Halted { halt: Halt::Learnt(fact), .. }) => {
                facts.learn(fact);
                found.executions += stepper.found.executions;
                memo = stepper.memo;
                continue;
            }
            Err(Halted { halt: Halt::Stop(Stop::Failed(violation)), path }) => {
                let path = shortest::improve(&mut stepper, path, violation.property);
                let (schedule, violation) = replay::confirm(&world, &path, violation)?;
                report.schedule = Some(schedule);
                Some(violation.into())
            }
            Err(Halted { halt: Halt::Stop(Stop::Error(Error::HiddenState(how))), .. })
                if !stepper.memo.endless_loops.is_empty() =>
            {
                let how = format!("{how} (or else one of its spin loops counts its turns)");
                return Err(Error::HiddenState(how));
            }
            Err(Halted { halt: Halt::Stop(stop), .. }) => Some(stop),
            Err(Halted { halt, .. }) => unreachable!("a stepper deals with {halt:?}"),
        };
        report.sites = stepper.memo.ordering_sites();
        found.absorb(stepper.found);
        break stop;
    };
    let Findings { states, executions, witnesses, outcomes } = found;
    report = Report { states, executions, witnesses, outcomes, ..report };
    stop.map_or(Ok(()), |stop| report.stop(stop))?;
    Ok(report)
}
