//! Makes spin loops finite.
//!
//! Each turn of a loop makes a thread's history longer, so no state would ever repeat. When a
//! thread has twice done the same operations and seen the same things, and is about to start a
//! third time, it is taken back to where it was after the first turn.
//!
//! That is wrong for a loop that counts its turns, such as "spin 100 times, then sleep". So the
//! real code is first put through thousands more turns. A loop that ends is explored in full. One
//! that does not is trusted to be endless, and to keep no count. Some of the `walks` go round it
//! that often again, to see whether the thread then leaves it in the same way.

use super::fibers::RealThread;
use super::memo::NodeId;
use super::op::{Op, Seen, Step};
use super::state::State;

/// How many turns are tried at a line of the source until a loop there has proved endless.
pub(super) const FIRST_TEST: usize = 100_000;
/// How many are tried after that.
pub(super) const LATER_TEST: usize = 4096;
const LONGEST_TURN: usize = 64;

/// An operation that a thread has done in its current call.
#[derive(Clone, Copy)]
pub(super) struct Done {
    pub(super) node: NodeId,
    pub(super) step: Step,
    pub(super) seen: Seen,
}

/// The last turn, if the thread has just done it twice and is starting it again.
pub(super) fn repeated_turn<'a>(
    trail: &'a [Done],
    thread: &RealThread,
    state: &State,
) -> Option<&'a [Done]> {
    let same = |(a, b): (&Done, &Done)| a.step == b.step && a.seen == b.seen;
    let turn = (1..=LONGEST_TURN.min(trail.len() / 2)).find_map(|length| {
        let (before, turn) = trail[trail.len() - 2 * length..].split_at(length);
        (turn[0].step == thread.pending && before.iter().zip(turn).all(same)).then_some(turn)
    })?;
    // The test runs the thread alone on repeated answers, so what it really touches must match them.
    let in_region = thread.strand.history.borrow().is_in_region();
    let is_repeatable = |done: &Done| {
        let object =
            done.step.op.object().and_then(|name| state.find(name)).map(|at| state.objects[at]);
        let is_unchanged =
            object.is_none_or(|object| !object.locked && object.value == done.seen.value);
        match done.step.op {
            Op::Lock(_) => is_unchanged && !in_region,
            Op::TryLock(_) => done.seen.failed || is_unchanged,
            Op::Unlock { contents, .. } => object.is_none_or(|object| object.value == contents),
            Op::Read(_) | Op::Write { .. } => is_unchanged,
            Op::Create { .. } | Op::Spawn | Op::Report(_) | Op::Pick(_) => false,
            _ => true,
        }
    };
    turn.iter().all(is_repeatable).then_some(turn)
}

/// Whether the thread goes on repeating `turn`. If it does not, it is left in some other state.
pub(super) fn is_endless(turn: &[Done], turns: usize, thread: &mut RealThread) -> bool {
    let history = thread.strand.history.borrow().clone();
    for done in turn.iter().cycle().take(turns * turn.len()) {
        if thread.pending != done.step || thread.resume(done.seen).is_err() {
            return false;
        }
    }
    *thread.strand.history.borrow_mut() = history;
    thread.pending == turn[0].step
}
