//! Runs one schedule on the real code, and records every operation.

use std::time::Instant;

use bagcheck_sync::engine::{ThreadNo, Value};
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use super::op::{Op, Seen, Step};
use super::perform::Readiness;
use super::rehearsal::Rehearsal;
use super::state::{Act, State, World};
use super::step::{Move, Threads};
use super::{Halt, supervise};
use crate::contract::{Property, Violation};
use crate::engines::{Limits, Memory};
use crate::model::Model;
use crate::verdict::{Error, Stop};

/// A stretch in which one thread runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Which thread.
    pub thread: u32,
    /// How many operations it takes.
    pub operations: u32,
    /// Its choices, wherever there is more than one way on.
    pub choices: Vec<u8>,
}

/// One way through a race. It counts single operations, so it does not depend on the reductions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schedule(pub Vec<Turn>);

/// One operation of a replayed run.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// Who did it.
    pub thread: ThreadNo,
    /// What it was.
    pub step: Step,
    /// Whether the thread has only come to it, and is asleep or locked out there.
    pub is_blocked: bool,
    /// What the thread learnt, unless the operation broke the contract.
    pub seen: Option<Seen>,
    /// Its number within the race, from 1. Zero is before or after.
    pub operation: u32,
    /// Under weak memory, the write that it read or the access that it raced with.
    pub met: Option<u32>,
    /// Whether a newer write existed.
    pub is_stale: bool,
    /// The latest value of the word that it touched, afterwards.
    pub latest: Option<Value>,
}

#[derive(Default)]
pub(super) struct Recorder {
    pub(super) records: Vec<Record>,
    schedule: Schedule,
    choices_noted: u8,
}

impl Recorder {
    pub(super) fn note(&mut self, state: &State, chosen: &Move, step: &Step, seen: Option<Seen>) {
        let (thread, in_race) = (chosen.thread, state.core.act == Act::Race);
        let is_weak =
            state.core.is_weak && (seen.is_none() || matches!(step.op, Op::Atomic { .. }));
        let object = step.op.object().and_then(|name| state.find(name)).map(|at| state.objects[at]);
        let is_weak = is_weak && object.is_some();
        self.records.push(Record {
            thread,
            step: *step,
            is_blocked: false,
            seen,
            operation: if in_race { state.core.operations } else { 0 },
            met: is_weak.then_some(state.weak.met.operation),
            is_stale: is_weak && state.weak.met.is_stale,
            latest: object
                .map(|o| state.weak.latest(o.name).filter(|_| is_weak).unwrap_or(o.value)),
        });
        if !in_race {
            return;
        }
        let turns = &mut self.schedule.0;
        if turns.last().is_none_or(|turn| turn.thread != thread.0) {
            turns.push(Turn { thread: thread.0, operations: 0, choices: Vec::new() });
        }
        let turn = turns.last_mut().expect("there is a turn");
        turn.operations += 1;
        let noted = std::mem::replace(&mut self.choices_noted, chosen.made);
        // The steps that wind a run down do not reset `choices_noted`, and nobody keeps their turns.
        turn.choices.extend(chosen.choices[..chosen.made.into()].iter().skip(noted.into()));
    }
}

/// Records the real code as it goes along a path, and says whether it got to the end.
pub(super) fn retrace<'a>(world: &'a World, path: &[Move]) -> (Rehearsal<'a>, Result<(), Halt>) {
    let mut rehearsal = Rehearsal::new(world, None, Some(Recorder::default()));
    let raced = rehearsal.begin().and_then(|()| {
        path.iter().try_for_each(|chosen| {
            rehearsal.real.recorder.iter_mut().for_each(|recorder| recorder.choices_noted = 0);
            let stepped = rehearsal.step(&mut chosen.clone());
            if rehearsal.state.thread(chosen.thread).asleep {
                note_blocked(&mut rehearsal, chosen.thread);
            }
            stepped.map(drop)
        })
    });
    (rehearsal, raced)
}

/// Has the real code go along a path that the search says breaks the contract.
pub(super) fn confirm(
    world: &World,
    path: &[Move],
    found: Violation,
) -> Result<(Schedule, Violation), Error> {
    let (mut rehearsal, raced) = retrace(world, path);
    let schedule = rehearsal.real.recorder.take().unwrap_or_default().schedule;
    let ended = raced.and_then(|()| match found.property {
        // The real code would only go on spinning.
        Property::NoProgress => Err(found.clone().into()),
        _ => rehearsal.finish(),
    });
    match ended {
        Err(Halt::Stop(Stop::Failed(violation))) => Ok((schedule, violation)),
        Err(Halt::Stop(Stop::Error(error))) => Err(error),
        _ => {
            Err(Error::HiddenState(format!("a schedule that gave `{found}` did not give it again")))
        }
    }
}

