//! One move of the search: a thread takes as many operations as it safely can in one go.
//!
//! Only some operations can be told apart by where they fall among other threads' operations.
//! The rest commute, so they are moved next to a neighbour (Lipton's reduction). A step is
//!
//! ```text
//!   operations that can be put off,   at most one that commutes with nothing,   those that can be early
//! ```
//!
//! with those that always commute anywhere. Taking a lock can be put off. Releasing one can be done
//! early: nothing is lost by doing it at once. A monitor says which its own events are, and `reorder`
//! adds loads and stores.
//!
//! Moving a lock changes who is blocked when, and so which switches are preemptions. So while those
//! are counted, only what always commutes is moved, which blocks nobody.

mod farewell;
mod liberties;
mod notices;
mod objects;
mod orderings;
mod orderly;
mod owners;
mod perform;
mod phases;
mod reorder;
mod twins;
mod waits;

use bagcheck_sync::engine::{Action, Fence, ThreadNo};

use crate::choice::{Footprint, Move, Source};
use crate::facts::Fact;
use crate::halt::Halt;
use crate::monitor::{Commutes, Monitor};
use crate::movers::Readiness;
use crate::op::{Focus, Name, Op, Seen, Step};
use crate::sets::ThreadSet;
use crate::sharing::{Sharing, Use, Uses};
use crate::state::{Phase, State};
use crate::world::World;

/// The result of anything that can halt a search with the monitor `M`.
pub(crate) type Halting<T, M> = Result<T, Halt<<M as Monitor>::Property>>;

/// Says what each thread does next: the memo, or the real code.
pub(crate) trait Threads<M: Monitor> {
    fn pending(&self, state: &State<M>, thread: ThreadNo) -> Step<M::Event>;

    /// Moves the thread on. Returns whether it went back round a spin loop.
    fn answer(&mut self, state: &mut State<M>, thread: ThreadNo, seen: Seen) -> Halting<bool, M>;

    fn spawn(&mut self, state: &mut State<M>, parent: ThreadNo, child: ThreadNo) -> Halting<(), M>;

    /// Hears of each operation just after it is performed, whether or not that went well.
    fn note(&mut self, _: &State<M>, _: &Move, _: &Step<M::Event>, _: Option<Seen>) {}
}

/// A thread that spins on a constant never comes to an operation that ends its step.
const MOST_OPERATIONS: u32 = 200;

/// One thread acting on one state.
pub(crate) struct Performer<'a, M: Monitor, T> {
    pub(crate) world: &'a World<'a, M>,
    pub(crate) threads: &'a mut T,
    pub(crate) state: &'a mut State<M>,
    pub(crate) chosen: &'a mut Move,
    pub(crate) evidence: &'a mut M::Evidence,
    pub(crate) sharing: &'a mut Sharing,
    /// The way that an atomic operation must go, in place of what `chosen` says.
    pub(crate) source: Option<Source>,
}

