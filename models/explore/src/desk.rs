//! Where the engine deals with a real thread's requests, and keeps the record of a run.

use std::collections::BTreeMap;

use bagcheck_sync::engine::{Bell, Debt, Reading, ThreadNo, Wait};

use crate::bridge::Dialect;
use crate::call_stack::CallStack;
use crate::choice::{Decision, Move, Pace, Source};
use crate::facts::Fact;
use crate::halt::Halt;
use crate::limits::Shortfall;
use crate::monitor::Monitor;
use crate::op::{Focus, Name, Op, Seen, Step};
use crate::place::short_site;
use crate::request::{Fibers, Outcome, Request};
use crate::schedule::{Record, Schedule, Turn};
use crate::sets::ThreadSet;
use crate::state::{Owed, Phase, State};
use crate::step::Halting;
use crate::system;
use crate::verdict::{Failure, Violation};
use crate::words::Who;

/// How many panics a message tells of.
const TOLD_PANICS: usize = 3;
/// How many turns of a timer's loop a record tells of, once the search has left off.
const TOLD_TICKS: u16 = 3;

pub(crate) struct Desk<M: Monitor> {
    dialect: Option<Dialect>,
    /// Each panic so far, caught or not.
    panics: Vec<(ThreadNo, String)>,
    /// The threads that the search takes to be interchangeable with others. See `twins`.
    pub(crate) twins: ThreadSet,
    /// The readings of the clock that the last thread to run has compared. See `times`.
    pub(crate) compared: Vec<Reading>,
    /// The condition variable that it is about to wait on, and the mutex. See [`Fact::Paired`].
    pub(crate) pair: Option<[Name; 2]>,
    pub(crate) keeps_pairs: bool,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) recorder: Option<Recorder<M::Event>>,
}

impl<M: Monitor> Desk<M> {
    pub(crate) fn new(dialect: Option<Dialect>, records: bool) -> Self {
        Self {
            dialect,
            panics: Vec::new(),
            twins: ThreadSet::EMPTY,
            compared: Vec::new(),
            pair: None,
            keeps_pairs: true,
            outcome: None,
            recorder: records.then(Recorder::new),
        }
    }

    /// Answers the thread's pending operation, and runs its real code as far as the next.
    #[inline]
    pub(crate) fn serve(
        &mut self,
        fibers: &mut impl Fibers,
        state: &mut State<M>,
        thread: ThreadNo,
        seen: Seen,
    ) -> Halting<Step<M::Event>, M> {
        let mut request = fibers.resume(thread, seen);
        loop {
            if let (None, Some((_, message))) = (self.dialect, self.panics.first()) {
                // The thread is out of the panic hook, and can be left where it is.
                if !matches!(request, Some(Request::Panicked(_))) {
                    std::mem::forget(request);
                    return Err(Failure::Panic.with(message).into());
                }
            }
            let failed = self.keeps_pairs && matches!(request, Some(Request::Pair(_)));
            match request {
                Some(Request::Step(Step { op, site })) => {
                    return Ok(Step { op: op.map_event(|()| unreachable!()), site });
                }
                Some(Request::Ring(key, bell, site)) => {
                    if key.is_handle() && bell != Bell::Dismiss {
                        self.attend(state, thread, Request::SingleOut(key))?;
                    }
                    return Ok(Step { op: Op::Ring { thread: key.number(), bell }, site });
                }
                None => return Ok(Step::unwritten(Op::Exit)),
                Some(Request::Report(event, site)) => {
                    let event = event.downcast().expect("a stage reports its own monitor's events");
                    return Ok(Step { op: Op::Report(*event), site });
                }
                Some(Request::Start(child, body)) => fibers.start(child, body),
                Some(other) => self.attend(state, thread, other)?,
            }
            request = fibers.resume(thread, Seen { failed, ..Seen::default() });
        }
    }

