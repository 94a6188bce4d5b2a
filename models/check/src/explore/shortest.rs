//! Finds the counterexample with the fewest switches between threads, and then the fewest steps.
//!
//! This is Dijkstra's search, where the depth-first one only had to be quick. If the scenario is
//! too large for it, or the fault needs a check that it does not make, the first path is kept.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::ThreadNo;
use foldhash::HashSet;

use super::Halt;
use super::progress::Progress;
use super::state::State;
use super::step::Move;
use super::stepper::Stepper;
use crate::contract::Property;
use crate::verdict::Stop;

const MOST_STATES: usize = 150_000;

/// Switches, then steps, then choices that are not the plain one.
type Cost = (u32, u32, u32);

struct Reached {
    parent: usize,
    chosen: Move,
    /// `None` if the move breaks the property, or once the state has been expanded.
    state: Option<State>,
}

pub(super) fn improve(stepper: &mut Stepper, path: Vec<Move>, property: Property) -> Vec<Move> {
    if !stepper.world.limits.tuning.shorten {
        return path;
    }
    let executions = stepper.found.executions;
    let better = search(stepper, property).ok().flatten();
    stepper.found.executions = executions;
    better.unwrap_or(path)
}

fn search(stepper: &mut Stepper, property: Property) -> Result<Option<Vec<Move>>, Halt> {
    let breaks = |result: Result<(), Halt>| match result {
        Err(Halt::Stop(Stop::Failed(violation))) => Ok(violation.property == property),
        other => other.map(|()| false),
    };
    stepper.path.clear();
    let root =
        Reached { parent: 0, chosen: Move::first(ThreadNo::MAIN), state: Some(stepper.learn()?) };
    let (mut reached, mut seen, mut progress) =
        (vec![root], HashSet::default(), Progress::default());
    let mut queue = BinaryHeap::from([Reverse((Cost::default(), 0))]);
    while let Some(Reverse(((switches, steps, oddities), at))) =
        queue.pop().filter(|_| seen.len() < MOST_STATES)
    {
        stepper.world.limits.progress.fetch_add(1, Relaxed);
        let ancestors = std::iter::successors(Some(at), |&at| Some(reached[at].parent));
        stepper.path = ancestors.take_while(|&at| at != 0).map(|at| reached[at].chosen).collect();
        stepper.path.reverse();
        let last = reached[at].chosen.thread;
        let Some(state) = reached[at].state.take() else { return Ok(Some(stepper.path.clone())) };
        let (movers, length) = (stepper.movers(&state), stepper.path.len());
        if (movers.ready.is_empty() && breaks(stepper.conclude())?)
            || (property == Property::NoProgress
                && at != 0
                && breaks(progress.check(stepper, &state, last))?)
        {
            return Ok(Some(stepper.path.clone()));
        }
        stepper.path.truncate(length);
        if !seen.insert((stepper.exact_fingerprint(&state), last)) {
            continue;
        }
        stepper.successors(&state, movers.able, |stepper, thread, next| {
            let state = match next {
                Ok(state) => Some(state),
                Err(halt) => {
                    if !breaks(Err(halt))? {
                        return Ok(());
                    }
                    None
                }
            };
            let chosen = stepper.path[length];
            let odd = chosen.choices.iter().filter(|&&choice| choice != 0).count() as u32;
            queue.push(Reverse((
                (switches + u32::from(thread != last), steps + 1, oddities + odd),
                reached.len(),
            )));
            reached.push(Reached { parent: at, chosen, state });
            Ok(())
        })?;
    }
    Ok(None)
}