impl<M: Monitor, T: Threads<M>> Performer<'_, M, T> {
    #[inline]
    fn me(&self) -> ThreadNo {
        self.chosen.thread
    }

    #[inline]
    pub(crate) fn pending(&self) -> Step<M::Event> {
        let mut step = self.threads.pending(self.state, self.me());
        if let Some(weakening) = &self.world.task.limits.tuning.weakening {
            weakening.apply(&mut step);
        }
        if let Op::Atomic { op, .. } = &mut step.op
            && let Action::CompareExchange { weak: may_fail @ true, .. } = &mut op.action
        {
            *may_fail = self.world.has_spurious_left(self.state, self.me());
        }
        step
    }

    #[inline]
    fn is_racing(&self) -> bool {
        self.state.core.phase == Phase::Race
    }

    #[inline]
    fn is_unexplored(&self) -> bool {
        self.state.core.turns.focus != Focus::On && !self.world.is_closure && self.is_racing()
    }

    #[inline]
    fn is_ready(&self, step: &Step<M::Event>) -> bool {
        self.world.readiness(self.state, self.me(), step) == Readiness::Ready
    }

    /// Takes one step of a thread that is not blocked. Returns whether it went round a spin loop.
    #[inline]
    pub(crate) fn step(&mut self) -> Halting<bool, M> {
        (self.chosen.made, self.chosen.is_by_luck, self.chosen.has_jumped) = (0, false, false);
        let (mut is_ending, mut has_yielded, mut folded, mut locked) = (false, false, false, None);
        (self.chosen.footprint, self.chosen.may_write) = (Footprint::Deferrable, false);
        self.chosen.has_waited = false;
        let (mut step, mut reads, mut seen) =
            (self.pending(), reorder::Reads::default(), Seen::default());
        let (mut commutes, reorders) = (self.commutes(&step.op), self.reorders());
        let mut accesses = 0;
        // A count that nobody reads, for as long as the step has only dropped shares of it.
        let mut dropped = self.unread_count(&step.op);
        for _ in 0..MOST_OPERATIONS {
            has_yielded |= matches!(step.op, Op::Spin);
            dropped.take_if(|_| self.may_race_unseen(&step.op));
            folded |= self.operate(&step, &mut seen)?;
            if self.can_be_put_off(&step.op, seen) && commutes != Commutes::Always {
                (commutes, locked) = (Commutes::Later, None);
            }
            let footprint = if reorders {
                self.footprint(&step.op, commutes, seen)
            } else {
                Footprint::Lasting
            };
            self.chosen.footprint = self.chosen.footprint.max(footprint);
            accesses += u32::from(matches!(step.op, Op::Atomic { .. } | Op::Read(_)));
            // A turn that cannot be put off cannot be dropped either, with a read that may race.
            if accesses > 1 && self.chosen.footprint == Footprint::Idle {
                self.chosen.footprint = Footprint::Lasting;
            }
            self.chosen.may_write |= Self::accounts_for_writes(&step.op);
            if matches!(step.op, Op::Atomic { .. })
                && matches!(commutes, Commutes::Later | Commutes::Never)
            {
                commutes = Commutes::Never;
                if footprint == Footprint::Deferrable {
                    commutes = Commutes::Later;
                    reads.note(&step);
                }
            }
            dropped.take_if(|&mut count| !farewell::can_include(count, &step.op, commutes, seen));
            is_ending |= matches!(commutes, Commutes::Never | Commutes::Earlier);
            if let (Op::Lock(lock), Commutes::Later) = (step.op, commutes) {
                locked = Some(lock);
            }
            step = self.pending();
            if let (Op::Lock(_), Some(outer), false) = (step.op, locked, is_ending) {
                self.note_use(outer, Use::LockAndAskForMore);
            }
            let may_begin = step.op.may_begin_race() && self.state.core.phase == Phase::Setup;
            if self.chosen.is_full() || !self.is_ready(&step) || may_begin {
                break;
            }
            commutes = self.commutes(&step.op);
            let goes_on = match (commutes, &step.op) {
                (Commutes::Always | Commutes::Earlier, _) => true,
                // The thread had this share too, so nobody could tell when it dropped the others.
                (_, op) if dropped.is_some() && op.dropped_share() == dropped => true,
                _ if is_ending => false,
                // Stopping between two locks is how deadlocks are found. But a deadlock of threads that
                // have each only just taken their first needs each second lock to be somebody's first.
                (_, &Op::Lock(inner)) => locked.is_none() || self.is_spared(inner, Uses::NESTING),
                (_, Op::Wait(_) | Op::Spin) => false,
                _ => !reads.is_repeated_by(&step),
            };
            if !goes_on {
                break;
            }
        }
        self.chosen.is_farewell = dropped.is_some() && step.op == Op::Exit && self.chosen.made == 0;
        // It may wait here for ever, only because of how another thread's step was fused.
        if let Op::Lock(object) | Op::Take { object } = step.op {
            self.note_use(object, Use::Update);
        }
        if self.world.is_closure || self.state.core.turns.focus != Focus::On {
            self.count_turn(&step, has_yielded);
        }
        self.finish(&step.op)?;
        Ok(folded)
    }

    /// Takes one operation, and puts what the thread learns in `told`.
    #[inline]
    pub(crate) fn operate(&mut self, step: &Step<M::Event>, told: &mut Seen) -> Halting<bool, M> {
        let seen = self.perform(step).and_then(|seen| match step.op {
            Op::Read(_) | Op::Write { .. } | Op::Drop(_)
                if seen.failed && !self.world.doubts_races =>
            {
                Err(self.plain_race(&step.op))
            }
            _ => Ok(seen),
        });
        self.threads.note(self.state, self.chosen, step, seen.as_ref().ok().copied());
        *told = seen?;
        let folded = match self.threads.answer(self.state, self.chosen.thread, *told) {
            Err(Halt::Raced) => Err(self.plain_race(&step.op)),
            answered => answered,
        }?;
        Ok(folded | self.settle_counts(&step.op)?)
    }

    /// Ends a step, with the thread about to do `next`.
    #[inline]
    pub(crate) fn finish(&mut self, next: &Op<M::Event>) -> Halting<(), M> {
        self.arrive(next)?;
        if !self.state.core.is_weak {
            return Ok(());
        }
        if self.world.is_closure {
            // Otherwise nothing that it has yet to hear of could be forgotten.
            for joiner in self.state.core.active.iter() {
                if let Op::Join(thread) = self.threads.pending(self.state, joiner).op {
                    let awaited = self.world.awaited_with(thread) & self.state.core.spawned;
                    awaited.iter().for_each(|thread| self.state.weak.shadow(joiner, thread));
                }
            }
        }
        let viewers = self.keep_views();
        self.state.weak.tidy(viewers, self.world.drops_outdone);
        Ok(())
    }

    fn count_turn(&mut self, next: &Step<M::Event>, has_yielded: bool) {
        let me = self.me();
        // loom yields after a spurious wake-up, so a wait that may have one gives way too.
        let gives_way = matches!(next.op, Op::Spin)
            || matches!(next.op, Op::Take { object } if self.state.may_be_spurious(object))
            || !self.is_ready(next);
        let (bound, turns) = (self.world.preemptions, &mut self.state.core.turns);
        if turns.last != me {
            let preemptions = turns.preemptions.saturating_add(turns.could_go_on.into());
            (turns.preemptions, turns.lone_yields) = (preemptions.min(bound.unwrap_or(0)), 0);
        }
        turns.lone_yields = turns.lone_yields.saturating_add(has_yielded.into());
        let is_counted = bound.is_some() || turns.focus != Focus::On;
        (turns.last, turns.could_go_on) = (me, is_counted && !gives_way);
    }

    /// Whether no other thread will make any of these uses of `object`. See `sharing`.
    #[inline]
    fn is_spared(&mut self, object: Name, uses: Uses) -> bool {
        let me = self.me();
        let gone = (self.state.core.spawned - self.remaining()) | ThreadSet::of(me);
        let others = ThreadSet::ALL - gone;
        self.learns_sharing() && self.sharing.is_spared(me, others, object, uses)
    }

    #[inline]
    fn rivals(&self) -> ThreadSet {
        let gone = self.state.thread(self.me()).joined | self.outlived_racers();
        self.state.core.spawned - gone - ThreadSet::of(self.me())
    }

    #[inline]
    fn note_use(&mut self, object: Name, how: Use) {
        if self.learns_sharing() {
            let rivals = self.rivals();
            self.sharing.note(self.chosen.thread, rivals, object, how);
            self.note_user(object, rivals);
        }
    }

    #[inline]
    fn note_user(&mut self, object: Name, rivals: ThreadSet) {
        if self.sharing.has_owners()
            && let Some(at) = self.state.find(object)
        {
            let user = &mut self.state.objects[at].user;
            *user = self.sharing.pass(object, *user, self.chosen.thread, rivals);
        }
    }

    #[inline]
    fn learns_sharing(&self) -> bool {
        self.sharing.is_on() && self.is_racing()
    }

    #[inline]
    fn is_alone(&self) -> bool {
        self.learns_sharing() && self.remaining() == ThreadSet::of(self.me())
    }

    /// The object that an operation uses, and how.
    #[inline]
    fn usage(&self, op: &Op<M::Event>) -> Option<(Name, Use)> {
        Some(match *op {
            Op::Atomic { is_plain: true, .. } if self.state.core.is_weak => return None,
            Op::Atomic { object, op, .. } => match op.action {
                Action::Load | Action::LoadOnce => (object, Use::Load),
                Action::Tally(u64::MAX) => {
                    let count = self.state.objects[self.state.find(object)?].latest.value.bits;
                    (object, if count == 1 { Use::ReleaseLast } else { Use::Release })
                }
                Action::Tally(_) | Action::Hold(_) => (object, Use::Retain),
                Action::CompareExchange { .. } | Action::SetBits { .. } => (object, Use::Update),
                _ => (object, Use::Modify),
            },
            Op::Await { object, .. } => (object, Use::Load),
            Op::TryLock(object) => (object, Use::TryLock),
            Op::Lock(object) | Op::Post(object) => (object, Use::Update),
            Op::Unlock { object, .. } | Op::Take { object, .. } => (object, Use::Update),
            Op::Read(object) => (object, Use::PlainRead),
            Op::Write { object, .. } | Op::Drop(object) => (object, Use::PlainWrite),
            _ => return None,
        })
    }

    /// Whether no other thread can tell when this operation happens, since none shares its object.
    fn is_undisturbed(&mut self, op: &Op<M::Event>) -> bool {
        if self.is_alone() {
            return !matches!(op, Op::Spawn | Op::Focus(_) | Op::Spin | Op::Dismiss);
        }
        let Some((object, how)) = self.usage(op) else { return false };
        let is_plain = matches!(how, Use::PlainRead | Use::PlainWrite);
        match op {
            _ if is_plain && self.state.core.is_weak => return true,
            // A pool's threads switch at each write, which gives the others a chance to see whatever
            // is being changed beside it through std's own types. `reorder` looks out for that itself.
            Op::Atomic { built_in: false, .. }
                if matches!(how, Use::Modify | Use::Update)
                    && !self.world.is_closure
                    && !self.reorders() =>
            {
                return false;
            }
            // It would close the access before any other thread had met it.
            _ if !is_plain && self.state.has_open_access(self.me()) => return false,
            _ => {}
        }
        self.is_spared(object, how.conflicts())
    }

    /// The atomic or lock that `op` uses, if another thread may use it as plain memory.
    #[inline]
    fn contested(&mut self, op: &Op<M::Event>) -> Option<Name> {
        let (Op::Atomic { object, .. }
        | Op::Lock(object)
        | Op::TryLock(object)
        | Op::Unlock { object, .. }) = *op
        else {
            return None;
        };
        let is_contested = if self.sharing.is_on() {
            !self.is_alone() && !self.is_spared(object, Uses::OWNING)
        } else {
            let (facts, state) = (&self.world.facts, &*self.state);
            let is_used_plainly =
                |at: usize| facts.holds(Fact::UsedPlainly(state.objects[at].made_at));
            facts.any_is_used_plainly() && state.find(object).is_some_and(is_used_plainly)
        };
        is_contested.then_some(object)
    }

    fn is_never_tried(&mut self, lock: Name) -> bool {
        match self.learns_sharing() {
            true => self.is_spared(lock, Uses::TRYING),
            false => !self.world.facts.locks_are_tried,
        }
    }

    #[inline]
    fn commutes(&mut self, op: &Op<M::Event>) -> Commutes {
        match *op {
            // There is only one schedule, so a step can go on until the thread gives way.
            Op::Spin | Op::Focus(_) if self.is_unexplored() => return Commutes::Never,
            _ if self.is_unexplored() => return Commutes::Always,
            // A timer that fired after the rest was judged would leave the model halfway through its work.
            Op::Focus(Focus::Off) if !self.world.is_closure => return Commutes::Always,
            Op::Pick(_) => return Commutes::Later,
            Op::Report(event) => return M::commutes(&event),
            Op::Linger(gap) => return self.linger_commutes(gap),
            Op::Own(_) => return Commutes::Always,
            _ if !self.world.fuses => return Commutes::Never,
            _ if self.world.is_formality(self.state, self.me(), op) => return Commutes::Earlier,
            // Whatever races with it has left its mark, or will find the object gone.
            Op::Drop(_) => return Commutes::Always,
            // It leaves no mark here, so the other thread must get a turn just before it.
            Op::Atomic { .. } | Op::TryLock(_) | Op::Unlock { .. }
                if !self.state.core.is_weak && self.contested(op).is_some() =>
            {
                return Commutes::Never;
            }
            _ if self.learns_sharing() && self.is_undisturbed(op) => return Commutes::Always,
            _ => {}
        }
        let (state, world, me) = (&*self.state, self.world, self.me());
        let is_constant = |object| !world.is_closure && state.find(object).is_none();
        match *op {
            Op::Start | Op::Create { .. } | Op::Describe { .. } | Op::Choose(_) => Commutes::Always,
            // Others get a turn here, since a test may watch them through memory that is out of sight.
            Op::Spin if world.is_closure || state.snapshot.is_some() => Commutes::Later,
            // A join is only taken once its thread has ended, which nothing undoes.
            Op::Spin | Op::Join(_) => Commutes::Always,
            // Any access that could tell when it happens is a data race, whenever it happens.
            Op::Atomic { is_plain: true, .. } if state.core.is_weak => Commutes::Always,
            Op::Atomic { object, op, built_in, .. } => match op.action {
                Action::Load | Action::LoadOnce if is_constant(object) => Commutes::Always,
                // Every use of the word is under one latch.
                Action::Hold(_) if !state.has_open_access(me) => Commutes::Always,
                Action::LoadOnce if state.is_set_for_good(me, object) => Commutes::Always,
                action => self.access_commutes(action, built_in),
            },
            Op::Now if !world.facts.clock_moves || self.is_unread(self.pending().site) => {
                Commutes::Always
            }
            Op::Fence(Fence::Plain(_)) => Commutes::Always,
            Op::Fence(_) if !state.core.is_weak => Commutes::Always,
            Op::Read(_) | Op::Write { .. } if state.core.is_weak => Commutes::Always,
            Op::Read(object) if is_constant(object) => Commutes::Always,
            // The access must still be open when the step ends. See `sc`.
            Op::Read(_) | Op::Write { .. } => Commutes::Earlier,
            _ if world.preemptions.is_some() => Commutes::Never,
            Op::Unlock { .. } | Op::Spawn | Op::Ring { .. } if state.has_open_access(me) => {
                Commutes::Never
            }
            Op::Spawn
                if world.is_closure || state.core.is_lining_up || state.snapshot.is_some() =>
            {
                Commutes::Earlier
            }
            // It tells the thread nothing. A change that is undone before it looks is of no use to it.
            Op::Await { .. } => Commutes::Later,
            Op::Ring { .. } | Op::Wait(_) => self.notice_commutes(op),
            Op::Lock(lock) if self.is_never_tried(lock) => Commutes::Later,
            Op::Unlock { object, .. } if self.is_never_tried(object) => Commutes::Earlier,
            _ => Commutes::Never,
        }
    }
}
