//! Makes spin loops finite.
//!
//! Each turn of a loop makes a thread's history longer, so no state would ever repeat. When a
//! thread has twice done the same operations and seen the same things, and is about to start a
//! third time, it is taken back to where it was after the first turn.
//!
//! That is wrong for a loop that counts its turns, such as "spin 100 times, then sleep". So it is done
//! only if the thread's stack and registers are byte for byte what they were then. A count might
//! also be on the heap, so the real code is first put through thousands more turns, and a loop that
//! ends is explored in full. Some of the `walks` go round it that often again, to see whether the
//! thread then leaves it in the same way.

use bagcheck_sync::engine::{Action, Waking};

use crate::fiber::StackHash;
use crate::monitor::Monitor;
use crate::op::{Making, Op, Seen, Step};
use crate::state::{NodeId, State};

/// How many turns are tried at a line of the source until a loop there has proved endless.
pub(super) const FIRST_TEST: usize = 100_000;
/// How many are tried after that.
pub(super) const LATER_TEST: usize = 4096;
const LONGEST_TURN: usize = 64;
/// Each new operation means running all those before it again, so a longer call would take too long.
pub(super) const LONGEST_CALL: usize = 4096;

/// An operation that a thread has done in its current call.
#[derive(Clone, Copy)]
pub(super) struct Done<E> {
    pub(super) node: NodeId,
    pub(super) step: Step<E>,
    pub(super) stack: Option<StackHash>,
    pub(super) seen: Seen,
}

/// Whether two turns do the same things and see the same.
fn are_alike<E: PartialEq>(one: &[Done<E>], other: &[Done<E>]) -> bool {
    one.iter().zip(other).all(|(a, b)| a.step == b.step && a.seen == b.seen)
}

/// Whether the thread has been at this step within the length of a turn.
pub(super) fn is_back<E: PartialEq>(trail: &[Done<E>], pending: Step<E>) -> bool {
    let is_here = |step: &Step<E>| step.site.line() == pending.site.line() && *step == pending;
    trail.iter().rev().take(LONGEST_TURN).any(|done| is_here(&done.step))
}

/// Whether `turn` has now been done 16, 32, 64 or more such times in a row. The stack may then differ
/// only in dead slots, where the engine has left the hash of a history.
pub(super) fn is_due_a_test<E: PartialEq>(trail: &[Done<E>], turn: &[Done<E>]) -> bool {
    let turns = trail.rchunks_exact(turn.len()).take_while(|it| are_alike(it, turn)).count();
    turns >= 16 && turns.is_power_of_two()
}

/// The last turn, if the thread has just done it twice and is starting it again.
pub(super) fn repeated_turn<'a, M: Monitor>(
    trail: &'a [Done<M::Event>],
    pending: Step<M::Event>,
    in_region: bool,
    state: &State<M>,
) -> Option<&'a [Done<M::Event>]> {
    let turn = (1..=LONGEST_TURN.min(trail.len() / 2)).find_map(|length| {
        let (before, turn) = trail[trail.len() - 2 * length..].split_at(length);
        (turn[0].step == pending && are_alike(before, turn)).then_some(turn)
    })?;
    // The test runs the thread alone on repeated answers, so what it really touches must match them.
    let is_repeatable = |done: &Done<M::Event>| {
        let object =
            done.step.op.object().and_then(|name| state.find(name)).map(|at| state.objects[at]);
        let is_unchanged =
            object.is_none_or(|object| !object.locked && object.latest.value == done.seen.value);
        match done.step.op {
            Op::Lock(_) => is_unchanged && !in_region,
            Op::TryLock(_) => done.seen.failed || is_unchanged,
            Op::Unlock { contents, .. } => {
                object.is_none_or(|object| object.latest.value == contents)
            }
            Op::Read(_) | Op::Write { .. } => is_unchanged,
            // Spurious events are bounded, so these loops end anyway.
            Op::Wait(_) => done.seen.value.bits != Waking::Spurious as u64,
            Op::Atomic { op, .. } => !matches!(op.action,
                Action::CompareExchange { expected, .. } if done.seen.failed && done.seen.value == expected),
            Op::Create { making: Making::Earlier, .. } => true,
            Op::Create { .. } | Op::Spawn | Op::Report(_) | Op::Pick(_) => false,
            _ => true,
        }
    };
    turn.iter().all(is_repeatable).then_some(turn)
}
