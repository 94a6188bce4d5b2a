//! Checks what histories take on trust: that a thread's next step follows from its history.
//!
//! The search runs the real code for each edge of the memo, but by only one of the paths that lead
//! there. These walks take random paths, are never cut short, and hold every step to the memo. A
//! model that shares state behind the sync layer's back, or a digest that leaves something out,
//! sooner or later takes a step that the memo does not expect.
//!
//! A phased model's run on several OS threads, to catch code that looks at std's idea of the thread.
//!
//! Under contents the walks turn up `facts` and `sharing` early, and may come upon a failure.

use bagcheck_sync::engine::ThreadNo;

use crate::bridge;
use crate::choice::Move;
use crate::execution::{Execution, Real};
use crate::halt::Halt;
use crate::monitor::Monitor;
use crate::movers::Movers;
use crate::op::Focus;
use crate::step::Halting;
use crate::stepper::{Halted, Knowledge, Stepper};
use crate::verdict::Failure;

/// Walks before the search.
pub(crate) const BEFORE: u64 = 24;
const OS_THREADS: u64 = 3;
/// The most operations in a walk.
const LONGEST: u32 = 1200;

/// How many walks follow a search of this size.
pub(crate) fn after(states: u64) -> u64 {
    (states / 40).clamp(BEFORE, 6000)
}

fn random<M: Monitor>(stepper: &Stepper<M>, walks: u64) -> fastrand::Rng {
    fastrand::Rng::with_seed(stepper.world.task.limits.seed ^ walks ^ stepper.found.states << 16)
}

/// Walks under histories.
pub(crate) fn audit<M: Monitor>(stepper: &mut Stepper<M>, walks: u64) -> Result<(), Halted<M>> {
    let (world, mut random) = (stepper.world, random(stepper, walks));
    let mut batch = || {
        (0..walks.div_ceil(OS_THREADS)).try_for_each(|_| {
            stepper.path.clear();
            let dwell_from = if random.bool() { 0 } else { random.usize(..100) };
            (world.tick(0).map_err(Halt::from))
                .and_then(|()| {
                    stepper.rerun(|run, path| {
                        walk(run, path, &mut random, |run, steps| {
                            run.real.dwells |= steps == dwell_from
                        })
                    })
                })
                .map(drop)
                .map_err(|halt| stepper.halted(halt))
        })
    };
    (0..OS_THREADS).try_for_each(|_| match world.is_closure {
        true => batch(),
        false => std::thread::scope(|scope| {
            scope.spawn(|| bridge::with_engine(&mut batch)).join().expect("a walk crashed")
        }),
    })
}

/// Walks under contents.
pub(crate) fn survey<M: Monitor>(stepper: &mut Stepper<M>, walks: u64) -> Halting<(), M> {
    let (mut random, mut failing) = (random(stepper, walks), None);
    for _ in 0..walks {
        stepper.world.tick(0)?;
        let Knowledge { memo, sharing, contents: Some(contents), .. } = &mut stepper.known else {
            break;
        };
        sharing.start_again();
        let mut run = contents.run(stepper.world, None, (memo, sharing), false);
        let (mut path, mut kept_focus) = (Vec::new(), true);
        let ended = run.begin().and_then(|()| {
            walk(&mut run, &mut path, &mut random, |run, _| {
                kept_focus &= run.state.core.turns.focus == Focus::On;
            })
        });
        // A walk takes turns that a closure may have asked the search to leave out.
        let counts = (kept_focus || !stepper.world.is_closure) && !sharing.is_contradicted();
        match ended {
            Err(halt @ Halt::Learnt(_)) => return Err(halt),
            Err(halt) if halt.is_stall() => {
                stepper.path = path;
                return Err(halt);
            }
            Err(halt) if counts && is_a_failure::<M>(&halt) => failing = Some(path),
            // Such a walk costs as much as a thousand others.
            Ok(End::Spins) => break,
            _ => {}
        }
    }
    if !stepper.world.is_closure && failing.is_none() {
        stepper.known.sharing.generalise();
    }
    stepper.known.sharing.start_again();
    // Later walks may have learnt that steps end sooner, so the path may lead elsewhere now.
    let Some(path) = failing else { return Ok(()) };
    stepper.path = path;
    match [(); 2].map(|()| stepper.retrace(true).1) {
        [Err(first), Err(halt)] if is_a_failure::<M>(&first) && is_a_failure::<M>(&halt) => {
            Err(halt)
        }
        _ => Ok(()),
    }
}

/// One schedule cannot tell a livelock from a long loop.
fn is_a_failure<M: Monitor>(halt: &Halt<M::Property>) -> bool {
    halt.violation().is_some_and(|found| found.property != Failure::NoProgress.into())
}

/// How a walk ended.
enum End {
    Finished,
    Spins,
}

fn walk<M: Monitor, R: Real<M>>(
    run: &mut Execution<M, R>,
    path: &mut Vec<Move>,
    random: &mut fastrand::Rng,
    mut before_step: impl FnMut(&mut Execution<M, R>, usize),
) -> Halting<End, M> {
    // Some walks switch at every step, and some let a thread get far ahead.
    let stickiness = random.u8(..4);
    let mut last = ThreadNo::MAIN;
    while run.state.core.operations < LONGEST {
        let Movers { able, ready, .. } = run.movers();
        // What a phased model leaves unexplored counts on no timeout that need not come.
        let is_unexplored = run.state.core.turns.focus != Focus::On && !run.world.is_closure;
        let able = Vec::from_iter(if is_unexplored { ready } else { able }.iter());
        if able.is_empty() || (ready.is_empty() && random.bool()) {
            return run.finish().map(|_| End::Finished);
        }
        if !able.contains(&last) || random.u8(..=stickiness) == 0 {
            last = able[random.usize(..able.len())];
        }
        before_step(run, path.len());
        path.push(Move::random(last, random));
        run.step(path.last_mut().expect("a move was just pushed"))?;
    }
    // It spins, which is for the search to judge.
    match run.finish() {
        Err(halt)
            if halt
                .violation()
                .is_none_or(|found| found.property != Failure::NoProgress.into()) =>
        {
            Err(halt)
        }
        Err(_) => Ok(End::Spins),
        Ok(_) => Ok(End::Finished),
    }
}
