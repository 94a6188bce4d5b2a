//! A whole search: attempts, each assuming less than the last, until one ends with its assumptions whole.

use crate::choice::Decision;
use crate::desk::Recorder;
use crate::facts::{Fact, Facts};
use crate::halt::Halt;
use crate::histories;
use crate::limits::{DEEPEST, Reduction, Shortfall};
use crate::monitor::Monitor;
use crate::op::Step;
use crate::search::Extent;
use crate::sharing::Sharing;
use crate::step::Halting;
use crate::stepper::{Halted, Knowledge, Stepper, Tally};
use crate::verdict::{Error, Failure, Stop, Violation};
use crate::world::{Task, World};
use crate::{crew, endless, mirror, shortest, walks};

/// How a search ended.
pub(crate) enum Conclusion<M: Monitor> {
    Clean,
    /// With the way into the loop that it stopped at, if it did. See `endless`.
    Incomplete(Shortfall, Vec<Decision>),
    /// With the record of the real code going there from its start.
    Failed(Violation<M::Property>, Recorder<M::Event>),
}

pub(crate) struct Searched<M: Monitor> {
    pub(crate) conclusion: Conclusion<M>,
    pub(crate) found: Tally<M>,
    pub(crate) facts: Facts,
    /// One for each ordering that was used.
    pub(crate) ordered_steps: Vec<Step<M::Event>>,
}

/// `symmetry`, `reorder` and `stragglers` are exact only for memory that the engine can see, and a faulty
/// program may race on other memory. So under contents the search first has a *glance* with none of them:
/// random walks, and a few steps. That is the whole search of a small model.
pub(crate) fn search<M: Monitor>(
    task: Task<M>,
    known: &mut Knowledge<M>,
) -> Result<Searched<M>, Error> {
    let (tuning, mut facts) = (&task.limits.tuning, Facts::assumed(&task.limits.tuning));
    if known.contents.is_some() && tuning.uses(Reduction::Glance) {
        let mut limits = task.limits.clone();
        limits.tuning.without.extend([
            Reduction::Symmetry,
            Reduction::Reorder,
            Reduction::Stragglers,
        ]);
        let glanced =
            search_knowing(Task { limits: &limits, ..task }, known, facts, Extent::Glance)?;
        if !matches!(glanced.conclusion, Conclusion::Incomplete(why, _) if why != Shortfall::Stall)
        {
            return Ok(glanced);
        }
        facts = glanced.facts;
    }
    search_knowing(task, known, facts, Extent::Whole)
}

fn search_knowing<M: Monitor>(
    task: Task<M>,
    known: &mut Knowledge<M>,
    mut facts: Facts,
    extent: Extent,
) -> Result<Searched<M>, Error> {
    let tuning = &task.limits.tuning;
    let learns_sharing = (task.model.closure.is_some() || known.contents.is_some())
        && tuning.uses(Reduction::Sharing);
    let learning = |twins| match learns_sharing {
        true => Sharing::learning(twins, tuning.uses(Reduction::Ownership)),
        false => Sharing::default(),
    };
    if !known.sharing.is_for(facts.twins) {
        known.sharing = learning(facts.twins);
    }
    known.has_looked_for_twins = !tuning.uses(Reduction::Symmetry);
    let (mut executions, mut wasted) = (0, 0);
    loop {
        let world = match known.contents {
            Some(_) => Ok(World::new(task, facts.clone())),
            None => histories::world(task, facts.clone()),
        };
        let world = match world {
            Ok(world) => world,
            Err(Halt::Learnt(fact)) => {
                facts.learn(fact);
                continue;
            }
            Err(halt) => {
                let (found, ordered_steps) = Default::default();
                let conclusion = match halt.into_stop() {
                    Stop::Failed(violation) => Conclusion::Failed(violation, Recorder::new()),
                    Stop::Incomplete(why) => Conclusion::Incomplete(why, Vec::new()),
                    Stop::Error(error) => return Err(error),
                };
                return Ok(Searched { conclusion, found, facts, ordered_steps });
            }
        };
        known.sharing.start_again();
        let mut stepper = Stepper::new(&world, std::mem::take(known));
        let concluded = attempt(&mut stepper, extent, wasted);
        let Stepper { known: learnt, mut found, .. } = stepper;
        (*known, executions, wasted) =
            (learnt, executions + found.executions, wasted + found.states);
        match concluded {
            Ok(conclusion) => {
                let (conclusion, ordered_steps) = (conclusion?, known.memo.ordered_steps());
                found.executions = executions;
                return Ok(Searched { conclusion, found, facts, ordered_steps });
            }
            Err(fact) => {
                // These change the set-up, or what threads call each other in their histories.
                if matches!(fact, Fact::OwnThreads | Fact::Periodic(_)) {
                    known.memo = Default::default();
                }
                let twins = facts.twins;
                facts.learn(fact);
                if facts.twins != twins {
                    known.sharing = learning(facts.twins);
                }
            }
        }
    }
}

