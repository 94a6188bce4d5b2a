//! What each operation does to a state.

use std::time::Duration;

use bagcheck_sync::engine::{
    Action, AtomicOp, Bell, Kind, Refs, ThreadNo, Timer, Value, Wait, Waking,
};

use super::Halt;
use super::facts::Fact;
use super::op::{Name, Op, Seen};
use super::state::{Act, Object, State, World};
use super::step::{Move, Threads};
use super::weak::Sort;
use crate::contract::{MAX_THREADS, Property, Witnesses};
use crate::verdict::Stop;

/// Whether a thread can move.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Readiness {
    Blocked,
    /// Only by a timeout or a spurious wake-up, which need never come.
    Might,
    Ready,
}

/// One thread acting on one state.
pub(super) struct Performer<'a, T> {
    pub(super) world: &'a World<'a>,
    pub(super) threads: &'a mut T,
    pub(super) state: &'a mut State,
    pub(super) chosen: &'a mut Move,
    pub(super) witnesses: &'a mut Witnesses,
}

impl State {
    #[inline]
    pub(super) fn readiness(&self, thread: ThreadNo, op: &Op) -> Readiness {
        let ready_if = |ready| if ready { Readiness::Ready } else { Readiness::Blocked };
        match *op {
            Op::Exit | Op::Rest => Readiness::Blocked,
            Op::Lock(lock) => ready_if(self.find(lock).is_none_or(|at| !self.objects[at].locked)),
            Op::Wait(wait) if self.is_rung(thread, wait) => Readiness::Ready,
            Op::Wait(Wait { timer, spurious, .. }) => match timer {
                Timer::Surely(_) => Readiness::Ready,
                Timer::At(time) if self.has_come(time) => Readiness::Ready,
                Timer::Maybe(_) => Readiness::Might,
                _ if spurious => Readiness::Might,
                _ => Readiness::Blocked,
            },
            _ => Readiness::Ready,
        }
    }

    #[inline]
    fn is_rung(&self, thread: ThreadNo, wait: Wait) -> bool {
        self.thread(thread).tokens & wait.bell.bit() != 0
    }

    fn has_come(&self, time: Duration) -> bool {
        time <= Duration::from_nanos(self.core.nanoseconds)
    }

    /// Whether any thread waits for a lock.
    pub(super) fn locked_out(&self, threads: &impl Threads) -> bool {
        self.core.spawned.iter().any(|thread| {
            let op = threads.pending(self, thread).op;
            matches!(op, Op::Lock(_) | Op::Wait(Wait { bell: Bell::Lock, .. }))
                && self.readiness(thread, &op) == Readiness::Blocked
        })
    }
}

