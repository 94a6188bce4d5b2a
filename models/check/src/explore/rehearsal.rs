//! One execution of the real code.
//!
//! It goes along a given path and then on to its end. Each step of the race that the memo does not
//! know is learnt, and each that it does know is checked against it.

use std::rc::Rc;
use std::sync::Arc;

use bagcheck_sync::engine::{Kind, Refs, Role, ThreadNo};

use super::fibers::{Backstage, Fibers, RealThread};
use super::history::{self, Acquaintance, History};
use super::loops::{self, Done};
use super::memo::{Edge, Memo, NodeId};
use super::op::{Op, Seen, Step};
use super::perform::{Performer, Readiness};
use super::replay::Recorder;
use super::state::{Act, Object, State, World};
use super::step::{Move, Threads};
use super::{Halt, Reduction};
use crate::contract::{Property, Witnesses};
use crate::engines::Memory;
use crate::model::{Outcome, Stage};
use crate::report::short_site;
use crate::verdict::{Error, Stop};

/// After this many operations with no news for the monitor, threads that still run are taken to spin.
const SPINNING: u32 = 20_000;
/// Outside the search, a thread runs for at most this many steps while others could.
const TIME_SLICE: u32 = 16;

pub(super) struct RealThreads<'a> {
    threads: Vec<(RealThread, Vec<Done>)>,
    backstage: Rc<Backstage>,
    memo: Option<&'a mut Memo>,
    pub(super) recorder: Option<Recorder>,
    /// Whether to go round the next spin loop thousands of times, which must make no difference.
    pub(super) dwells: bool,
    reports: u32,
}

pub(super) struct Rehearsal<'a> {
    world: &'a World<'a>,
    pub(super) state: State,
    pub(super) real: RealThreads<'a>,
    pub(super) witnesses: Witnesses,
}

/// Runs the set-up, and lists what it made.
pub(super) fn objects_before_the_race(world: &World) -> Result<Vec<Object>, Stop> {
    let mut rehearsal = Rehearsal::new(world, None, None);
    rehearsal.run_until_race().map_err(Halt::into_stop)?;
    let objects = rehearsal.state.objects.clone();
    if objects.iter().all(|object| matches!(object.kind, Kind::Payload)) {
        return Err(Error::NotInstrumented.into());
    }
    let _ = rehearsal.finish();
    Ok(objects)
}

impl Halt {
    /// For a rehearsal that has no memo and assumes nothing.
    pub(super) fn into_stop(self) -> Stop {
        match self {
            Self::Stop(stop) => stop,
            other => unreachable!("only a search meets {other:?}"),
        }
    }
}

impl<'a> Rehearsal<'a> {
    pub(super) fn new(
        world: &'a World<'a>,
        memo: Option<&'a mut Memo>,
        recorder: Option<Recorder>,
    ) -> Self {
        let forgets = world.limits.tuning.uses(Reduction::Forget);
        let backstage =
            Rc::new(Backstage { narrow: world.narrow, forgets, ..Backstage::default() });
        let (state, main) = (State::new(&world.rules), Arc::clone(&world.model.main));
        let history = History::new(0, state.acquaintance(ThreadNo::MAIN));
        let body = move || main(&(Arc::new(Fibers) as Arc<dyn Stage>));
        let threads = vec![(RealThread::new(Role::Caller, history, &backstage, body), Vec::new())];
        let real = RealThreads { threads, backstage, memo, recorder, dwells: false, reports: 0 };
        Self { world, state, real, witnesses: Witnesses::NONE }
    }