/// What happened when a schedule was replayed.
#[derive(Clone, Debug)]
pub struct Replay {
    /// Every operation, from the set-up on.
    pub records: Vec<Record>,
    /// Whether the code could follow the whole schedule.
    pub fits: bool,
    /// What it broke, if anything.
    pub violation: Option<Violation>,
}

/// Runs `schedule`, and then on to the end. If `spins` is set, the schedule is said to end with its
/// last thread unable to finish alone, and that is checked instead.
pub fn replay(
    model: &Model,
    memory: Memory,
    limits: &Limits,
    schedule: &Schedule,
    spins: bool,
) -> Result<Replay, Error> {
    let (model, own, schedule) = (model.clone(), limits.clone(), schedule.clone());
    supervise(limits, move || {
        let world = match World::new(&model, memory, &own, Facts::ALL, Instant::now()) {
            Ok(world) => world,
            Err(stop) => return conclusion(Vec::new(), true, Some(stop)),
        };
        let mut rehearsal = Rehearsal::new(&world, None, Some(Recorder::default()));
        let mut left: u64 = schedule.0.iter().map(|turn| u64::from(turn.operations)).sum();
        let followed =
            rehearsal.begin().and_then(|()| follow(&mut rehearsal, &schedule, &mut left));
        let ended = followed.and_then(|fits| match schedule.0.last() {
            _ if !fits => Ok(()),
            Some(last) if spins => spin(&mut rehearsal, ThreadNo(last.thread)),
            _ => rehearsal.finish().map(drop),
        });
        let records = rehearsal.real.recorder.take().unwrap_or_default().records;
        conclusion(records, left == 0, ended.err().map(Halt::into_stop))
    })
}

fn conclusion(records: Vec<Record>, fits: bool, stop: Option<Stop>) -> Result<Replay, Error> {
    match stop {
        Some(Stop::Error(error)) => Err(error),
        Some(Stop::Incomplete(why)) => Err(Error::Unsupported(why)),
        Some(Stop::Failed(violation)) => Ok(Replay { records, fits, violation: Some(violation) }),
        None => Ok(Replay { records, fits, violation: None }),
    }
}

/// Returns whether every thread could move when its turn came.
fn follow(rehearsal: &mut Rehearsal, schedule: &Schedule, left: &mut u64) -> Result<bool, Halt> {
    for turn in &schedule.0 {
        let mut choices = turn.choices.iter().copied().peekable();
        for _ in 0..turn.operations {
            let mut chosen = Move::first(ThreadNo(turn.thread));
            if rehearsal.readiness(chosen.thread) == Readiness::Blocked {
                return Ok(false);
            }
            *left -= 1;
            chosen.choices[0] = choices.peek().copied().unwrap_or(0);
            operate(rehearsal, &mut chosen)?;
            choices.next_if(|_| chosen.made > 0);
        }
    }
    for thread in rehearsal.state.core.active.iter() {
        let wants_lock = matches!(rehearsal.real.pending(&rehearsal.state, thread).op, Op::Lock(_));
        if wants_lock && rehearsal.readiness(thread) == Readiness::Blocked {
            note_blocked(rehearsal, thread);
        }
    }
    Ok(true)
}

fn operate(rehearsal: &mut Rehearsal, chosen: &mut Move) -> Result<(), Halt> {
    rehearsal.real.recorder.iter_mut().for_each(|recorder| recorder.choices_noted = 0);
    let mut performer = rehearsal.performer(chosen);
    performer.operate(&performer.pending())?;
    let next = performer.pending();
    let finished = performer.finish(&next.op);
    if rehearsal.state.thread(chosen.thread).asleep {
        note_blocked(rehearsal, chosen.thread);
    }
    finished
}

fn note_blocked(rehearsal: &mut Rehearsal, thread: ThreadNo) {
    let step = rehearsal.real.pending(&rehearsal.state, thread);
    let (seen, operation, met, is_stale, latest) = Default::default();
    let record = Record { thread, step, is_blocked: true, seen, operation, met, is_stale, latest };
    rehearsal.real.recorder.iter_mut().for_each(|recorder| recorder.records.push(record));
}

/// Runs one thread alone, unrecorded, for as long as the search would before calling it a spin.
fn spin(rehearsal: &mut Rehearsal, thread: ThreadNo) -> Result<(), Halt> {
    let recorder = rehearsal.real.recorder.take();
    rehearsal.state.collapse();
    let mut still_spins = || {
        rehearsal.readiness(thread) == Readiness::Ready
            && !matches!(rehearsal.real.pending(&rehearsal.state, thread).op, Op::Report(_))
            && operate(rehearsal, &mut Move::first(thread)).is_ok()
    };
    let spins = (0..20_000).all(|_| still_spins());
    let ended = match spins {
        true => Err(Property::NoProgress.broken(format!("thread {} spins", thread.0)).into()),
        false => rehearsal.finish().map(drop),
    };
    rehearsal.real.recorder = recorder;
    ended
}
