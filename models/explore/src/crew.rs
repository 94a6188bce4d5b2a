//! Shares a long search between workers. Each is a process, since each needs the model's memory.
//!
//! The search goes in *rounds*. The leader forks its helpers, who so inherit its list of jobs and all
//! that it has learnt. They share the table of states, and a word for each job that says whether it
//! has been taken. When the jobs run out, or the table is full, or anybody halts, all pause. Each helper
//! then sends back what it has found and what it has left, and ends.
//!
//! Workers learn `sharing` apart. Their notes are put together after each round, before any verdict,
//! so what one has relied on is held to what any other has seen.

use std::convert::Infallible;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use serde_core::Serialize;
use serde_core::de::DeserializeOwned;

use crate::choice::Move;
use crate::copy::take_text;
use crate::facts::Fact;
use crate::halt::Halt;
use crate::image::{Helpers, Mail, SharedWords, portable};
use crate::monitor::Monitor;
use crate::op::Step;
use crate::search::{Extent, Job, STRIDE, Worker};
use crate::sharing::Note;
use crate::state::State;
use crate::step::Halting;
use crate::stepper::{Courier, Halted, Stepper, Tally};
use crate::untried::Untried;
use crate::verdict::{Error, Stop};

/// The leader has seen this many states before it first asks for help,
const FIRST_SOLO: u64 = 20_000;
/// and this many more before it asks again.
const LATER_SOLO: u64 = 1_000;
const MOST_WORKERS: usize = 16;

// The shared words of a round. They are Relaxed, since jobs and findings go by fork and by letter.
const IS_PAUSED: usize = 0;
const STATES: usize = 8;
const FIRST_JOB: usize = 16;

portable!(Fact, Note, (usize, Untried));

/// Visits every state that can be reached from the start of the race.
pub(crate) fn search<M: Monitor>(
    stepper: &mut Stepper<M>,
    extent: Extent,
) -> Result<(), Halted<M>> {
    let searched = Worker::new(stepper, extent).and_then(|mut worker| {
        let (limits, known) = (worker.stepper.world.task.limits, &worker.stepper.known);
        let workers = limits.workers.min(MOST_WORKERS);
        let courier = known.courier.filter(|_| workers > 1 && matches!(extent, Extent::Whole));
        let mut until = if courier.is_some() { FIRST_SOLO } else { u64::MAX };
        while let Some(job) = worker.jobs.pop() {
            let goes_on = |worker: &mut Worker<M>| {
                let states = worker.stepper.found.states;
                worker.reserve(states, false)?;
                Ok(states < until || worker.stepper.known.sharing.is_contradicted())
            };
            if let (false, Some(courier)) = (worker.run(job, goes_on)?, courier) {
                round(&mut worker, workers, courier)?;
                until = worker.stepper.found.states + LATER_SOLO;
            }
        }
        Ok(())
    });
    searched.map_err(|halt| stepper.halted(halt))
}