    pub(super) fn performer<'b>(
        &'b mut self,
        chosen: &'b mut Move,
    ) -> Performer<'b, RealThreads<'a>> {
        let Self { world, state, real, witnesses } = self;
        Performer { world, threads: real, state, chosen, witnesses }
    }

    pub(super) fn readiness(&self, thread: ThreadNo) -> Readiness {
        let real = self.real.threads.get(thread.index());
        real.map_or(Readiness::Blocked, |(real, _)| self.state.readiness(thread, &real.pending.op))
    }

    pub(super) fn step(&mut self, chosen: &mut Move) -> Result<bool, Halt> {
        if self.readiness(chosen.thread) == Readiness::Blocked {
            return Err(
                Error::HiddenState("the same schedule led to a different state".into()).into()
            );
        }
        self.performer(chosen).step()
    }

    fn run_until_race(&mut self) -> Result<(), Halt> {
        self.run_unexplored(|rehearsal| rehearsal.state.core.monitor.is_racing())?;
        // The main thread spawns the racers, and none of them runs until it rests.
        while self.readiness(ThreadNo::MAIN) == Readiness::Ready {
            self.step(&mut Move::first(ThreadNo::MAIN))?;
        }
        Ok(())
    }

    /// Runs the set-up, and brings each racing thread to its first choice.
    pub(super) fn begin(&mut self) -> Result<(), Halt> {
        self.run_until_race()?;
        let fixed = ThreadNo(self.state.core.spawned.len() - self.world.model.threads as u32);
        for thread in self.state.core.spawned.iter().skip(fixed.index()) {
            self.real.answer(&mut self.state, thread, Seen::default())?;
        }
        let state = &mut self.state;
        (state.core.act, state.core.fixed, state.core.operations) = (Act::Race, fixed, 0);
        state.objects.retain(|object| !self.world.constants.contains_key(&object.name));
        if self.world.memory == Memory::Weak {
            state.core.is_weak = true;
            state.weak.operation = 0;
            state.weak.threads.resize(state.core.spawned.len() as usize, Default::default());
            state.objects.clone().into_iter().try_for_each(|object| state.declare(object))?;
        }
        state.core.spawned.iter().try_for_each(|thread| {
            self.real.threads[thread.index()].0.strand.history.borrow_mut().known.fixed = fixed;
            self.real.enrol(state, thread)
        })
    }

    /// Runs to the end on one fixed schedule, and returns what the threads saw.
    pub(super) fn finish(&mut self) -> Result<Option<Outcome>, Halt> {
        self.state.collapse();
        self.run_unexplored(|_| false)?;
        Ok(self.real.backstage.outcome.take())
    }

    /// Gives the threads turns until `is_done`, or until none can run.
    fn run_unexplored(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), Halt> {
        let (mut thread, mut slice, mut idle, mut reports) = (ThreadNo::MAIN, 0, 0, 0);
        while !is_done(self) {
            let count = self.state.core.spawned.len();
            let first = thread.0 + u32::from(slice >= TIME_SLICE);
            let mut turns = (first..first + count).map(|turn| ThreadNo(turn % count));
            let next = turns.find(|&next| self.readiness(next) == Readiness::Ready);
            let main = self.real.threads[0].0.pending.op;
            let next = match next {
                Some(next) if idle < SPINNING => next,
                _ if main == Op::Rest => {
                    self.end_race();
                    ThreadNo::MAIN
                }
                Some(_) => {
                    return Err(Property::NoProgress.broken("a thread spins for ever").into());
                }
                None => return self.judge_end(),
            };
            slice = if next == thread && slice < TIME_SLICE { slice + 1 } else { 0 };
            thread = next;
            let before = self.state.core.operations;
            if self.performer(&mut Move::first(thread)).step()? {
                (slice, idle) = (TIME_SLICE, idle + SPINNING / 64);
            }
            let has_news = std::mem::replace(&mut reports, self.real.reports) != reports;
            idle = if has_news || (thread == ThreadNo::MAIN && main == Op::Rest) {
                0
            } else {
                idle + self.state.core.operations - before
            };
        }
        Ok(())
    }

    fn end_race(&mut self) {
        if self.state.core.monitor.is_racing() {
            (self.state.core.act, self.real.memo) = (Act::Epilogue, None);
            for (real, _) in &self.real.threads {
                real.strand.history.borrow_mut().known.fixed = Acquaintance::ALL_FIXED;
            }
        }
    }

    fn judge_end(&self) -> Result<(), Halt> {
        if self.real.threads.iter().all(|(real, _)| real.pending.op == Op::Exit) {
            return Ok(());
        }
        let locked_out = self.state.locked_out(&self.real);
        self.state
            .core
            .monitor
            .stuck(&self.world.rules, locked_out)
            .map_or(Ok(()), |v| Err(v.into()))
    }
}

#[cold]
fn diverged(before: &Step, now: &Step) -> Halt {
    let (before, now) = (short_site(before.site), short_site(now.site));
    let how = if before == now {
        format!("did two different things at {now}")
    } else {
        format!("went on once to {before} and once to {now}")
    };
    Error::HiddenState(format!("after the same observations, a thread {how}")).into()
}

/// The thread's pending step, and whom it knows, in the names that it had in `before`.
fn describe(real: &RealThread, mut before: Acquaintance) -> Result<(Step, Refs), Halt> {
    let mut known = real.strand.history.borrow().known;
    let (met, met_before) = (known.met, before.met);
    let step = Step { op: real.pending.op.rename(|thread| known.name(thread)), ..real.pending };
    let keeps = met.map(|thread| before.name(thread));
    if known.met != met || before.met != met_before {
        let site = short_site(step.site);
        return Err(Error::HiddenState(format!(
            "at {site}, a thread knows of another that it never met"
        ))
        .into());
    }
    Ok((step, keeps))
}

