//! A depth-first search. It can be paused, which leaves a list of jobs that `crew` can share out.

use std::collections::HashSet;
use std::rc::Rc;

use bagcheck_sync::engine::ThreadNo;

use foldhash::fast::FixedState;

use crate::awaits::Trapping;
use crate::choice::{Footprint, Move};
use crate::facts::Fact;
use crate::fingerprint::Fingerprint;
use crate::limits::{DEEPEST, Reduction, Shortfall};
use crate::mirror::Mirror;
use crate::monitor::Monitor;
use crate::movers::Movers;
use crate::progress::{self, Escape, Progress};
use crate::seen::{Seen, Visit};
use crate::sets::ThreadSet;
use crate::state::State;
use crate::step::{Halting, Threads};
use crate::stepper::Stepper;
use crate::stragglers::Stragglers;
use crate::untried::Untried;
use crate::{awaits, jumps, rounds};

/// A thread whose timers have fired this often, each time into a new state, may count its ticks.
const SUSPECT_TICKS: u16 = 8;
/// How many states one [`Extent::Shallow`] search may visit.
const SHALLOW_STATES: u64 = 200_000;
/// How many steps an [`Extent::Glance`] may take.
const GLANCE_STEPS: u32 = 4 * STRIDE;
/// A thread that yields in this many steps in a row, and is never where it was, may count its turns.
const SUSPECT_YIELDS: u16 = 4;
/// How many steps a worker takes between looks at the clock and at the other workers.
pub(crate) const STRIDE: u32 = 256;

/// How much of the graph to search.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Whole,
    /// All of it, if that takes only a few steps.
    Glance,
    /// Some of the paths of at most this many steps. Finding nothing there shows nothing.
    Shallow(usize),
}

/// What is left to do from the state that is `length` moves along a path.
#[derive(Clone)]
pub(crate) struct Job<M: Monitor> {
    pub(crate) path: Rc<[Move]>,
    pub(crate) length: usize,
    pub(crate) state: State<M>,
    pub(crate) untried: Untried,
}

#[derive(Default)]
struct Frame<M> {
    state: State<M>,
    fingerprint: Fingerprint,
    untried: Untried,
    /// How many steps in a row the search has kept to one thread. See `awaits`.
    kept: usize,
    /// If it has not, the states that it has come to by keeping to one from here.
    kept_states: HashSet<Fingerprint, FixedState>,
}

pub(crate) struct Worker<'a, 'w, M: Monitor> {
    pub(crate) stepper: &'a mut Stepper<'w, M>,
    pub(crate) seen: Seen,
    pub(crate) jobs: Vec<Job<M>>,
    extent: Extent,
    progress: Progress,
    mirror: Mirror,
    /// Frames above the current depth are kept for their buffers.
    stack: Vec<Frame<M>>,
    caches: bool,
    subsumes: bool,
    /// How many of its states the world has been told of.
    pub(crate) reported: u64,
    /// How many states there were when `sharing` was first seen to be contradicted.
    contradicted_at: Option<u64>,
}

impl<'a, 'w, M: Monitor> Worker<'a, 'w, M> {
    /// A worker whose one job is all that can be reached from the start of the race.
    pub(crate) fn new(stepper: &'a mut Stepper<'w, M>, extent: Extent) -> Halting<Self, M> {
        let tuning = &stepper.world.task.limits.tuning;
        let (caches, subsumes) =
            (tuning.uses(Reduction::Cache), tuning.uses(Reduction::Subsumption));
        let (seen, jobs, progress, mirror, stack, reported, contradicted_at) = Default::default();
        let mut worker = Self {
            stepper,
            seen,
            jobs,
            extent,
            progress,
            mirror,
            stack,
            caches,
            subsumes,
            reported,
            contradicted_at,
        };
        worker.stepper.path.clear();
        let state = worker.stepper.reach()?;
        worker.stepper.found.states = 1;
        worker.seen.insert(worker.stepper.fingerprint(&state));
        let untried = worker.untried(&state, None).0;
        worker.jobs.push(Job { path: Rc::new([]), length: 0, state, untried });
        Ok(worker)
    }