/// `wasted` is how many states the earlier attempts visited.
fn attempt<M: Monitor>(
    stepper: &mut Stepper<M>,
    extent: Extent,
    wasted: u64,
) -> Result<Result<Conclusion<M>, Error>, Fact> {
    let searched = if stepper.known.contents.is_some() {
        let surveyed =
            meet_twins(stepper).and_then(|()| walks::survey(stepper, walks::BEFORE + wasted / 200));
        surveyed.map_err(|halt| stepper.halted(halt)).and_then(|()| match extent {
            Extent::Glance => crew::search(stepper, extent),
            _ => search_fairly(stepper),
        })
    } else {
        walks::audit(stepper, walks::BEFORE).and_then(|()| search_fairly(stepper)).and_then(|()| {
            let count = walks::after(stepper.found.states);
            walks::audit(stepper, count)
        })
    };
    let is_decided = searched.as_ref().is_err_and(|halted| {
        halted.halt.violation().is_some() || matches!(halted.halt, Halt::Learnt(_))
    });
    let searched = stepper.stray.take().filter(|_| !is_decided).map_or(searched, Err);
    let stop = match searched {
        Err(Halted { halt: Halt::Learnt(fact), .. }) => return Err(fact),
        _ if stepper.known.sharing.is_contradicted() => return Err(Fact::Shared),
        // Whatever met the stall has passed over it.
        Ok(()) if stepper.known.contents.as_ref().is_some_and(|it| it.image.has_stalled()) => {
            Stop::Incomplete(Shortfall::Stall)
        }
        Ok(()) => return Ok(Ok(Conclusion::Clean)),
        Err(Halted { halt, path }) => {
            stepper.path = path;
            halt.into_stop()
        }
    };
    Ok(match stop {
        Stop::Failed(violation) => {
            shortest::improve(stepper, violation.property)?;
            let confirmed = confirm(stepper, violation);
            if stepper.known.sharing.is_contradicted() {
                return Err(Fact::Shared);
            }
            confirmed
        }
        Stop::Incomplete(why) => {
            let (why, decisions) = endless::retrace(stepper, why);
            Ok(Conclusion::Incomplete(why, decisions))
        }
        Stop::Error(Error::HiddenState(how)) if !stepper.known.memo.endless_loops.is_empty() => {
            Err(Error::HiddenState(format!(
                "{how} (or else one of its spin loops counts its turns)"
            )))
        }
        Stop::Error(error) => Err(error),
    })
}

/// Looks for twins, the first time, and has snapshots keep their parts.
fn meet_twins<M: Monitor>(stepper: &mut Stepper<M>) -> Halting<(), M> {
    if !stepper.known.has_looked_for_twins {
        let twins = match mirror::find_twins(stepper) {
            Err(halt @ Halt::Learnt(_)) => return Err(halt),
            // The search will come to whatever went wrong.
            found => found.unwrap_or_default(),
        };
        stepper.known.has_looked_for_twins = true;
        stepper.world.facts.require(Fact::Twins(twins))?;
    }
    stepper.path.clear();
    let facts = &stepper.world.facts;
    stepper.known.contents.iter_mut().for_each(|contents| contents.set_lens(facts.lens()));
    Ok(())
}

/// A depth-first search that meets a path with no end, as in a loop that counts its turns, can pass
/// nothing. But there may be a failure beside that path, so ever deeper searches look for one.
fn search_fairly<M: Monitor>(stepper: &mut Stepper<M>) -> Result<(), Halted<M>> {
    let endless = match crew::search(stepper, Extent::Whole) {
        Err(halted) if halted.halt.is_endless() => halted,
        ended => return ended,
    };
    // Under histories, the cost of a path grows with the square of its length.
    let deepest = if stepper.known.contents.is_some() { DEEPEST } else { DEEPEST / 20 };
    for steps in std::iter::successors(Some(64), |steps| Some(steps * 4))
        .take_while(|&steps| steps < deepest)
    {
        if let Err(halted) = crew::search(stepper, Extent::Shallow(steps))
            && !matches!(&halted.halt, Halt::Stop(stop) if matches!(**stop, Stop::Incomplete(_)))
        {
            return Err(halted);
        }
    }
    Err(endless)
}

/// Has the real code go from its start along the stepper's path, which the search says is a failure.
fn confirm<M: Monitor>(
    stepper: &mut Stepper<M>,
    found: Violation<M::Property>,
) -> Result<Conclusion<M>, Error> {
    // The real code would only go on spinning.
    let spins = found.property == Failure::NoProgress.into();
    let (recording, ended) = stepper.retrace(!spins);
    match ended {
        Ok(()) if spins => Ok(Conclusion::Failed(found, recording)),
        Err(Halt::Stop(stop)) if !matches!(*stop, Stop::Incomplete(_)) => match *stop {
            Stop::Failed(violation) => Ok(Conclusion::Failed(violation, recording)),
            Stop::Error(error) => Err(error),
            Stop::Incomplete(_) => unreachable!(),
        },
        _ => {
            Err(Error::HiddenState(format!("a schedule that gave `{found}` did not give it again")))
        }
    }
}
