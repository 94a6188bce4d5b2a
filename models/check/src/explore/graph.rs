//! Every state of a small scenario and every move between them, for people to walk by hand.
//!
//! Twin threads are told apart, so that a thread keeps its number along any walk. A call that
//! spins for ever shows as a cycle, and is not marked as a fault.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bagcheck_sync::engine::ThreadNo;
use foldhash::HashMap;

use super::facts::Facts;
use super::memo::Memo;
use super::replay::{Replay, retrace};
use super::state::{State, World};
use super::stepper::Stepper;
use super::{Halt, supervise};
use crate::contract::Violation;
use crate::engines::{Limits, Memory};
use crate::model::Model;
use crate::verdict::{Error, Stop};

const MOST_STATES: usize = 5_000;

/// The moves from each state. The race starts in the first, and one with no moves is a clean end.
#[derive(Clone, Debug)]
pub struct Graph(pub Vec<Vec<Arrow>>);

/// One move.
#[derive(Clone, Debug)]
pub struct Arrow {
    /// Who makes it.
    pub thread: ThreadNo,
    /// The state that it leads to, or `None` if it breaks the contract.
    pub to: Option<usize>,
    /// A run of the real code that ends with this move, and with its violation if it has one.
    pub replay: Replay,
    /// How many of that run's records come before the move.
    pub before: usize,
}

/// The whole graph of `model`, or an error if it is too large to be of use.
pub fn graph(model: &Model, memory: Memory, limits: &Limits) -> Result<Graph, Error> {
    let (model, own) = (model.clone(), limits.clone());
    supervise(limits, move || {
        let (mut facts, start) = (Facts::assumed(&own.tuning), Instant::now());
        loop {
            let world = World::new(&model, memory, &own, facts.clone(), start).map_err(no_graph)?;
            match walk(&mut Stepper::new(&world, Memo::default())) {
                Ok(graph) => return Ok(graph),
                Err(Halt::Learnt(fact)) => facts.learn(fact),
                Err(halt) => return Err(no_graph(halt.into_stop())),
            }
        }
    })
}

fn no_graph(stop: Stop) -> Error {
    match stop {
        Stop::Error(error) => error,
        Stop::Incomplete(why) => Error::Unsupported(why),
        Stop::Failed(fault) => Error::Unsupported(format!("the set-up fails with {fault}")),
    }
}

fn walk(stepper: &mut Stepper) -> Result<Graph, Halt> {
    let (world, root) = (stepper.world, stepper.learn()?);
    let mut numbers = HashMap::from_iter([(stepper.exact_fingerprint(&root), 0)]);
    let mut queue = VecDeque::from([(root, Vec::new(), run(stepper, None).records.len())]);
    let mut graph = Vec::new();
    while let Some((state, path, before)) = queue.pop_front() {
        world.limits.progress.fetch_add(1, Relaxed);
        world.limits.check_time(world.start)?;
        if numbers.len() > MOST_STATES {
            return Err(Stop::Incomplete(format!("it has over {MOST_STATES} states")).into());
        }
        stepper.path = path;
        let (movers, mut arrows) = (stepper.movers(&state), Vec::new());
        stepper.successors(&state, movers.able, |stepper, thread, next| {
            let (replay, to) = match next.and_then(|next| judge(stepper, next)) {
                Ok(next) => {
                    let (replay, new) = (run(stepper, None), numbers.len());
                    let to = *numbers.entry(stepper.exact_fingerprint(&next)).or_insert(new);
                    if to == new {
                        queue.push_back((next, stepper.path.clone(), replay.records.len()));
                    }
                    (replay, Some(to))
                }
                Err(Halt::Stop(Stop::Failed(violation))) => (run(stepper, Some(violation)), None),
                Err(halt) => return Err(halt),
            };
            arrows.push(Arrow { thread, to, replay, before });
            Ok(())
        })?;
        graph.push(arrows);
    }
    Ok(Graph(graph))
}

/// Passes `state` on, unless it is at rest and the contract is then broken.
fn judge(stepper: &mut Stepper, state: State) -> Result<State, Halt> {
    if stepper.movers(&state).ready.is_empty() {
        stepper.conclude()?;
    }
    Ok(state)
}

/// Records the stepper's path, and goes on as far as `violation` if there is one.
fn run(stepper: &Stepper, violation: Option<Violation>) -> Replay {
    let (mut rehearsal, raced) = retrace(stepper.world, &stepper.path);
    if raced.is_ok() && violation.is_some() {
        let _known = rehearsal.finish();
    }
    let records = rehearsal.real.recorder.take().unwrap_or_default().records;
    Replay { records, fits: true, violation }
}