fn round<M: Monitor>(
    worker: &mut Worker<M>,
    workers: usize,
    courier: Courier<M>,
) -> Halting<(), M> {
    let states = worker.stepper.found.states;
    worker.reserve(states + (workers as u64 * u64::from(STRIDE)).max(states / 8), true)?;
    let Some(copy) = worker.stepper.known.contents.as_ref().map(|it| &it.image) else {
        return Ok(());
    };
    let Some(board) = SharedWords::new(copy, FIRST_JOB + worker.jobs.len(), true) else {
        return Ok(());
    };
    board[STATES].store(states, Relaxed);
    let (mut jobs, mut helpers) = (std::mem::take(&mut worker.jobs), Helpers::default());
    if let Some(letterbox) = (1..workers).find_map(|_| helpers.fork(copy)) {
        let found = &mut worker.stepper.found;
        (found.executions, found.outcomes) = Default::default();
        let old_endings = Vec::from_iter(found.endings.keys().copied());
        // The oldest jobs are the farthest from where the leader is.
        let halted = work(worker, &board, jobs.iter().enumerate()).err();
        let found = &mut worker.stepper.found;
        found.states -= states;
        old_endings.iter().for_each(|ending| _ = found.endings.remove(ending));
        letterbox.send(&write_letter(worker, halted, courier));
    }
    let halted = work(worker, &board, jobs.iter().enumerate().rev()).err();
    let (mut halted, letters) = (halted.map(|halt| worker.stepper.halted(halt)), helpers.collect());
    let mut is_taken = board[FIRST_JOB..].iter().map(|word| word.load(Relaxed) != 0);
    jobs.retain(|_| is_taken.next() == Some(false));
    worker.jobs.splice(..0, jobs);
    let mut paths = Vec::new();
    for mut letter in letters {
        let other = read_letter(worker.stepper, &mut letter, courier);
        // What a helper has learnt outranks a failure, which may have come of not knowing it.
        let is_learnt = other.as_ref().is_some_and(|it| matches!(it.halt, Halt::Learnt(_)));
        halted = if is_learnt { other } else { halted.or(other) };
        paths.extend((0..letter.take::<u64>()[0]).map(|_| (letter.take(), letter.take())));
    }
    worker.reported = worker.stepper.found.states;
    if let Some(Halted { halt, path }) = halted {
        worker.stepper.path = path;
        return Err(halt);
    }
    if worker.stepper.known.sharing.is_contradicted() {
        return Err(Fact::Shared.into());
    }
    paths.into_iter().try_for_each(|(path, stops)| take_over(worker, path, stops))
}

/// Does those of `jobs` that nobody else has taken, until the round is over.
fn work<'j, M: Monitor>(
    worker: &mut Worker<M>,
    board: &SharedWords,
    jobs: impl Iterator<Item = (usize, &'j Job<M>)>,
) -> Halting<(), M> {
    let mut counted = worker.stepper.found.states;
    let mut goes_on = |worker: &mut Worker<M>| {
        let new = worker.stepper.found.states - counted;
        counted += new;
        let has_room = board[STATES].fetch_add(new, Relaxed) + new < worker.seen.capacity();
        let is_sound = !worker.stepper.known.sharing.is_contradicted();
        Ok(has_room && is_sound && board[IS_PAUSED].load(Relaxed) == 0)
    };
    let mut untaken = jobs.filter(|(at, _)| board[FIRST_JOB + at].swap(1, Relaxed) == 0);
    let mut result = Ok(true);
    while let Ok(true) = result
        && let Some(job) = worker.jobs.pop().or_else(|| Some(untaken.next()?.1.clone()))
    {
        result = worker.run(job, &mut goes_on);
    }
    board[IS_PAUSED].store(1, Relaxed);
    result.map(drop)
}

/// Adds the jobs that a helper had left along one path.
fn take_over<M: Monitor>(
    worker: &mut Worker<M>,
    path: Vec<Move>,
    stops: Vec<(usize, Untried)>,
) -> Halting<(), M> {
    let (path, stepper): (Rc<[Move]>, _) = (path.into(), &mut *worker.stepper);
    stepper.path.clear();
    let (mut state, mut next) = (stepper.reach()?, State::default());
    for (length, untried) in stops {
        for &chosen in &path[stepper.path.len()..length] {
            stepper.advance(&state, &mut next, chosen)?;
            std::mem::swap(&mut state, &mut next);
        }
        worker.jobs.push(Job { path: Rc::clone(&path), length, state: state.clone(), untried });
    }
    worker.jobs.sort_by_key(|job| job.length);
    Ok(())
}

/// The way for a monitor's own types to get from a helper to its leader.
pub(crate) fn courier<M>() -> Courier<M>
where
    M: Monitor<Property: Serialize + DeserializeOwned, Evidence: Serialize + DeserializeOwned>,
{
    Courier {
        pack: |parcel| serde_json::to_vec(parcel).expect("it is plain data"),
        unpack: |bytes| serde_json::from_slice(bytes).expect("a helper wrote it"),
    }
}