    /// Does one job, and may add others. Every so many steps it asks whether to go on. If not, what is
    /// left of this job is added too, and it returns false.
    pub(crate) fn run(
        &mut self,
        job: Job<M>,
        mut goes_on: impl FnMut(&mut Self) -> Halting<bool, M>,
    ) -> Halting<bool, M> {
        let base = job.length;
        self.stepper.path = job.path[..base].to_vec();
        let first = Frame { state: job.state, untried: job.untried, ..Frame::default() };
        let mut stack = std::mem::take(&mut self.stack);
        stack.splice(..stack.len().min(1), [first]);
        let (mut depth, mut steps) = (0, 0);
        let is_done = loop {
            if stack.len() == depth + 1 {
                stack.push(Frame::default());
            }
            self.stepper.path.truncate(base + depth);
            if let Some(chosen) = stack[depth].untried.take() {
                let (frames, [child, ..]) = stack.split_at_mut(depth + 1) else { unreachable!() };
                depth += usize::from(self.try_move(frames, child, chosen)?);
            } else {
                self.leave(&stack[depth])?;
                // What lay beyond a job's first state may be another job.
                let Some(shallower) = depth.checked_sub(1) else { break true };
                if stack[depth].kept == 0 {
                    self.seen.finish(stack[depth].fingerprint);
                }
                depth = shallower;
                continue;
            }
            steps += 1;
            if steps % STRIDE == 0 {
                self.check_budgets(base + depth)?;
                if matches!(self.extent, Extent::Glance) && steps >= GLANCE_STEPS {
                    return Err(Shortfall::States(self.stepper.found.states).into());
                }
                if !goes_on(self)? {
                    let path: Rc<[Move]> = self.stepper.path[..base + depth].into();
                    for (Frame { state, untried, .. }, length) in stack.drain(..=depth).zip(base..)
                    {
                        if let Some(untried) = untried.handed_on() {
                            self.jobs.push(Job { path: Rc::clone(&path), length, state, untried });
                        }
                    }
                    break false;
                }
            }
        };
        self.stack = stack;
        Ok(is_done && goes_on(self)?)
    }