    fn attend(
        &mut self,
        state: &mut State<M>,
        thread: ThreadNo,
        request: Request,
    ) -> Halting<(), M> {
        match request {
            Request::SingleOut(key) if self.twins.contains(key.number()) => {
                return Err(Fact::SingledOut(key.number()).into());
            }
            Request::SingleOut(_) => {}
            Request::Compare(readings) => self.compared.extend(readings),
            Request::Pair(pair) => self.pair = Some(pair),
            Request::NoStack => return Err(Shortfall::Memory(system::room()).into()),
            Request::Forget(object) => state.forget(object),
            Request::Owe(Debt::Panic, key, _)
                if key == 0 || self.dialect == Some(Dialect::Loom) =>
            {
                return Err(self.panic_of(thread, "").into());
            }
            Request::Owe(debt, key, site) => state.debts.push(Owed { debt, key, thread, site }),
            Request::Repay(debt, key) => {
                let before = state.debts.len();
                state.debts.retain(|owed| (owed.debt, owed.key) != (debt, key));
                if debt == Debt::Allocation && state.debts.len() == before {
                    let what = "frees a block that is not tracked, or that was freed before";
                    return Err(Failure::Panic
                        .with(format!("{} {what}", Who(thread, true)))
                        .into());
                }
            }
            Request::KeepsStatics => state.core.keeps_statics = true,
            Request::Panicked(_) if state.core.monitor.may_panic(thread) => {}
            Request::Panicked(message) => {
                // It is the model's own memory, which may be rolled back.
                self.panics.push((thread, message.as_str().into()));
                if let Some(recorder) = &mut self.recorder {
                    let step = Step::unwritten(Op::Panic);
                    let operation =
                        if state.core.phase == Phase::Race { state.core.operations } else { 0 };
                    let seen = Some(Seen::default());
                    recorder.push(Record { seen, operation, ..Record::of(thread, step) });
                }
            }
            // These two are copied out of the model's memory as well.
            Request::Outcome(outcome) => self.outcome = Some(Clone::clone(&outcome)),
            Request::Fail(violation) => {
                let violation = violation.downcast::<Violation<M::Property>>();
                let violation = violation.expect("a stage fails in its monitor's terms");
                return Err(Violation::clone(&violation).into());
            }
            Request::Raced => {
                if let Some(record) = self.recorder.as_mut().and_then(|it| it.records.last_mut()) {
                    record.seen = None;
                    record.met = state.core.is_weak.then_some(state.core.met.operation);
                }
                return Err(Halt::Raced);
            }
            Request::Stalled => return Err(Shortfall::Stall.into()),
            Request::Inside(stack) => {
                if let Some(recorder) = &mut self.recorder {
                    recorder.pending_stacks.insert(thread.0, stack);
                }
            }
            Request::Refuse(error) => return Err(Clone::clone(&error).into()),
            Request::Crashed(how) => {
                self.recorder.iter_mut().for_each(|recorder| recorder.has_crashed = true);
                let message = format!(
                    "{} {how}{}",
                    Who(thread, self.dialect.is_some()),
                    self.earlier_panics(None)
                );
                return Err(Failure::Crash.with(message).into());
            }
            Request::Step(_) | Request::Ring(..) | Request::Report(..) | Request::Start(..) => {
                unreachable!()
            }
        }
        Ok(())
    }

    fn panic_of(&self, thread: ThreadNo, aside: &str) -> Violation<M::Property> {
        let own = self.panics.iter().rposition(|panic| panic.0 == thread);
        let message = own.map_or(String::new(), |at| format!(": {}", self.panics[at].1));
        let (who, earlier) = (Who(thread, true), self.earlier_panics(own));
        Failure::Panic.with(format!("{who} panics{aside}{message}{earlier}"))
    }

    /// A sentence for each of the first few panics, but for one that has been told of.
    fn earlier_panics(&self, told: Option<usize>) -> String {
        let untold = self.panics.iter().enumerate().filter(|&(at, _)| Some(at) != told);
        let tell = |(_, (thread, message)): (_, &(_, _))| {
            format!(". {} had panicked: {message}", Who(*thread, true))
        };
        untold.take(TOLD_PANICS).map(tell).collect()
    }

    /// A panic that no join has passed on.
    pub(crate) fn unjoined_panic(&self, state: &State<M>) -> Option<Violation<M::Property>> {
        let owed = state.debts.iter().find(|owed| owed.debt == Debt::Panic)?;
        Some(self.panic_of(owed.thread, ", and nobody joins it"))
    }

    /// What is left once every thread has ended.
    pub(crate) fn leak(&self, state: &State<M>) -> Option<Violation<M::Property>> {
        let Owed { debt, thread, site, .. } = state.debts.first()?;
        let what = if *debt == Debt::Arc { "an Arc" } else { "an allocation" };
        let (who, site) = (Who(*thread, true), short_site(site));
        Some(Failure::Leak.with(format!("{what} that {who} made at {site} is never freed")))
    }

    /// The failure of a run in which these threads wait at these steps for ever.
    pub(crate) fn deadlock(&self, stuck: &[(ThreadNo, Step<M::Event>)]) -> Violation<M::Property> {
        let tell = |&(thread, Step { op, site }): &(_, Step<M::Event>)| {
            let what = match op {
                Op::Join(other) => format!("waits for {} to end", Who(other, true)),
                Op::Lock(_) | Op::Wait(Wait { bell: Bell::Lock, .. }) => "waits for a lock".into(),
                Op::Await { .. } => "waits for a value to be initialised".into(),
                _ => "sleeps".into(),
            };
            format!("{} {what} at {}", Who(thread, true), short_site(site))
        };
        let threads = stuck.iter().map(tell).collect::<Vec<_>>().join(", ");
        Failure::Deadlock.with(format!("nothing can run: {threads}{}", self.earlier_panics(None)))
    }
}

