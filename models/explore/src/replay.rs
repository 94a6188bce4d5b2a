//! Runs one schedule on the real code, from its start and with no reduction, and records it.

use crate::choice::Decision;
use crate::clock::Periodic;
use crate::execution::{Execution, Real};
use crate::facts::{Fact, Facts};
use crate::halt::Halt;
use crate::histories;
use crate::monitor::Monitor;
use crate::schedule::{Replay, Schedule};
use crate::sharing::Sharing;
use crate::verdict::{Error, Stop};
use crate::world::{Task, World};
use bagcheck_sync::engine::ThreadNo;

pub(crate) type Replayed<M> = Replay<<M as Monitor>::Event, <M as Monitor>::Property>;

/// What a replay follows.
#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    Schedule(&'a Schedule),
    Decisions(&'a [Decision]),
}

/// The world of a run that assumes nothing and leaves nothing out.
pub(crate) fn plain_world<'a, M: Monitor>(
    task: Task<'a, M>,
    periodic: &[Periodic],
) -> World<'a, M> {
    let mut facts = Facts::ALL;
    facts.periodic = periodic.into();
    let world = World::new(task, facts);
    // A phased model's stored schedules number the ways that are left after that reduction.
    World {
        is_plain: true,
        preemptions: None,
        weakest_read: world.weakest_read && !world.is_closure,
        ..world
    }
}

/// Follows `route`, and then runs on to the end. If `spins` is set, the route is said to end in a
/// spin, and that is checked instead. Also returns the schedule that was followed.
pub(crate) fn plainly<M: Monitor>(
    task: Task<M>,
    route: Route,
    spins: bool,
) -> Result<(Replayed<M>, Schedule), Error> {
    knowing(task, &[], route, spins)
}

/// The same, where a search has found these timers to be periodic.
pub(crate) fn knowing<M: Monitor>(
    task: Task<M>,
    periodic: &[Periodic],
    route: Route,
    spins: bool,
) -> Result<(Replayed<M>, Schedule), Error> {
    let mut periodic = periodic.to_vec();
    loop {
        let world = plain_world(task, &periodic);
        match along(histories::run(&world, None, &mut Sharing::default(), true), route, spins) {
            Ok(ran) => return ran,
            Err(timer) => periodic.push(timer),
        }
    }
}

type Ran<M> = Result<(Replayed<M>, Schedule), Error>;

/// The same, for a recorded run that has not begun. It must be run again if a timer turns out to
/// be periodic.
pub(crate) fn along<M: Monitor>(
    mut run: Execution<M, impl Real<M>>,
    route: Route,
    spins: bool,
) -> Result<Ran<M>, Periodic> {
    let (mut left, last) = match route {
        Route::Schedule(schedule) => {
            (schedule.operations(), schedule.0.last().map(|turn| ThreadNo(turn.thread)))
        }
        Route::Decisions(all) => (all.len() as u64, all.last().map(|decision| decision.thread)),
    };
    let followed = run.begin().and_then(|()| match route {
        Route::Schedule(schedule) => run.follow(schedule, &mut left),
        Route::Decisions(decisions) => run.decide(decisions, &mut left),
    });
    let schedule = run.real.desk().recorder.as_ref().map(|recorder| recorder.schedule.clone());
    let ended = followed.and_then(|fits| match last {
        _ if !fits && !run.world.is_closure => Ok(()),
        Some(last) if spins => run.spin(last),
        _ => run.finish().map(drop),
    });
    if let Err(Halt::Learnt(Fact::Periodic(timer))) = ended {
        return Err(timer);
    }
    let replay =
        conclusion::<M>(run.recording().records, left == 0, ended.err().map(Halt::into_stop));
    Ok(replay.map(|replay| (replay, schedule.unwrap_or_default())))
}

fn conclusion<M: Monitor>(
    records: Vec<crate::schedule::Record<M::Event>>,
    fits: bool,
    stop: Option<Stop<M::Property>>,
) -> Result<Replayed<M>, Error> {
    match stop {
        Some(Stop::Error(error)) => Err(error),
        Some(Stop::Incomplete(why)) => Err(Error::Unsupported(why.to_string())),
        Some(Stop::Failed(violation)) => Ok(Replay { records, fits, violation: Some(violation) }),
        None => Ok(Replay { records, fits, violation: None }),
    }
}
