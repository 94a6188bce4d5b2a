//! One move of the search: a thread takes as many operations as it safely can in one go.
//!
//! Only some operations can be told apart by where they fall among other threads' operations.
//! The rest commute, so they are moved next to a neighbour (Lipton's reduction). A step is
//!
//! ```text
//!   opening operations,   at most one visible operation,   closing operations
//! ```
//!
//! with quiet operations anywhere. Taking a lock *opens*: putting it off changes nothing. Releasing
//! one *closes*: nothing is lost by doing it at once. The start of a call opens and its end closes,
//! which makes each call as short as it can be. That is the hardest case for linearizability, and
//! gives the longest leases.

use std::sync::atomic::Ordering;

use bagcheck_sync::engine::{Action, Fence, ThreadNo};

use super::Halt;
use super::op::{Op, Seen, Step};
use super::perform::{Performer, Readiness};
use super::state::State;
use crate::contract::Event;

/// Says what each thread does next: the memo, or the real code.
pub(super) trait Threads {
    fn pending(&self, state: &State, thread: ThreadNo) -> Step;
    /// Moves the thread on. Returns whether it went back round a spin loop.
    fn answer(&mut self, state: &mut State, thread: ThreadNo, seen: Seen) -> Result<bool, Halt>;
    fn spawn(&mut self, state: &mut State, parent: ThreadNo, child: ThreadNo) -> Result<(), Halt>;
    /// Hears of each operation just after it is performed, whether or not that went well.
    fn note(&mut self, _state: &State, _chosen: &Move, _step: &Step, _seen: Option<Seen>) {}
}

const MOST_CHOICES: usize = 5;

/// A thread that spins on a constant never comes to a visible operation.
const MOST_OPERATIONS: u32 = 200;

/// A thread, and the choices that its step makes. Like an odometer, it counts through them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Move {
    pub(super) thread: ThreadNo,
    pub(super) choices: [u8; MOST_CHOICES],
    options: [u8; MOST_CHOICES],
    pub(super) made: u8,
    /// Whether an atomic operation did other than it would on the latest write.
    pub(super) is_stale: bool,
}

impl Move {
    /// The thread's first move, in which each choice is 0.
    #[inline]
    pub(super) fn first(thread: ThreadNo) -> Self {
        Self { thread, ..Self::default() }
    }

    pub(super) fn random(thread: ThreadNo, random: &mut fastrand::Rng) -> Self {
        Self { choices: std::array::from_fn(|_| random.u8(..)), ..Self::first(thread) }
    }

    #[inline]
    pub(super) fn choose(&mut self, options: u8) -> u8 {
        if options <= 1 {
            return 0;
        }
        let at = usize::from(self.made);
        (self.options[at], self.choices[at]) = (options, self.choices[at] % options);
        self.made += 1;
        self.choices[at]
    }

    /// The thread's next move, after this one has been taken.
    #[inline]
    pub(super) fn next(mut self) -> Option<Self> {
        let at =
            (0..usize::from(self.made)).rfind(|&at| self.choices[at] + 1 < self.options[at])?;
        self.choices[at] += 1;
        self.choices[at + 1..].fill(0);
        Some(self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Quiet,
    Opening,
    Visible,
    Closing,
}

impl<T: Threads> Performer<'_, T> {
    #[inline]
    pub(super) fn pending(&self) -> Step {
        let mut step = self.threads.pending(self.state, self.chosen.thread);
        if let Some(weakening) = &self.world.limits.tuning.weakening {
            weakening.apply(&mut step);
        }
        step
    }

    /// Takes one step of a thread that is not blocked. Returns whether it went round a spin loop.
    #[inline]
    pub(super) fn step(&mut self) -> Result<bool, Halt> {
        (self.chosen.made, self.chosen.is_stale) = (0, false);
        let (mut is_closing, mut has_locked, mut folded) = (false, false, false);
        let mut step = self.pending();
        let mut class = self.class(&step.op);
        for _ in 0..MOST_OPERATIONS {
            folded |= self.operate(&step)?;
            is_closing |= matches!(class, Class::Visible | Class::Closing);
            has_locked |= matches!(step.op, Op::Lock(_));
            step = self.pending();
            class = self.class(&step.op);
            let goes_on = match (class, &step.op) {
                _ if usize::from(self.chosen.made) == MOST_CHOICES => false,
                (Class::Quiet | Class::Closing, _) => true,
                _ if is_closing => false,
                // Stopping between two locks is how deadlocks are found.
                (_, Op::Lock(_)) if has_locked => false,
                (_, Op::Wait(_)) => false,
                (_, op) => self.state.readiness(self.chosen.thread, op) == Readiness::Ready,
            };
            if !goes_on {
                break;
            }
        }
        self.finish(&step.op)?;
        Ok(folded)
    }

    /// Takes one operation.
    #[inline]
    pub(super) fn operate(&mut self, step: &Step) -> Result<bool, Halt> {
        let seen = self.perform(&step.op);
        self.threads.note(self.state, self.chosen, step, seen.as_ref().ok().copied());
        self.threads.answer(self.state, self.chosen.thread, seen?)
    }

    /// Ends a step, with the thread about to do `next`.
    #[inline]
    pub(super) fn finish(&mut self, next: &Op) -> Result<(), Halt> {
        self.arrive(next)?;
        if self.state.core.is_weak {
            self.state.weak.tidy(self.state.core.active);
        }
        Ok(())
    }

    #[inline]
    fn class(&self, op: &Op) -> Class {
        let (state, facts) = (&*self.state, &self.world.facts);
        let is_constant = |object| state.find(object).is_none();
        match *op {
            Op::Pick(_) | Op::Report(Event::Invoke(_)) => Class::Opening,
            Op::Report(Event::Create(_) | Event::Witness(_) | Event::Missed(_)) => Class::Quiet,
            Op::Report(_) => Class::Closing,
            _ if !self.world.fuses => Class::Visible,
            Op::Start | Op::Create { .. } | Op::Spin | Op::Choose(_) => Class::Quiet,
            Op::Atomic { object, op, .. } => match op.action {
                Action::Load | Action::LoadOnce if is_constant(object) => Class::Quiet,
                Action::LoadOnce if state.is_set_for_good(self.chosen.thread, object) => {
                    Class::Quiet
                }
                _ => Class::Visible,
            },
            Op::Now if !facts.clock_moves => Class::Quiet,
            Op::Fence(Fence::Plain(ordering)) if ordering != Ordering::SeqCst => Class::Quiet,
            Op::Fence(_) if !state.core.is_weak => Class::Quiet,
            Op::Read(_) | Op::Write { .. } if state.core.is_weak => Class::Quiet,
            Op::Read(object) if is_constant(object) => Class::Quiet,
            // The access must still be open when the step ends. See `sc`.
            Op::Read(_) | Op::Write { .. } => Class::Closing,
            Op::Lock(_) if !facts.locks_are_tried => Class::Opening,
            Op::Unlock { .. }
                if !facts.locks_are_tried && !state.has_open_access(self.chosen.thread) =>
            {
                Class::Closing
            }
            _ => Class::Visible,
        }
    }
}