fn write_letter<M: Monitor>(
    worker: &mut Worker<M>,
    halted: Option<Halt<M::Property>>,
    courier: Courier<M>,
) -> Mail {
    let (stepper, mut mail) = (&mut *worker.stepper, Mail::default());
    let halts = [halted.map(|halt| stepper.halted(halt)), stepper.stray.take()];
    let violations = halts.iter().flatten().filter_map(|it| it.halt.violation().cloned());
    let Tally {
        states,
        executions,
        evidence,
        outcomes,
        endings,
        has_more_endings,
        met_bound,
        lost_focus,
        excused_leak,
    } = std::mem::take(&mut stepper.found);
    mail.put(&(courier.pack)(&(violations.collect(), evidence, outcomes)));
    mail.put(&[states, executions]);
    mail.put(&[has_more_endings, met_bound, lost_focus, excused_leak]);
    mail.put(&Vec::from_iter(endings.keys().copied()));
    endings.values().for_each(|ending| mail.put(ending));
    let steps = stepper.known.memo.ordered_steps();
    mail.put(&Vec::from_iter(steps.into_iter().filter_map(Step::without_event::<Infallible>)));
    mail.put(&stepper.known.sharing.notes());
    for halted in halts {
        let (mut fact, mut shortfall, mut error) = (None, None, String::new());
        mail.put(&[halted.is_some()]);
        let Some(Halted { halt, path }) = halted else { continue };
        match halt {
            Halt::Learnt(learnt) => fact = Some(learnt),
            halt => match halt.into_stop() {
                Stop::Failed(_) => {}
                Stop::Incomplete(why) => shortfall = Some(why),
                Stop::Error(why) => error = why.to_string(),
            },
        }
        mail.put(&path);
        mail.put(fact.as_slice());
        mail.put(shortfall.as_slice());
        mail.put(error.as_bytes());
    }
    let paths = Vec::from_iter(worker.jobs.chunk_by(|a, b| Rc::ptr_eq(&a.path, &b.path)));
    mail.put(&[paths.len() as u64]);
    for jobs in paths {
        mail.put(&jobs[0].path);
        mail.put(&Vec::from_iter(jobs.iter().map(|job| (job.length, job.untried))));
    }
    mail
}

/// Takes in all of a letter but its jobs. Returns why the helper halted, if it did.
fn read_letter<M: Monitor>(
    stepper: &mut Stepper<M>,
    mail: &mut Mail,
    courier: Courier<M>,
) -> Option<Halted<M>> {
    let (violations, evidence, outcomes) = (courier.unpack)(&mail.take());
    let (&[states, executions], &[has_more_endings, met_bound, lost_focus, excused_leak]) =
        (&mail.take()[..], &mail.take()[..])
    else {
        unreachable!("mail is taken as it was put")
    };
    let endings = mail.take::<u128>().into_iter().map(|left| (left, mail.take())).collect();
    stepper.found.absorb(Tally {
        states,
        executions,
        evidence,
        outcomes,
        endings,
        has_more_endings,
        met_bound,
        lost_focus,
        excused_leak,
    });
    let steps = mail.take::<Step<Infallible>>().into_iter().filter_map(Step::without_event);
    steps.for_each(|step| stepper.known.memo.list(step));
    stepper.known.sharing.absorb(mail.take());
    let mut violations = violations.into_iter();
    let [halted, stray] = [(); 2].map(|()| {
        mail.take::<bool>()[0].then(|| {
            let path = mail.take();
            let halt = match (mail.take().pop(), mail.take().pop(), take_text(mail)) {
                (Some(fact), ..) => Halt::Learnt(fact),
                (_, Some(why), _) => Stop::Incomplete(why).into(),
                (.., error) if !error.is_empty() => Error::Unsupported(error).into(),
                _ => violations.next().expect("each failure has its violation").into(),
            };
            Halted { halt, path }
        })
    });
    stepper.stray = stepper.stray.take().or(stray);
    halted
}
