//! Checks what the search takes on trust: that a thread's next step follows from its history.
//!
//! The search runs the real code for each edge of the memo, but by only one of the paths that lead
//! there. These walks take random paths, are never cut short, and hold every step to the memo. A
//! subject that shares state behind the sync layer's back, or a print that leaves something out,
//! sooner or later takes a step that the memo does not expect.
//!
//! They run on several OS threads, to catch a subject that looks at std's idea of the thread.

use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::ThreadNo;

use super::perform::Readiness;
use super::rehearsal::Rehearsal;
use super::step::Move;
use super::stepper::Stepper;
use super::{Halt, Halted};

/// Walks before the search, which also turn up most of the `facts`.
pub(super) const BEFORE: u64 = 24;
const OS_THREADS: u64 = 3;
/// The most operations in a walk.
const LONGEST: u32 = 1200;

/// How many walks follow a search of this size.
pub(super) fn after(states: u64) -> u64 {
    (states / 40).clamp(BEFORE, 6000)
}

pub(super) fn audit(stepper: &mut Stepper, walks: u64) -> Result<(), Halted> {
    let world = stepper.world;
    let mut random =
        fastrand::Rng::with_seed(world.limits.seed ^ walks ^ stepper.found.states << 16);
    let mut batch = || {
        (0..walks.div_ceil(OS_THREADS)).try_for_each(|_| {
            stepper.path.clear();
            world.limits.progress.fetch_add(1, Relaxed);
            (world.limits.check_time(world.start).map_err(Halt::from))
                .and_then(|()| {
                    stepper.rehearse(|rehearsal, path| walk(rehearsal, path, &mut random))
                })
                .map_err(|halt| stepper.halted(halt))
        })
    };
    (0..OS_THREADS).try_for_each(|_| {
        std::thread::scope(|scope| scope.spawn(&mut batch).join().expect("a walk crashed"))
    })
}

fn walk(
    rehearsal: &mut Rehearsal,
    path: &mut Vec<Move>,
    random: &mut fastrand::Rng,
) -> Result<(), Halt> {
    // Some walks switch at every step, and some let a thread get far ahead.
    let stickiness = random.u8(..4);
    let dwell_from = if random.bool() { 0 } else { random.usize(..100) };
    let mut last = ThreadNo::MAIN;
    while rehearsal.state.core.operations < LONGEST {
        let threads = || rehearsal.state.core.active.iter();
        let at_rest = threads().all(|thread| rehearsal.readiness(thread) != Readiness::Ready);
        let able: Vec<_> =
            threads().filter(|&t| rehearsal.readiness(t) != Readiness::Blocked).collect();
        if able.is_empty() || (at_rest && random.bool()) {
            return rehearsal.finish().map(drop);
        }
        if !able.contains(&last) || random.u8(..=stickiness) == 0 {
            last = able[random.usize(..able.len())];
        }
        rehearsal.real.dwells |= path.len() == dwell_from;
        path.push(Move::random(last, random));
        rehearsal.step(path.last_mut().expect("a move was just pushed"))?;
    }
    // It spins. The search will judge that.
    let _ = rehearsal.finish();
    Ok(())
}