/// Keeps what happens in one run.
pub(crate) struct Recorder<E> {
    pub(crate) records: Vec<Record<E>>,
    pub(crate) schedule: Schedule,
    pub(crate) decisions: Vec<Decision>,
    /// How many of the current move's choices are in the schedule.
    pub(crate) choices_noted: u8,
    pub(crate) has_crashed: bool,
    /// Whether every turn of a timer's loop is kept, as it must be if that loop is the failure.
    pub(crate) keeps_ticks: bool,
    /// The calls that threads were inside, by the positions of their records.
    pub(crate) stacks: BTreeMap<usize, CallStack>,
    /// The same for their pending operations, by thread.
    pending_stacks: BTreeMap<u32, CallStack>,
}

impl<E> Record<E> {
    fn of(thread: ThreadNo, step: Step<E>) -> Self {
        let (is_blocked, seen, operation, met, is_stale, latest) = Default::default();
        Self { thread, step, is_blocked, seen, operation, met, is_stale, latest }
    }
}

impl<E: Copy> Recorder<E> {
    pub(crate) fn new() -> Self {
        let (records, schedule, decisions, choices_noted, has_crashed) = Default::default();
        let (keeps_ticks, stacks, pending_stacks) = Default::default();
        Self {
            records,
            schedule,
            decisions,
            choices_noted,
            has_crashed,
            keeps_ticks,
            stacks,
            pending_stacks,
        }
    }

    fn push(&mut self, record: Record<E>) {
        let stack = match record.is_blocked {
            true => self.pending_stacks.get(&record.thread.0).cloned(),
            false => self.pending_stacks.remove(&record.thread.0),
        };
        self.stacks.extend(stack.map(|stack| (self.records.len(), stack)));
        self.records.push(record);
    }

    pub(crate) fn note_blocked(&mut self, thread: ThreadNo, step: Step<E>) {
        let last = self.records.iter().rfind(|record| record.thread == thread);
        if last.is_none_or(|last| !last.is_blocked || last.step.site != step.site) {
            self.push(Record { is_blocked: true, ..Record::of(thread, step) });
        }
    }

    pub(crate) fn note<M: Monitor>(
        &mut self,
        state: &State<M>,
        chosen: &Move,
        step: &Step<E>,
        seen: Option<Seen>,
    ) {
        let (thread, in_race, met) =
            (chosen.thread, state.core.phase == Phase::Race, state.core.met);
        let object = step.op.object().and_then(|name| state.find(name)).map(|at| state.objects[at]);
        let has_met = state.core.is_weak
            && object.is_some()
            && (seen.is_none() || matches!(step.op, Op::Atomic { .. }));
        let is_stale_try = matches!(step.op, Op::TryLock(_))
            && seen.is_some_and(|seen| seen.failed)
            && object.is_some_and(|lock| !lock.locked);
        // A thread that ticks on for a thousand turns would bury the rest.
        let is_tedious = chosen.is_hurried() && state.thread(thread).timers.fired > TOLD_TICKS;
        let is_told = !matches!(step.op, Op::Linger(_) | Op::Recount { .. } | Op::Own(_))
            && (!is_tedious || self.keeps_ticks || seen.is_none());
        let record = Record {
            seen,
            operation: if in_race { state.core.operations } else { 0 },
            met: has_met.then_some(met.operation),
            is_stale: (has_met && met.next.is_some()) || is_stale_try,
            latest: object.map(|object| object.latest.value),
            ..Record::of(thread, *step)
        };
        if is_told {
            self.push(record);
        }
        if !(in_race || (chosen.pace == Pace::EndsEarly && matches!(step.op, Op::Rest))) {
            return;
        }
        let turns = &mut self.schedule.0;
        if turns.last().is_none_or(|turn| turn.thread != thread.0) {
            turns.push(Turn { thread: thread.0, operations: 0, choices: Vec::new() });
        }
        let turn = turns.last_mut().expect("there is a turn");
        turn.operations += 1;
        // The steps that wind a run down do not reset `choices_noted`, and nobody keeps their turns.
        let noted = std::mem::replace(&mut self.choices_noted, chosen.made);
        let choice = match step.op {
            // A replay takes every reading for a choice, whatever the bounds.
            Op::Now => (state.core.turns.focus == Focus::On).then_some(chosen.jump.0),
            _ => (noted < chosen.made).then(|| chosen.choices[usize::from(noted)]),
        };
        turn.choices.extend(choice);
        let source = seen.filter(|_| has_met).map(|seen| seen.failed);
        let source = source.map(|fails| Source { write: met.operation, next: met.next, fails });
        self.decisions.push(Decision { thread, choice: choice.unwrap_or(0), source });
    }
}
