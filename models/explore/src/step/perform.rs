//! What each operation does to a state.

use bagcheck_sync::engine::{
    Action, AtomicOp, Bell, Format, Kind, Refs, ThreadNo, Timer, Value, Wait,
};

use super::{Halting, Performer, Threads};
use crate::facts::Fact;
use crate::halt::Halt;
use crate::limits::Shortfall;
use crate::monitor::{Monitor, Scheduling};
use crate::op::{Focus, Making, Name, Op, Seen, Step};
use crate::sets::{MAX_THREADS, ThreadSet};
use crate::sharing::{Use, Uses};
use crate::state::Object;
use crate::verdict::Failure;
use crate::weak::{Access, Audience, Latest, Met, Sort};
use crate::words::Who;

impl<M: Monitor, T: Threads<M>> Performer<'_, M, T> {
    /// Carries out an operation that is not blocked, and returns what the thread learns.
    #[inline]
    pub(super) fn perform(&mut self, step: &Step<M::Event>) -> Halting<Seen, M> {
        let op = &step.op;
        let (me, is_weak) = (self.me(), self.state.core.is_weak);
        self.state.core.operations += 1;
        if is_weak {
            self.state.weak.make_room()?;
            self.visit(op);
            self.acquire_as_sole_owner(op);
        }
        let is_watched = self.world.is_closure
            || self.sharing.is_on()
            || (is_weak && self.contested(op).is_some());
        let usage = if is_watched { self.usage(op) } else { None };
        if let Some((object, how)) = usage {
            self.note_use(object, how);
        }
        match *op {
            Op::Start | Op::Exit | Op::Pause | Op::Panic => {}
            Op::Linger(_) | Op::Own(_) => {}
            Op::Recount { object, by, .. } => {
                return Ok(u64::from(self.recount(object, by)?).into());
            }
            Op::Spin if self.world.facts.yields_count => self.give_way(),
            Op::Spin => {}
            Op::Choose(options) => return Ok(u64::from(self.choose(options)).into()),
            Op::Pick(options) => {
                self.end_call();
                return Ok(u64::from(self.choose(options)).into());
            }
            Op::Report(event) => {
                let (core, rules) = (&mut self.state.core, &self.world.task.model.rules);
                core.events += 1;
                let reply = core.monitor.observe(rules, me, event, self.evidence)?;
                return Ok(u64::from(reply.0).into());
            }
            Op::Atomic { object, op, is_plain, .. } => {
                let seen = self.atomic(object, op, usage.map(|usage| usage.1), is_plain)?;
                if matches!(op.action, Action::CompareExchange { expected, .. } if seen.failed && seen.value == expected)
                {
                    self.state.thread_mut(me).spurious += 1;
                    self.chosen.is_by_luck = true;
                }
                return Ok(seen);
            }
            Op::Fence(fence) if is_weak => {
                self.allow_fence(fence)?;
                self.state.weak.fence(me, fence);
            }
            Op::Fence(_) => {}
            Op::Read(object) => return self.access(object, Use::PlainRead, None),
            Op::Write { object, contents } => {
                return self.access(object, Use::PlainWrite, contents);
            }
            Op::Drop(object) => return self.retire(object),
            Op::Describe { object, contents } => {
                let at = self.writable(object)?;
                self.state.objects[at].latest.value = contents;
            }
            Op::Lock(object) => {
                self.notice(Scheduling::Locks)?;
                self.leave_use_of_lock(usage, Kind::Latch);
                return self.lock(object);
            }
            Op::Await { object, .. } => {
                self.notice(Scheduling::Locks)?;
                self.see_change(object)?;
            }
            Op::TryLock(object) => {
                if !self.learns_sharing() {
                    self.require(Fact::LocksAreTried)?;
                }
                self.leave_use_of_lock(usage, Kind::Mutex);
                return self.try_lock(object);
            }
            Op::Unlock { object, contents } => {
                self.leave_use_of_lock(usage, Kind::Mutex);
                self.release(object, false, contents)?;
            }
            Op::Post(object) => self.release(object, true, Value::default())?,
            Op::Take { object, .. } => return self.take(object),
            Op::Ring { thread, bell } => self.ring(thread, bell)?,
            Op::Wait(wait) => return Ok((self.wake(wait, step.site)? as u64).into()),
            Op::Now => return self.read_clock(),
            Op::Create { object, kind, initial, making } => {
                self.create(object, kind, initial, making);
            }
            Op::Spawn => return self.spawn(),
            Op::Join(thread) => {
                let joined = self.state.thread(thread).joined | ThreadSet::of(thread);
                self.state.thread_mut(me).joined = self.state.thread(me).joined | joined;
                self.state.close_accesses(thread);
            }
            Op::Focus(_) if self.state.core.turns.focus == Focus::OffForGood => {}
            Op::Focus(focus) => {
                // A phased model keeps track of turns only while it is unfocused.
                let turns = &mut self.state.core.turns;
                (turns.focus, turns.could_go_on) =
                    (focus, turns.could_go_on && self.world.is_closure);
            }
            Op::BeginRace => self.begin_race(),
            Op::Rest => return self.rest(),
            Op::Dismiss => self.state.core.spawned.iter().for_each(|thread| self.dismiss(thread)),
        }
        Ok(Seen::default())
    }

    /// Notes that the thread has reached `op`, and stopped.
    #[inline]
    pub(super) fn arrive(&mut self, op: &Op<M::Event>) -> Halting<(), M> {
        let me = self.me();
        match *op {
            Op::Pick(_) => self.end_call(),
            Op::Rest => {
                self.state.core.active.remove(me);
                self.state.core.is_lining_up = false;
            }
            Op::Wait(wait) if self.state.is_rung(me, wait) => {}
            Op::Exit | Op::Wait(Wait { bell: Bell::Dismiss, .. }) => {
                self.end_call();
                self.state.core.active.remove(me);
                self.state.core.turns.without_news.remove(me);
                self.state.thread_mut(me).tokens = 0;
                if matches!(op, Op::Exit) {
                    self.state.core.ended.insert(me);
                }
            }
            Op::Wait(Wait { timer, .. }) if !self.state.thread(me).asleep => {
                self.state.thread_mut(me).asleep = true;
                if let Timer::Maybe(timeout) | Timer::Surely(timeout) = timer {
                    self.state.thread_mut(me).timers.deadline =
                        self.state.core.clock.after(timeout);
                }
                self.notice(Scheduling::Sleeps)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Starts afresh what is bounded for each call.
    #[inline]
    fn end_call(&mut self) {
        let thread = self.state.thread_mut(self.chosen.thread);
        (thread.spurious, thread.timers) = Default::default();
    }

    #[inline]
    pub(super) fn choose(&mut self, options: u8) -> u8 {
        if self.state.core.turns.focus == Focus::On { self.chosen.choose(options) } else { 0 }
    }

    /// Once `sharing` is contradicted, a write may carry too little. The run goes on to learn more,
    /// and reads only the latest values, so that the code never sees what cannot happen.
    #[inline]
    fn may_be_stale(&self) -> bool {
        self.state.core.turns.focus == Focus::On && !self.sharing.is_contradicted()
    }

    #[inline]
    pub(super) fn notice(&mut self, scheduling: Scheduling) -> Halting<(), M> {
        let (me, rules) = (self.me(), &self.world.task.model.rules);
        Ok(self.state.core.monitor.notice(rules, me, scheduling, self.evidence)?)
    }

    pub(super) fn require(&self, fact: Fact) -> Result<(), Fact> {
        if self.is_racing() { self.world.facts.require(fact) } else { Ok(()) }
    }

    /// Under fair yields, the thread reads nothing stale after this, and does not get past its next
    /// yield until another thread has changed something.
    fn give_way(&mut self) {
        self.state.core.turns.without_news.insert(self.chosen.thread);
        if self.state.core.is_weak {
            self.state.weak.catch_up(self.chosen.thread);
        }
    }

    /// The thread has changed something that others may be waiting for, and that could publish its
    /// plain accesses.
    #[inline]
    pub(super) fn publish(&mut self) {
        let (me, turns) = (self.me(), &mut self.state.core.turns);
        turns.without_news = turns.without_news & ThreadSet::of(me);
        self.state.close_accesses(me);
    }

    /// The position of an object that is about to be written.
    #[inline]
    pub(super) fn writable(&mut self, name: Name) -> Halting<usize, M> {
        if let Some(at) = self.state.find(name) {
            return Ok(at);
        }
        let constant = *self.constant(name)?;
        if self.is_racing() {
            Err(Fact::Written(name).into())
        } else {
            Ok(self.state.insert(constant))
        }
    }

    /// An object that is not in the state. Unless the race never writes it, it has been dropped.
    #[inline]
    fn constant(&self, name: Name) -> Halting<&Object, M> {
        self.world.constants.get(&name).ok_or_else(|| self.race("uses an object that is dropped"))
    }

    #[cold]
    fn race(&self, what: &str) -> Halt<M::Property> {
        let who = Who(self.me(), self.world.is_closure);
        let message =
            format!("{who} {what}, and nothing orders that after another thread's access");
        Failure::DataRace.with(message).into()
    }

    /// Whether an access of this sort is a data race under weak memory.
    #[inline]
    fn races(&mut self, object: Name, sort: Sort) -> bool {
        let Some(operation) = self.state.weak.race(self.me(), object, sort) else { return false };
        self.state.core.met = Met { operation, next: None };
        true
    }

    /// Taking a lock must happen after making it, and after each `get_mut`.
    #[inline]
    fn check_lock(&mut self, at: usize) -> Halting<(), M> {
        let races = match self.state.core.is_weak {
            true => self.races(self.state.objects[at].name, Sort::Unlock),
            false => self.is_being_written(at),
        };
        if races { Err(self.race("uses a lock")) } else { Ok(()) }
    }

    /// Whether another thread's plain write is open. See `sc`.
    #[inline]
    fn is_being_written(&self, at: usize) -> bool {
        let others = self.state.objects[at].open.writers - ThreadSet::of(self.me());
        !others.is_empty() && self.is_racing()
    }

    /// Leaves a use of a lock of this kind for its drop, or a `get_mut`, to race with. A mutex is
    /// in use until it is unlocked. A latch is released from within, so only taking it counts.
    #[inline]
    fn leave_use_of_lock(&mut self, usage: Option<(Name, Use)>, kind: Kind) {
        if let Some((lock, _)) = usage.filter(|_| self.state.core.is_weak && self.takes_liberties())
            && self.state.find(lock).is_some_and(|at| self.state.objects[at].kind == kind)
        {
            self.leave_access(lock, Sort::Loaded, Use::Load);
        }
    }

    /// Leaves an access for later ones to race with, unless there will be none.
    #[inline]
    fn leave_access(&mut self, object: Name, sort: Sort, how: Use) {
        if !self.is_alone() && !self.is_spared(object, how.races_with()) {
            self.state.weak.access(self.chosen.thread, object, sort, self.state.core.operations);
        }
    }

    /// `how` is given if the word can have plain accesses too.
    #[inline]
    fn atomic(
        &mut self,
        object: Name,
        op: AtomicOp,
        how: Option<Use>,
        is_plain: bool,
    ) -> Halting<Seen, M> {
        let found = self.state.find(object);
        if let Some(at) = found.filter(|_| self.state.core.is_weak) {
            return self.weak_atomic(at, op, how, is_plain);
        }
        let old = match found {
            Some(at) if self.is_being_written(at) => return Err(self.race("uses an atomic")),
            Some(at) => self.state.objects[at].latest.value,
            None => self.constant(object)?.latest.value,
        };
        let may_fail = matches!(op.action, Action::CompareExchange { weak: true, .. });
        let new = op.action.result(old).filter(|_| !may_fail || self.choose(2) == 0);
        if let Some(new) = new {
            let at = self.writable(object)?;
            self.state.objects[at].latest.value = new;
            self.publish();
        }
        Ok(Seen::of(op.action, old, new.is_some(), self.world.narrow))
    }

    #[inline]
    fn weak_atomic(
        &mut self,
        at: usize,
        op: AtomicOp,
        how: Option<Use>,
        is_plain: bool,
    ) -> Halting<Seen, M> {
        let Object { name: object, kind, latest: before, .. } = self.state.objects[at];
        // Only `try_read` and `try_write` can tell its older values from its latest.
        let is_count = kind == Kind::Word(Format::Holders) && !self.sharing.is_on();
        if is_count && op.action == Action::Load {
            self.require(Fact::LocksAreTried)?;
        }
        let writes = how.is_some_and(|how| how != Use::Load);
        let sort = if writes { Sort::Stored } else { Sort::Loaded };
        if self.races(object, sort) {
            return Err(self.race(if how.is_some() {
                "uses an atomic"
            } else {
                "uses a new object"
            }));
        }
        how.into_iter().for_each(|how| self.leave_access(object, sort, how));
        let audience = match writes && self.is_spared(object, Uses::INSPECTING) {
            true if self.is_spared(object, Uses::ALL) => Audience::Nobody,
            true => Audience::UpToDate,
            false if is_plain || (is_count && !self.world.facts.locks_are_tried) => {
                Audience::UpToDate
            }
            false if how == Some(Use::Load) && self.is_last_to_write(object) => Audience::Nobody,
            false => Audience::Anybody,
        };
        let access = Access {
            thread: self.me(),
            object,
            op,
            operation: self.state.core.operations,
            audience: self.allow_access(object, op, is_plain, audience)?,
            narrow: self.world.narrow,
            weakest_read: self.world.weakest_read,
            source: self.source,
        };
        let may_be_stale = self.may_be_stale();
        let (state, chosen) = (&mut *self.state, &mut *self.chosen);
        let choose = &mut |ways, fitting: Option<u8>| {
            fitting.into_iter().for_each(|way| chosen.choices[0] = way);
            let way = if may_be_stale { chosen.choose(ways) } else { 0 };
            chosen.is_by_luck |= way != 0;
            way
        };
        let seen;
        (seen, state.core.met) =
            state.weak.atomic(&access, &mut state.objects[at].latest, choose)?;
        if state.objects[at].latest.value != before.value && audience == Audience::Anybody {
            self.publish();
        }
        Ok(seen)
    }

    /// Whether a plain access is a data race. Under sequential consistency it is then open.
    #[inline]
    fn races_plainly(&mut self, at: usize, sort: Sort) -> Halting<bool, M> {
        let (me, Object { name, kind, made_at, .. }) = (self.me(), self.state.objects[at]);
        if !matches!(kind, Kind::Cell | Kind::Payload) && !self.sharing.is_on() {
            self.require(Fact::UsedPlainly(made_at))?;
        }
        Ok(match self.state.core.is_weak {
            true => self.races(name, sort),
            false => self.is_racing() && self.state.objects[at].open.open(me, sort == Sort::Change),
        })
    }

    /// The failure of a plain access that races.
    #[cold]
    pub(super) fn plain_race(&self, op: &Op<M::Event>) -> Halt<M::Property> {
        let at = op.object().and_then(|object| self.state.find(object));
        let payload = format!("uses {}", M::PAYLOAD);
        self.race(match (op, at.map_or(Kind::Cell, |at| self.state.objects[at].kind)) {
            (Op::Drop(_), Kind::Word(_) | Kind::Owners) => "drops an atomic",
            (Op::Drop(_), Kind::Mutex | Kind::Latch) => "drops a lock",
            (Op::Drop(_), _) => "drops a cell",
            (_, Kind::Payload) => &payload,
            (_, Kind::Word(_)) => "uses an atomic as plain memory",
            (_, Kind::Mutex | Kind::Latch) => "uses a lock as plain memory",
            (Op::Read(_), _) => "reads a cell",
            _ => "writes a cell",
        })
    }

    fn retire(&mut self, object: Name) -> Halting<Seen, M> {
        // One that was made at compile time may never have been used.
        if self.state.find(object).is_none() && !self.world.constants.contains_key(&object) {
            return Ok(Seen::default());
        }
        let at = self.writable(object)?;
        let failed = self.races_plainly(at, Sort::Change)?;
        if !failed {
            self.state.forget(object);
        }
        Ok(Seen { failed, ..Seen::default() })
    }

    #[inline]
    fn access(&mut self, object: Name, how: Use, contents: Option<Value>) -> Halting<Seen, M> {
        let writes = how == Use::PlainWrite;
        let at = match self.state.find(object) {
            Some(at) => at,
            None if writes => self.writable(object)?,
            None => return Ok(self.constant(object)?.latest.value.into()),
        };
        let (kind, sort) =
            (self.state.objects[at].kind, if writes { Sort::Change } else { Sort::Read });
        let failed = self.races_plainly(at, sort)?;
        if self.state.core.is_weak {
            self.leave_access(object, sort, how);
        }
        if matches!(kind, Kind::Word(_)) {
            return Ok(Seen { failed, ..Seen::default() });
        }
        let value = &mut self.state.objects[at].latest.value;
        Ok(Seen { value: std::mem::replace(value, contents.unwrap_or(*value)), failed })
    }

    #[inline]
    fn lock(&mut self, object: Name) -> Halting<Seen, M> {
        let at = self.writable(object)?;
        self.check_lock(at)?;
        if std::mem::replace(&mut self.state.objects[at].locked, true) {
            return Ok(Seen { failed: true, ..Seen::default() });
        }
        if self.state.core.is_weak {
            self.state.weak.acquire(self.chosen.thread, object);
        }
        // The holder's history now has the contents, and nobody else can see them.
        Ok(std::mem::take(&mut self.state.objects[at].latest.value).into())
    }

    fn try_lock(&mut self, object: Name) -> Halting<Seen, M> {
        if self.has_stale_tries() {
            self.world.facts.require(Fact::WeakerAccess)?;
            let (me, at) = (self.me(), self.writable(object)?);
            let is_held = self.state.objects[at].locked;
            let may_fail = self.may_be_stale() && !self.state.weak.sees_latest(me, object);
            if is_held || (may_fail && self.choose(2) == 1) {
                self.check_lock(at)?;
                self.chosen.is_by_luck |= !is_held;
                self.state.weak.fail_to_lock(me, object, is_held);
                return Ok(Seen { failed: true, ..Seen::default() });
            }
        }
        self.lock(object)
    }

    /// Opens a lock, or sets a signal.
    #[inline]
    fn release(&mut self, name: Name, is_set: bool, contents: Value) -> Halting<(), M> {
        let at = self.writable(name)?;
        let object = &mut self.state.objects[at];
        (object.locked, object.latest.value) = (is_set, contents);
        if self.state.core.is_weak && object.kind != Kind::Latch {
            if !is_set && self.has_stale_tries() && !self.is_never_tried(name) {
                self.state.weak.open_tried(self.chosen.thread, name);
            }
            self.state.weak.release(self.chosen.thread, name);
        }
        self.publish();
        Ok(())
    }

    fn take(&mut self, object: Name) -> Halting<Seen, M> {
        let at = self.writable(object)?;
        let was_set = std::mem::take(&mut self.state.objects[at].locked);
        self.state.objects[at].is_spent |= !was_set;
        if was_set && self.state.core.is_weak {
            self.state.weak.acquire(self.chosen.thread, object);
        }
        Ok(Seen { failed: !was_set, ..Seen::default() })
    }

    pub(super) fn create(&mut self, name: Name, kind: Kind, value: Value, making: Making) {
        let exists = || self.state.find(name).is_some() || self.world.constants.contains_key(&name);
        let operation = match making {
            Making::Earlier if exists() => return,
            _ if self.is_racing() => self.state.core.operations,
            _ => 0,
        };
        let latest = Latest { value, operation };
        self.state.insert(Object {
            name,
            kind,
            made_at: self.pending().site,
            latest,
            locked: false,
            is_spent: false,
            open: Default::default(),
        });
        if self.state.core.is_weak && making == Making::Write {
            self.leave_access(name, Sort::Change, Use::PlainWrite);
        }
    }

    fn spawn(&mut self) -> Halting<Seen, M> {
        let (me, child) = (self.me(), ThreadNo(self.state.core.spawned.len()));
        if child.index() == MAX_THREADS {
            return Err(Shortfall::Threads(MAX_THREADS).into());
        }
        self.enlist(child)?;
        self.state.core.spawned.insert(child);
        self.state.core.active.insert(child);
        self.state.thread_mut(child).joined = self.state.thread(me).joined;
        self.publish();
        if self.state.core.is_weak {
            self.state.weak.spawn(me);
        }
        self.threads.spawn(self.state, me, child)?;
        let mut refs = Refs::default();
        refs.position(child);
        Ok(Value { bits: 0, refs }.into())
    }
}