    /// Takes a move from the last of `frames`. Returns whether the search goes on from `child`.
    #[inline]
    fn try_move(
        &mut self,
        frames: &mut [Frame<M>],
        child: &mut Frame<M>,
        chosen: Move,
    ) -> Halting<bool, M> {
        let (at, thread, last) = (self.stepper.path.len(), chosen.thread, frames.len() - 1);
        let (world, frame) = (self.stepper.world, &mut frames[last]);
        if let Some(timer) = rounds::untried(self.stepper, &frame.state, thread) {
            rounds::check(self.stepper, &frame.state, thread, timer)?;
        }
        let has_folded;
        (frame.untried.next, has_folded) =
            match self.stepper.advance(&frame.state, &mut child.state, chosen) {
                Err(halt) if halt.is_endless() && matches!(self.extent, Extent::Shallow(_)) => {
                    return Ok(false);
                }
                advanced => advanced?,
            };
        let taken = self.stepper.path[at];
        let spent = |state: &State<M>| (state.core.monitor.spent(), state.core.clock.jumps);
        let spends = self.subsumes && spent(&child.state) != spent(&frame.state);
        if frame.untried.is_out_of_turn(thread, spends) {
            return Ok(false);
        }
        if taken.has_jumped {
            jumps::check(self.stepper, &frame.state)?;
        }
        let (kept, awaits) = (frame.kept, world.awaits && child.state.snapshot.is_some());
        let Frame { state, untried, .. } = &mut frames[last - kept];
        if untried.stragglers.leave(&taken, state, &child.state) {
            return Ok(false);
        }
        let turn = frames[last - kept..].iter().rev().map(|frame| &frame.state);
        if awaits && awaits::is_back(turn, &taken, &child.state) {
            frames[last - kept].untried.stragglers.recall();
            if let Some(untrapped) =
                frames[last - kept].untried.untrapped.as_mut().filter(|_| !taken.is_by_luck)
            {
                untrapped.remove(thread);
            }
            return Ok(false);
        }
        let keeps_to = Some(thread).filter(|_| {
            awaits
                && taken.footprint == Footprint::Deferrable
                && self.stepper.is_ready(&child.state, thread)
        });
        let visit = if keeps_to.is_some() {
            // Only one thread has moved since that state, so no two of these have twins swapped.
            let fingerprint = self.stepper.exact_fingerprint(&child.state);
            if frames[last - kept].kept_states.insert(fingerprint) {
                Visit::New
            } else {
                Visit::Finished
            }
        } else {
            child.fingerprint = self.stepper.fingerprint(&child.state);
            self.visit(child.fingerprint)
        };
        if visit == Visit::Open {
            frames[last - kept].untried.stragglers.recall();
        }
        let untried = (visit == Visit::New).then(|| self.untried(&child.state, keeps_to));
        if has_folded || (visit == Visit::Open && child.state.snapshot.is_some()) {
            let escape = self.progress.check(self.stepper, &child.state, thread)?;
            escape.into_iter().try_for_each(|escape| self.take_on(escape))?;
            if awaits {
                self.try_traps(&child.state, Trapping::Some)?;
            }
        }
        let Some((untried, is_at_rest)) = untried else { return Ok(false) };
        child.kept_states.clear();
        self.stepper.found.states += u64::from(keeps_to.is_none());
        if matches!(self.extent, Extent::Shallow(longest) if at >= longest) {
            if keeps_to.is_none() {
                self.seen.finish(child.fingerprint);
            }
            return Ok(false);
        }
        (child.untried, child.kept) = (untried, if keeps_to.is_some() { kept + 1 } else { 0 });
        self.probe(&frames[last].state, &child.state, thread)?;
        if is_at_rest {
            self.stepper.conclude(&child.state)?;
        }
        Ok(true)
    }

    /// Adds the state whose fingerprint has just been taken, unless it need not be searched.
    #[inline]
    fn visit(&self, fingerprint: Fingerprint) -> Visit {
        if !self.caches {
            return Visit::New;
        }
        let mut more_able = self.stepper.fingerprinter.more_able(fingerprint).peekable();
        if self.subsumes && more_able.peek().is_some() {
            match self.seen.look_up(fingerprint) {
                Visit::New if more_able.any(|it| self.seen.look_up(it) != Visit::New) => {
                    return Visit::Finished;
                }
                _ => {}
            }
        }
        self.seen.insert(fingerprint)
    }

    /// The moves from the state whose fingerprint has just been taken, and whether it is at rest.
    #[inline]
    fn untried(&mut self, state: &State<M>, keeps_to: Option<ThreadNo>) -> (Untried, bool) {
        let Movers { able, ready, .. } = self.stepper.movers(state);
        let (world, memo) = (self.stepper.world, &self.stepper.known.memo);
        let pending = |thread| memo.pending(state, thread).op;
        let is_usher = |&thread: &ThreadNo| world.is_formality(state, thread, &pending(thread));
        let only = keeps_to.or_else(|| (able & ready).iter().find(is_usher));
        let threads =
            only.map_or_else(|| self.stepper.fingerprinter.without_doubles(able), ThreadSet::of);
        let may_spin = world.awaits && state.snapshot.is_some() && keeps_to.is_none();
        let stragglers = match world.leaves_stragglers && threads.len() > 1 {
            true => Stragglers::among(state, (ready, world.facts.twins.all()), pending),
            false => Stragglers::default(),
        };
        let untried = Untried {
            threads,
            stragglers,
            sooner: if state.snapshot.is_some() { ready } else { able },
            untrapped: (may_spin && !ready.is_empty()).then_some(ready & threads),
            ..Untried::default()
        };
        (untried, ready.is_empty())
    }

