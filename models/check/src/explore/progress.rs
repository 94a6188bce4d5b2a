//! Finds calls that cannot finish alone, and threads that spin for ever.
//!
//! Either needs a cycle of states, and every cycle goes back round a spin loop. So these checks run
//! only after such a step, and a subject with no spin loops pays nothing for them. A call that is
//! said not to block, and takes a lock or sleeps, is caught by the monitor.

use bagcheck_sync::engine::ThreadNo;
use foldhash::HashSet;

use super::Halt;
use super::fingerprint::Fingerprint;
use super::state::State;
use super::step::Move;
use super::stepper::Stepper;
use crate::contract::Property;
use crate::subject;

#[derive(Default)]
pub(super) struct Progress {
    checked: HashSet<(Fingerprint, ThreadNo)>,
    /// States from which the threads can come to rest.
    can_rest: HashSet<Fingerprint>,
}

impl Progress {
    /// `thread` has just gone round a loop into `state`, where the stepper's path leads.
    pub(super) fn check(
        &mut self,
        stepper: &mut Stepper,
        state: &State,
        thread: ThreadNo,
    ) -> Result<(), Halt> {
        if self.checked.insert((stepper.exact_fingerprint(state), thread)) {
            let length = stepper.path.len();
            finishes_alone(stepper, state, thread)?;
            stepper.path.truncate(length);
            if !self.comes_to_rest(stepper, state)? {
                stepper.path.truncate(length);
                judge_spinners(stepper, state)?;
            }
            stepper.path.truncate(length);
        }
        Ok(())
    }

    /// Looks for any way to a state of rest that needs no timeout and no stale read. Neither need
    /// ever come.
    fn comes_to_rest(&mut self, stepper: &mut Stepper, start: &State) -> Result<bool, Halt> {
        let mut seen = HashSet::default();
        let mut stack = vec![(start.clone(), stepper.path.len(), None)];
        let mut trail = Vec::new();
        while let Some((state, length, chosen)) = stack.pop() {
            stepper.world.limits.check_time(stepper.world.start)?;
            stepper.path.truncate(length);
            stepper.path.extend::<Option<Move>>(chosen);
            let fingerprint = stepper.fingerprint(&state);
            trail.retain(|&(depth, _)| depth < stepper.path.len());
            trail.push((stepper.path.len(), fingerprint));
            let ready = stepper.movers(&state).ready;
            if ready.is_empty() || self.can_rest.contains(&fingerprint) {
                self.can_rest.extend(trail.into_iter().map(|(_, fingerprint)| fingerprint));
                return Ok(true);
            }
            if seen.insert(fingerprint) {
                let length = stepper.path.len();
                stepper.successors(&state, ready, |stepper, _, next| {
                    let (next, chosen) = (next?, stepper.path[length]);
                    stack.extend((!chosen.is_stale).then_some((next, length, Some(chosen))));
                    Ok(())
                })?;
            }
        }
        Ok(false)
    }
}

fn finishes_alone(stepper: &mut Stepper, start: &State, thread: ThreadNo) -> Result<(), Halt> {
    let (mut state, mut next, mut seen) = (start.clone(), State::default(), HashSet::default());
    // A thread that waits for a lock is excused here. The monitor knows whether it may take one.
    while state.core.monitor.progress(thread) > subject::Progress::Blocking
        && stepper.movers(&state).ready.contains(thread)
    {
        stepper.world.limits.check_time(stepper.world.start)?;
        if !seen.insert(stepper.exact_fingerprint(&state)) {
            let message =
                format!("thread {}'s call spins for as long as the others stand still", thread.0);
            return Err(Property::NoProgress.broken(message).into());
        }
        stepper.advance(&state, &mut next, Move::first(thread))?;
        std::mem::swap(&mut state, &mut next);
    }
    Ok(())
}

/// No schedule from `start` ever comes to rest. That is a livelock, unless the only threads that
/// still run are borrowers, which are then judged as if they slept.
fn judge_spinners(stepper: &mut Stepper, start: &State) -> Result<(), Halt> {
    let (mut state, mut next, mut seen) = (start.clone(), State::default(), HashSet::default());
    while seen.insert(stepper.exact_fingerprint(&state)) {
        stepper.world.limits.check_time(stepper.world.start)?;
        for thread in state.core.active.iter() {
            if stepper.movers(&state).ready.contains(thread) {
                stepper.advance(&state, &mut next, Move::first(thread))?;
                std::mem::swap(&mut state, &mut next);
            }
        }
    }
    match (stepper.movers(&state).ready - state.core.monitor.waiters()).first() {
        Some(thread) => {
            let message =
                format!("livelock: thread {} spins for ever, whatever the others do", thread.0);
            Err(Property::NoProgress.broken(message).into())
        }
        None => stepper.conclude(),
    }
}