impl<T: Threads> Performer<'_, T> {
    #[inline]
    fn me(&self) -> ThreadNo {
        self.chosen.thread
    }

    #[inline]
    fn is_racing(&self) -> bool {
        self.state.core.act == Act::Race
    }

    /// Carries out an operation that is not blocked, and returns what the thread learns.
    #[inline]
    pub(super) fn perform(&mut self, op: &Op) -> Result<Seen, Halt> {
        let (me, is_weak) = (self.me(), self.state.core.is_weak);
        self.state.core.operations += 1;
        self.state.weak.operation = self.state.core.operations;
        match *op {
            Op::Start | Op::Exit | Op::Spin | Op::Pause => {}
            Op::Choose(options) | Op::Pick(options) => {
                return Ok(u64::from(self.chosen.choose(options)).into());
            }
            Op::Report(event) => {
                let monitor = &mut self.state.core.monitor;
                return Ok(u64::from(
                    monitor.observe(&self.world.rules, me, event, self.witnesses)?.0,
                )
                .into());
            }
            Op::Atomic { object, op, .. } => return self.atomic(object, op),
            Op::Fence(fence) if is_weak => self.state.weak.fence(me, fence),
            Op::Fence(_) => {}
            Op::Read(object) => return self.access(object, false, None),
            Op::Write { object, contents } => return self.access(object, true, contents),
            Op::Lock(object) => {
                self.state.core.monitor.locks(me)?;
                return self.lock(object);
            }
            Op::TryLock(object) => {
                self.require(Fact::LocksAreTried)?;
                return self.lock(object);
            }
            Op::Unlock { object, contents } => {
                let at = self.state.writable(self.world, object)?;
                (self.state.objects[at].locked, self.state.objects[at].value) = (false, contents);
                self.state.close_accesses(me);
                if is_weak {
                    self.state.weak.unlock(me, object);
                }
            }
            Op::Ring { thread, bell } => self.ring(thread, bell),
            Op::Wait(wait) => return Ok((self.wake(wait)? as u64).into()),
            Op::Now => {
                // The teardown, too, must see the time that passed in the race.
                if self.state.core.act != Act::Prologue {
                    self.world.facts.require(Fact::ClockIsRead)?;
                }
                return Ok(self.state.core.nanoseconds.into());
            }
            Op::Create { object, kind, initial } => self.create(object, kind, initial)?,
            Op::Spawn => return self.spawn(),
            Op::Rest => {
                let locked_out = self.state.locked_out(self.threads);
                self.state.core.monitor.at_rest(&self.world.rules, locked_out, self.witnesses)?;
            }
            Op::LostEntry => return Err(self.state.core.monitor.lost_entry().into()),
        }
        Ok(Seen::default())
    }

    /// Notes that the thread has reached `op`, and stopped.
    #[inline]
    pub(super) fn arrive(&mut self, op: &Op) -> Result<(), Halt> {
        let me = self.me();
        match *op {
            Op::Exit | Op::Wait(Wait { bell: Bell::Dismiss, .. }) => {
                self.state.core.active.remove(me);
                self.state.thread_mut(me).tokens &= Bell::Dismiss.bit();
            }
            Op::Wait(wait) if !self.state.is_rung(me, wait) && !self.state.thread(me).asleep => {
                self.state.thread_mut(me).asleep = true;
                self.state.core.monitor.slept(&self.world.rules, me, self.witnesses)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn require(&self, fact: Fact) -> Result<(), Halt> {
        if self.is_racing() { self.world.facts.require(fact) } else { Ok(()) }
    }

    #[cold]
    fn race(&self, what: &str) -> Halt {
        let message = format!(
            "thread {} {what}, and nothing orders that after another thread's access",
            self.me().0
        );
        Property::DataRace.broken(message).into()
    }

    /// Using an object must happen after making it.
    #[inline]
    fn check_made(&mut self, object: Name) -> Result<(), Halt> {
        if self.state.weak.races(self.chosen.thread, object, false) {
            return Err(self.race("uses a new object"));
        }
        Ok(())
    }

    #[inline]
    fn atomic(&mut self, object: Name, op: AtomicOp) -> Result<Seen, Halt> {
        let (me, narrow) = (self.me(), self.world.narrow);
        let found = self.state.find(object);
        if found.is_some() && self.state.core.is_weak {
            self.check_made(object)?;
            return self.state.weak.atomic(
                (me, object, op),
                (narrow, self.world.weakest_read),
                self.chosen,
            );
        }
        let old = match found {
            Some(at) => self.state.objects[at].value,
            None => self.world.constant(object)?.value,
        };
        let may_fail = matches!(op.action, Action::CompareExchange { weak: true, .. });
        let new = op.action.result(old).filter(|_| !may_fail || self.chosen.choose(2) == 0);
        if let Some(new) = new {
            let at = self.state.writable(self.world, object)?;
            self.state.objects[at].value = new;
            self.state.close_accesses(me);
        }
        Ok(Seen::of(op.action, old, new.is_some(), narrow))
    }

    #[inline]
    fn access(
        &mut self,
        object: Name,
        writes: bool,
        contents: Option<Value>,
    ) -> Result<Seen, Halt> {
        let me = self.me();
        let at = match self.state.find(object) {
            Some(at) => at,
            None if writes => self.state.writable(self.world, object)?,
            None => return Ok(self.world.constant(object)?.value.into()),
        };
        let races = match self.state.core.is_weak {
            true => self.state.weak.races(me, object, writes),
            false => self.is_racing() && self.state.objects[at].open.open(me, writes),
        };
        if races {
            return Err(self.race(match (self.state.objects[at].kind, writes) {
                (Kind::Payload, _) => "uses an entry",
                (_, true) => "writes a cell",
                (_, false) => "reads a cell",
            }));
        }
        if self.state.core.is_weak {
            self.state.weak.access(me, object, writes)?;
        }
        let value = &mut self.state.objects[at].value;
        Ok(std::mem::replace(value, contents.unwrap_or(*value)).into())
    }

    #[inline]
    fn lock(&mut self, object: Name) -> Result<Seen, Halt> {
        let at = self.state.writable(self.world, object)?;
        if self.state.core.is_weak {
            self.check_made(object)?;
        }
        if std::mem::replace(&mut self.state.objects[at].locked, true) {
            return Ok(Seen { failed: true, ..Seen::default() });
        }
        if self.state.core.is_weak {
            self.state.weak.lock(self.chosen.thread, object);
        }
        // The holder's history now has the contents, and nobody else can see them.
        Ok(std::mem::take(&mut self.state.objects[at].value).into())
    }

    fn ring(&mut self, thread: ThreadNo, bell: Bell) {
        let me = self.me();
        self.state.close_accesses(me);
        if self.is_racing() && !self.state.core.active.contains(thread) {
            return;
        }
        self.state.thread_mut(thread).tokens |= bell.bit();
        self.state.core.monitor.rang(&self.world.rules, me, thread);
        if self.state.core.is_weak && bell == Bell::Park {
            self.state.weak.ring(me, thread);
        }
    }

    fn wake(&mut self, wait: Wait) -> Result<Waking, Halt> {
        let me = self.me();
        self.state.thread_mut(me).asleep = false;
        if self.state.is_rung(me, wait) {
            self.state.thread_mut(me).tokens &= !wait.bell.bit();
            if self.state.core.is_weak && wait.bell == Bell::Park {
                self.state.weak.wake(me);
            }
            return Ok(Waking::Rung);
        }
        self.state.core.monitor.stirred(me);
        let passed = match wait.timer {
            Timer::Maybe(passed) | Timer::Surely(passed) => Some(passed),
            Timer::At(time) => self.state.has_come(time).then_some(Duration::ZERO),
            Timer::Never => None,
        };
        let Some(passed) = passed.filter(|_| !wait.spurious || self.chosen.choose(2) == 0) else {
            return Ok(Waking::Spurious);
        };
        if !passed.is_zero() && !self.world.facts.clock_is_read && self.has_alarm() {
            self.require(Fact::ClockIsRead)?;
        }
        if !passed.is_zero() && (self.world.facts.clock_is_read || !self.is_racing()) {
            self.require(Fact::ClockMoves)?;
            let passed = u64::try_from(passed.as_nanos()).unwrap_or(u64::MAX);
            self.state.core.nanoseconds = self.state.core.nanoseconds.saturating_add(passed);
        }
        Ok(Waking::Expired)
    }

    /// Whether a thread waits for a time of day, which it may have worked out before the race.
    fn has_alarm(&self) -> bool {
        self.state.core.active.iter().any(|thread| {
            let op = self.threads.pending(self.state, thread).op;
            matches!(op, Op::Wait(Wait { timer: Timer::At(_), .. }))
        })
    }

    fn create(&mut self, name: Name, kind: Kind, value: Value) -> Result<(), Halt> {
        let object = Object { name, kind, value, locked: false, open: Default::default() };
        self.state.insert(object);
        if self.state.core.is_weak {
            self.state.declare(object)?;
            self.state.weak.access(self.chosen.thread, name, true)?;
        }
        Ok(())
    }

    fn spawn(&mut self) -> Result<Seen, Halt> {
        let (me, child) = (self.me(), ThreadNo(self.state.core.spawned.len()));
        if child.index() == MAX_THREADS {
            return Err(Stop::Incomplete(format!("a run has at most {MAX_THREADS} threads")).into());
        }
        self.state.core.spawned.insert(child);
        self.state.core.active.insert(child);
        self.state.close_accesses(me);
        if self.state.core.is_weak {
            self.state.weak.spawn(me);
        }
        self.threads.spawn(self.state, me, child)?;
        let mut refs = Refs::default();
        refs.position(child);
        Ok(Value { bits: 0, refs }.into())
    }
}

impl State {
    /// Tells weak memory of an object.
    pub(super) fn declare(&mut self, object: Object) -> Result<(), Halt> {
        match object.kind {
            Kind::Word(_) => self.weak.declare(object.name, Sort::Write, object.value),
            Kind::Mutex => self.weak.declare(object.name, Sort::Unlock, Value::default()),
            Kind::Latch | Kind::Cell | Kind::Payload => Ok(()),
        }
    }
}
