//! The search of [`bagcheck_explore`], with the pool contract as its monitor.

use std::sync::Arc;

use bagcheck_explore::{Ending, Error, Findings, Limits, Memory, Outcome, Verdict};
use bagcheck_sync::engine::Value;

pub use bagcheck_explore::{
    Access, Focus, Making, Name, OrderingSite, Reduction, Schedule, Seen, Strength, Tuning, Turn,
    Weakening,
};

use crate::contract::{Event, Monitor, Property, Reply, Rules, Violation};
use crate::model::Model;
use crate::stage::{Chooser, Judge, Stage, Threads};
use crate::verdict::Report;

/// One operation of one thread.
pub type Op = bagcheck_explore::Op<Event>;
/// An operation, and where in the source it is.
pub type Step = bagcheck_explore::Step<Event>;
/// One operation of a replayed run.
pub type Record = bagcheck_explore::Record<Event>;
/// What happened when a schedule was replayed.
pub type Replay = bagcheck_explore::Replay<Event, Property>;
/// One move of a [`Graph`].
pub type Arrow = bagcheck_explore::Arrow<Event, Property>;

/// The moves from each state. The race starts in the first, and one with no moves is a clean end.
#[derive(Clone, Debug)]
pub struct Graph(pub Vec<Vec<Arrow>>);

/// Runs `schedule`, and then on to the end. If `spins` is set, the schedule is said to end with its
/// last thread unable to finish alone, and that is checked instead.
pub fn replay(
    model: &Model,
    memory: Memory,
    limits: &Limits,
    schedule: &Schedule,
    spins: bool,
) -> Result<Replay, Error> {
    bagcheck_explore::replay(&phased(model, memory), memory, limits, schedule, spins)
}

/// The whole graph of `model`, or an error if it is too large to be of use.
pub fn graph(model: &Model, memory: Memory, limits: &Limits) -> Result<Graph, Error> {
    bagcheck_explore::graph(&phased(model, memory), memory, limits).map(|graph| Graph(graph.0))
}

pub(crate) fn run(model: &Model, memory: Memory, limits: &Limits) -> Result<Report, Error> {
    let Findings { ending, states, executions, evidence: witnesses, outcomes, sites, .. } =
        bagcheck_explore::explore(&phased(model, memory), memory, limits)?;
    let pass = Report::new(Verdict::Exhausted, format!("every behaviour under {memory} memory"));
    let mut report = Report { states, executions, witnesses, outcomes, sites, ..pass };
    match ending {
        Ending::Exhausted => {}
        Ending::Incomplete(shortfall) => report.stop(shortfall.into())?,
        Ending::Failed(violation, schedule) => {
            report.schedule = Some(schedule);
            report.stop(violation.into())?;
        }
    }
    Ok(report)
}

fn phased(model: &Model, memory: Memory) -> bagcheck_explore::Model<Monitor> {
    let (rules, main) =
        (Rules { real_time: memory == Memory::Sc, ..model.rules }, model.main.clone());
    bagcheck_explore::Model::phased(rules, move |stage| {
        main(&(Arc::new(Search(stage)) as Arc<dyn Stage>));
    })
}

/// The search, as the harness's stage.
struct Search(bagcheck_explore::Stage<Monitor>);

impl Judge for Search {
    fn report(&self, event: Event) -> Reply {
        self.0.report(event)
    }

    fn fail(&self, violation: Violation) -> ! {
        self.0.fail(violation)
    }

    fn begin_race(&self) {
        self.report(Event::Race);
        self.0.begin_race();
    }

    fn rest(&self) {
        self.0.rest();
    }

    fn outcome(&self, outcome: Outcome) {
        self.0.outcome(outcome);
    }
}

impl Chooser for Search {
    fn pause(&self) {
        self.0.pause();
    }

    /// The search switches threads wherever a call's first operation could tell.
    fn between_calls(&self) {}

    fn pick(&self, options: u8) -> u8 {
        self.0.pick(options)
    }

    fn forget(&self, digest: &dyn Fn() -> Option<Value>) {
        self.0.forget(digest);
    }
}

impl Threads for Search {}