    /// Looks into what a step of `thread` to a new state may show to be wrongly assumed.
    #[inline]
    fn probe(&mut self, from: &State<M>, to: &State<M>, thread: ThreadNo) -> Halting<(), M> {
        let world = self.stepper.world;
        if to.thread(thread).timers.fired > SUSPECT_TICKS {
            world.facts.require(Fact::TicksCount)?;
        }
        let yields = [from, to].map(|state| state.core.turns.lone_yields);
        if yields == [SUSPECT_YIELDS - 1, SUSPECT_YIELDS]
            && world.task.model.closure.is_some_and(|rules| rules.fair_yields)
            && !world.facts.yields_count
        {
            progress::probe_yields(self.stepper, to, thread)?;
        }
        self.mirror.check(self.stepper, from, to)
    }

    /// Every move from the frame's state has been tried.
    #[inline]
    fn leave(&mut self, frame: &Frame<M>) -> Halting<(), M> {
        match frame.untried.untrapped {
            Some(ThreadSet::EMPTY) => self.try_traps(&frame.state, Trapping::All),
            _ => Ok(()),
        }
    }

    fn try_traps(&mut self, state: &State<M>, trapping: Trapping) -> Halting<(), M> {
        let escapes = awaits::check(self.stepper, &mut self.progress, state, trapping)?;
        escapes.into_iter().try_for_each(|escape| self.take_on(escape))
    }

    /// Has the search go on from the end of an escape, unless it has been there.
    fn take_on(&mut self, Escape { path, state }: Escape<M>) -> Halting<(), M> {
        if self.seen.insert(self.stepper.fingerprint(&state)) != Visit::New {
            return Ok(());
        }
        self.stepper.found.states += 1;
        let (untried, is_at_rest) = self.untried(&state, None);
        let own = std::mem::replace(&mut self.stepper.path, path);
        if is_at_rest {
            self.stepper.conclude(&state)?;
        }
        let path = std::mem::replace(&mut self.stepper.path, own);
        self.jobs.push(Job { length: path.len(), path: path.into(), state, untried });
        Ok(())
    }

    /// What the budget of memory leaves for the table of states.
    pub(crate) fn room(&self) -> u64 {
        let known = &self.stepper.known;
        let others = known.memo.bytes() + known.sharing.bytes() + self.progress.bytes();
        self.stepper.world.task.limits.memory.saturating_sub(others as u64)
    }

    fn check_budgets(&mut self, depth: usize) -> Halting<(), M> {
        let (world, states) = (self.stepper.world, self.stepper.found.states);
        world.tick(states - std::mem::replace(&mut self.reported, states))?;
        // Going on for as long again turns up more of what the next attempt would trip over.
        if self.stepper.known.sharing.is_contradicted()
            && states >= 2 * *self.contradicted_at.get_or_insert(states)
        {
            return Err(Fact::Shared.into());
        }
        if self.seen.bytes() > self.room() {
            return Err(Shortfall::Memory(world.task.limits.memory).into());
        }
        let most_states = match self.extent {
            Extent::Whole | Extent::Glance => {
                world.task.model.closure.and_then(|rules| rules.most_states)
            }
            Extent::Shallow(_) => Some(SHALLOW_STATES),
        };
        if let Some(most) = most_states.filter(|&most| states > most) {
            return Err(Shortfall::States(most).into());
        }
        if depth > DEEPEST { Err(Shortfall::Depth.into()) } else { Ok(()) }
    }

    /// Makes room in the table for this many states. See [`Seen::reserve`].
    pub(crate) fn reserve(&mut self, states: u64, is_shared: bool) -> Halting<(), M> {
        let (room, stepper) = (self.room(), &*self.stepper);
        let copy = stepper.known.contents.as_ref().map(|contents| &contents.image);
        let reserved = self.seen.reserve(states, (copy, is_shared), room);
        Ok(reserved.map_err(|_| Shortfall::Memory(stepper.world.task.limits.memory))?)
    }
}