/// The node for the thread as it now is.
fn intern(memo: &mut Memo, real: &RealThread, step: Step) -> Result<NodeId, Halt> {
    let history = real.strand.history.borrow();
    let node = memo.intern(history.hash, step, history.known.fixed);
    if memo.node(node).step == step {
        Ok(node)
    } else {
        Err(diverged(&memo.node(node).step, &step))
    }
}

impl RealThreads<'_> {
    /// Gives a thread that is new to the race its node.
    fn enrol(&mut self, state: &mut State, thread: ThreadNo) -> Result<(), Halt> {
        let (Some(memo), (real, _)) = (self.memo.as_deref_mut(), &self.threads[thread.index()])
        else {
            return Ok(());
        };
        let known = real.strand.history.borrow().known;
        let node = intern(memo, real, describe(real, known)?.0)?;
        state.place(thread, node, memo.node(node).history, known.met);
        Ok(())
    }
}

impl Threads for RealThreads<'_> {
    fn pending(&self, _: &State, thread: ThreadNo) -> Step {
        self.threads[thread.index()].0.pending
    }

    fn answer(&mut self, state: &mut State, thread: ThreadNo, seen: Seen) -> Result<bool, Halt> {
        let (real, trail) = &mut self.threads[thread.index()];
        let done = Done { node: state.thread(thread).node, step: real.pending, seen };
        self.reports += u32::from(matches!(done.step.op, Op::Report(_)));
        real.resume(seen)?;
        let Some(memo) = self.memo.as_deref_mut().filter(|_| state.core.act == Act::Race) else {
            return Ok(false);
        };
        trail.push(done);
        if std::mem::take(&mut real.strand.history.borrow_mut().is_between_calls) {
            trail.clear();
        }

        let mut known = state.acquaintance(thread);
        let heard = known.hear(seen);
        let (step, keeps) = describe(real, known)?;
        let hash = real.strand.history.borrow().hash;
        let edge = if let Some(edge) = memo.edge(done.node, heard) {
            let node = memo.node(edge.to);
            if node.step != step || edge.keeps != keeps || (node.history != hash && !edge.folds) {
                return Err(diverged(&node.step, &step));
            }
            if edge.folds
                && std::mem::take(&mut self.dwells)
                && let Some(turn) = loops::repeated_turn(trail, real, state)
                && !loops::is_endless(turn, loops::LATER_TEST, real)
            {
                return Err(diverged(&step, &real.pending));
            }
            edge
        } else {
            let edge = match loops::repeated_turn(trail, real, state) {
                Some(turn) if !memo.counted_loops.contains(&hash) => {
                    let is_known = memo.endless_loops.contains(step.site);
                    let turns = if is_known { loops::LATER_TEST } else { loops::FIRST_TEST };
                    if !loops::is_endless(turn, turns, real) {
                        memo.counted_loops.insert(hash);
                        return Err(Halt::Spoilt);
                    }
                    memo.endless_loops.insert(step.site);
                    Edge { to: turn[0].node, keeps, folds: true }
                }
                _ => Edge { to: intern(memo, real, step)?, keeps, folds: false },
            };
            memo.link(done.node, heard, edge);
            edge
        };
        if edge.folds {
            real.strand.history.borrow_mut().hash = memo.node(edge.to).history;
            trail.truncate(trail.iter().rposition(|done| done.node == edge.to).unwrap_or(0));
        }
        memo.follow(state, known, edge);
        Ok(edge.folds)
    }

    fn spawn(&mut self, state: &mut State, parent: ThreadNo, child: ThreadNo) -> Result<(), Halt> {
        let strand = &self.threads[parent.index()].0.strand;
        let (role, body) = strand.spawning.take().expect("a spawn comes with a body");
        let History { hash, known, .. } = *strand.history.borrow();
        let known = Acquaintance { me: child, met: known.inherited(), ..known };
        let history = History::new(history::of_child(hash), known);
        self.threads.push((RealThread::new(role, history, &self.backstage, body), Vec::new()));
        if state.core.act == Act::Race { self.enrol(state, child) } else { Ok(()) }
    }

    fn note(&mut self, state: &State, chosen: &Move, step: &Step, seen: Option<Seen>) {
        if let Some(recorder) = &mut self.recorder {
            recorder.note(state, chosen, step, seen);
        }
    }
}
