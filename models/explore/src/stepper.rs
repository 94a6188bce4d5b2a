//! Takes one step from any state, in whichever way states are named.
//!
//! Under contents it restores the state's memory and runs the real code. Under histories it takes
//! the step from the memo, and when the memo does not know, runs the real code from the start.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bagcheck_sync::engine::{Site, ThreadNo};
use foldhash::fast::FixedState;

use crate::bounds::Life;
use crate::choice::{Decision, Footprint, Move, Pace};
use crate::clock::Periodic;
use crate::contents::Contents;
use crate::desk::Recorder;
use crate::execution::{Execution, Real};
use crate::facts::Fact;
use crate::fingerprint::{Fingerprint, Fingerprinter};
use crate::halt::Halt;
use crate::histories;
use crate::image::Reach;
use crate::limits::Reduction;
use crate::memo::Memo;
use crate::monitor::Monitor;
use crate::movers::{Movers, Readiness};
use crate::op::{Focus, Op};
use crate::request::Outcome;
use crate::sets::ThreadSet;
use crate::sharing::Sharing;
use crate::state::State;
use crate::step::{Halting, Performer, Threads};
use crate::verdict::{Failure, Stop, Violation};
use crate::world::World;

/// How many ways to end are kept, for a caller to run again.
const MOST_ENDINGS: usize = 10_000;

/// What a search has seen.
#[derive(Default)]
pub(crate) struct Tally<M: Monitor> {
    pub(crate) states: u64,
    pub(crate) executions: u64,
    pub(crate) evidence: M::Evidence,
    pub(crate) outcomes: BTreeSet<Outcome>,
    /// Under contents, a path to each thing that a run can leave in memory, by the hash of that.
    pub(crate) endings: BTreeMap<u128, Vec<Decision>>,
    pub(crate) has_more_endings: bool,
    /// Whether a schedule was left out for its preemptions, or since the model had asked for that.
    pub(crate) met_bound: bool,
    pub(crate) lost_focus: bool,
    /// Whether something was left that a static may have owned.
    pub(crate) excused_leak: bool,
}

impl<M: Monitor> Tally<M> {
    /// Adds another worker's.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        self.states += other.states;
        self.executions += other.executions;
        M::merge(&mut self.evidence, other.evidence);
        self.outcomes.append(&mut other.outcomes);
        self.endings.append(&mut other.endings);
        self.has_more_endings |= other.has_more_endings;
        self.met_bound |= other.met_bound;
        self.lost_focus |= other.lost_focus;
        self.excused_leak |= other.excused_leak;
    }
}

/// How often the search has come to each thing that it probes.
#[derive(Default)]
pub(crate) struct Probes {
    /// See `jumps`.
    pub(crate) jumps: HashMap<Site, u32, FixedState>,
    /// See `rounds`.
    pub(crate) rounds: HashMap<Periodic, u32, FixedState>,
}

type Parcel<M> =
    (Vec<Violation<<M as Monitor>::Property>>, <M as Monitor>::Evidence, BTreeSet<Outcome>);

/// Turns a monitor's own types into bytes and back. See `crew`.
#[derive(Clone, Copy)]
pub(crate) struct Courier<M: Monitor> {
    pub(crate) pack: fn(&Parcel<M>) -> Vec<u8>,
    pub(crate) unpack: fn(&[u8]) -> Parcel<M>,
}

/// What one attempt at a search hands on to the next.
#[derive(Default)]
pub(crate) struct Knowledge<M: Monitor> {
    pub(crate) memo: Memo<M>,
    pub(crate) sharing: Sharing,
    /// `None` if states are named by histories.
    pub(crate) contents: Option<Contents>,
    /// `None` if there can be only one worker.
    pub(crate) courier: Option<Courier<M>>,
    pub(crate) has_looked_for_twins: bool,
    pub(crate) probes: Probes,
}

pub(crate) struct Stepper<'a, M: Monitor> {
    pub(crate) world: &'a World<'a, M>,
    pub(crate) known: Knowledge<M>,
    /// The moves that lead to the state in hand.
    pub(crate) path: Vec<Move>,
    pub(crate) found: Tally<M>,
    /// A failure that a run met after it had left the path. The search should come to it too, and if
    /// it does not, this is reported.
    pub(crate) stray: Option<Halted<M>>,
    pub(crate) fingerprinter: Fingerprinter,
    trusts_memo: bool,
}

/// A halt, and the moves that led to it.
pub(crate) struct Halted<M: Monitor> {
    pub(crate) halt: Halt<M::Property>,
    pub(crate) path: Vec<Move>,
}

/// Ends the recording of a run that has gone along a path, once it has gone on to its end if it `finishes`.
fn record<M: Monitor>(
    mut run: Execution<M, impl Real<M>>,
    mut ended: Halting<(), M>,
    finishes: bool,
) -> (Recorder<M::Event>, Halting<(), M>) {
    let mut recording = run.recording();
    if finishes && ended.is_ok() {
        run.real.desk().recorder = Some(Recorder::new());
        ended = run.finish().map(drop);
        let mut rest = run.recording();
        recording.records.append(&mut rest.records);
        recording.has_crashed = rest.has_crashed;
    }
    (recording, ended)
}

impl<'a, M: Monitor> Stepper<'a, M> {
    pub(crate) fn new(world: &'a World<'a, M>, known: Knowledge<M>) -> Self {
        let (path, found, fingerprinter) = Default::default();
        let trusts_memo = world.task.limits.tuning.uses(Reduction::Memo);
        Self { world, known, path, found, stray: None, fingerprinter, trusts_memo }
    }

    pub(crate) fn halted(&self, halt: Halt<M::Property>) -> Halted<M> {
        Halted { halt, path: self.path.clone() }
    }

    #[inline]
    pub(crate) fn fingerprint(&mut self, state: &State<M>) -> Fingerprint {
        self.fingerprinter.of(self.world, state, self.world.symmetry)
    }

    /// A fingerprint that tells twin threads apart.
    pub(crate) fn exact_fingerprint(&mut self, state: &State<M>) -> Fingerprint {
        self.fingerprinter.of(self.world, state, false)
    }

    #[inline]
    pub(crate) fn movers(&mut self, state: &State<M>) -> Movers {
        let pending = |thread| (&self.known.memo).pending(state, thread);
        let Movers { able, ready, timed } = self.world.movers(state, pending);
        let turns = state.core.turns;
        let only = if turns.focus != Focus::On {
            self.found.lost_focus = true;
            let is_next =
                |thread: &ThreadNo| thread.0 >= turns.last.0 + u32::from(!turns.could_go_on);
            let resting = Some(ThreadNo::MAIN)
                .filter(|_| able.contains(ThreadNo::MAIN) && self.world.is_whole);
            ready.iter().find(is_next).or(ready.first()).or(resting)
        } else if turns.could_go_on && Some(turns.preemptions) == self.world.preemptions {
            self.found.met_bound |= able.len() > 1;
            Some(turns.last)
        } else {
            None
        };
        Movers { able: only.map_or(able, ThreadSet::of), ready, timed }
    }

    #[inline]
    fn readiness(&self, state: &State<M>, thread: ThreadNo) -> Readiness {
        self.world.readiness(state, thread, &(&self.known.memo).pending(state, thread))
    }

    #[inline]
    pub(crate) fn is_ready(&self, state: &State<M>, thread: ThreadNo) -> bool {
        state.core.active.contains(thread) && self.readiness(state, thread) == Readiness::Ready
    }

    pub(crate) fn is_blocked(&self, state: &State<M>, thread: ThreadNo) -> bool {
        !state.core.spawned.contains(thread) || self.readiness(state, thread) == Readiness::Blocked
    }

    /// Under histories, runs the real code along the path, and hands over to `then`.
    pub(crate) fn rerun<R>(
        &mut self,
        mut then: impl FnMut(&mut histories::Run<M>, &mut Vec<Move>) -> Halting<R, M>,
    ) -> Halting<R, M> {
        let (length, Knowledge { memo, sharing, .. }) = (self.path.len(), &mut self.known);
        loop {
            self.found.executions += 1;
            self.path.truncate(length);
            let mut run = histories::run(self.world, Some(memo), sharing, false);
            let result = (run.begin())
                .and_then(|()| {
                    self.path.iter_mut().try_for_each(|chosen| run.step(chosen).map(drop))
                })
                .and_then(|()| then(&mut run, &mut self.path));
            drop(run);
            // The steps of the path may no longer end where they did.
            if sharing.is_contradicted() {
                return Err(Fact::Shared.into());
            }
            if !matches!(result, Err(Halt::LoopNeedsRerun)) {
                return result;
            }
            self.world.tick(0)?;
        }
    }

    /// The state at the end of the path. Under histories, the memo learns all that lies on the way.
    pub(crate) fn reach(&mut self) -> Halting<State<M>, M> {
        if let Knowledge { memo, sharing, contents: Some(contents), .. } = &mut self.known {
            self.found.executions += 1;
            let mut run = contents.run(self.world, None, (memo, sharing), false);
            run.begin()?;
            self.path.iter_mut().try_for_each(|chosen| run.step(chosen).map(drop))?;
            run.real.capture(&mut run.state);
            return Ok(run.state);
        }
        let (state, ended) =
            self.rerun(|run, _| Ok((run.state.clone(), run.finish().map(drop))))?;
        self.note_stray(ended)?;
        Ok(state)
    }

    /// Takes in how a run ended that went on from the path in its own way.
    pub(crate) fn note_stray(&mut self, ended: Halting<(), M>) -> Halting<(), M> {
        let Err(halt) = ended else { return Ok(()) };
        match (&halt, halt.violation()) {
            (Halt::Learnt(_), _) => return Err(halt),
            (Halt::Stop(stop), _) if matches!(**stop, Stop::Error(_)) => return Err(halt),
            // One schedule cannot tell a livelock from a long loop.
            (_, Some(found))
                if found.property != Failure::NoProgress.into() && self.stray.is_none() =>
            {
                self.stray = Some(self.halted(halt));
            }
            _ => {}
        }
        Ok(())
    }

    /// Records the real code as it goes along the path, and then if it `finishes` to its end.
    pub(crate) fn retrace(&mut self, finishes: bool) -> (Recorder<M::Event>, Halting<(), M>) {
        let Knowledge { memo, sharing, contents: Some(contents), .. } = &mut self.known else {
            return self.set_free(true, |run, ended| record(run, ended, finishes));
        };
        let mut run = contents.run(self.world, None, (memo, sharing), true);
        let ended = run.go_along(&self.path);
        record(run, ended, finishes)
    }

    /// Under histories, runs the real code along the path, and hands it over with no memo to hold it to.
    pub(crate) fn set_free<R>(
        &mut self,
        records: bool,
        then: impl FnOnce(histories::Run<M>, Halting<(), M>) -> R,
    ) -> R {
        let Knowledge { memo, sharing, .. } = &mut self.known;
        loop {
            // `sharing` knows objects by names that depend on how the memo folds loops.
            let memo = Some(&mut *memo).filter(|_| sharing.is_on());
            let mut run = histories::run(self.world, memo, sharing, records);
            let ended = run.go_along(&self.path);
            if !matches!(ended, Err(Halt::LoopNeedsRerun)) {
                run.real.memo = None;
                return then(run, ended);
            }
        }
    }

    /// Judges `state`, which is at rest and where the path leads, by running the real code on from it.
    /// If a phased model's end is not raced, it is run both ways: from its rest, and at once.
    pub(crate) fn conclude(&mut self, state: &State<M>) -> Halting<(), M> {
        self.wind_down(state)?;
        let (world, core) = (self.world, &state.core);
        let is_over = core.active.is_empty() && core.monitor.may_end_early();
        if is_over && !world.is_whole && world.bounds.life == Life::Whole {
            self.path.push(Move::early_end());
            let Knowledge { memo, sharing, contents: Some(contents), .. } = &mut self.known else {
                self.rerun(|run, _| run.finish())?;
                self.path.pop();
                return Ok(());
            };
            let mut run = contents.run(world, Some(state), (memo, sharing), false);
            run.step(&mut Move::early_end()).and_then(|_| run.finish())?;
            self.path.pop();
        }
        Ok(())
    }

    fn wind_down(&mut self, state: &State<M>) -> Halting<(), M> {
        let Knowledge { memo, sharing, contents: Some(contents), .. } = &mut self.known else {
            let (outcome, evidence, has_debts) = self
                .rerun(|run, _| Ok((run.finish()?, run.evidence, !run.state.debts.is_empty())))?;
            self.found.outcomes.extend(outcome);
            self.found.excused_leak |= has_debts;
            M::merge(&mut self.found.evidence, evidence);
            return Ok(());
        };
        self.found.executions += 1;
        let mut run = contents.run(self.world, Some(state), (memo, sharing), false);
        self.found.outcomes.extend(run.finish()?);
        self.found.excused_leak |= !run.state.debts.is_empty();
        M::merge(&mut self.found.evidence, run.evidence);
        if !self.world.is_closure {
            return Ok(());
        }
        let left = contents.image.capture().hash();
        if self.found.endings.contains_key(&left) || sharing.is_contradicted() {
        } else if self.found.endings.len() >= MOST_ENDINGS {
            self.found.has_more_endings = true;
        } else {
            let decisions = self.retrace(false).0.decisions;
            self.found.endings.insert(left, decisions);
        }
        Ok(())
    }

    /// Takes a step from the state that the path leads to, and adds it to the path. Returns the
    /// thread's next move from that state, and whether this one went round a folded loop.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        from: &State<M>,
        to: &mut State<M>,
        chosen: Move,
    ) -> Halting<(Option<Move>, bool), M> {
        let (world, at) = (self.world, self.path.len());
        self.path.push(chosen);
        if !self.trusts_memo && self.known.contents.is_none() {
            self.reach()?;
        }
        loop {
            to.clone_from(from);
            let Knowledge { memo, sharing, contents, .. } = &mut self.known;
            let (chosen, evidence, source) = (&mut self.path[at], &mut self.found.evidence, None);
            if let Some(contents) = contents {
                let threads = &mut contents.threads(world, from, memo, false);
                threads.peeks =
                    world.reorders && from.core.is_weak && from.core.turns.focus == Focus::On;
                let unmoved = *chosen;
                Performer { world, threads, state: to, chosen, evidence, sharing, source }
                    .step()?;
                threads.capture(to);
                match threads.glimpse {
                    None => {}
                    Some(Reach::Data) => return Err(Fact::WritesOutOfSight.into()),
                    // What a step is taken to have changed must not depend on whether it was looked at.
                    Some(_) => {
                        *chosen = unmoved;
                        continue;
                    }
                }
                let has_spawned = to.core.spawned != from.core.spawned;
                if has_spawned && contents.image.has_lent_its_stack(chosen.thread) {
                    to.core.lenders.insert(chosen.thread);
                }
                if world.reorders && (!chosen.may_write || chosen.footprint < Footprint::Lasting) {
                    let was_pending = &memo.node(from.thread(chosen.thread).node).step.op;
                    match contents.image.reach_of(chosen.thread) {
                        Reach::Nothing => {}
                        Reach::Stack if !to.core.lenders.contains(chosen.thread) => {}
                        // Until it has started, no other thread can have been told of its blocks.
                        Reach::Own if matches!(was_pending, Op::Start) => {}
                        Reach::Data
                            if !chosen.may_write
                                && to.core.is_weak
                                && to.core.turns.focus == Focus::On =>
                        {
                            return Err(Fact::WritesOutOfSight.into());
                        }
                        _ => chosen.footprint = Footprint::Lasting,
                    }
                }
                return Ok((chosen.next(), false));
            }
            let threads = &mut &*memo;
            match (Performer { world, threads, state: to, chosen, evidence, sharing, source })
                .step()
            {
                _ if sharing.is_contradicted() => return Err(Fact::Shared.into()),
                Ok(folded) => return Ok((chosen.next(), folded)),
                Err(Halt::Unknown) => drop(self.reach()?),
                Err(halt) => return Err(halt),
            }
        }
    }

    /// Calls `visit` with each state that one of `threads` can step to, with the path leading there.
    pub(crate) fn successors(
        &mut self,
        state: &State<M>,
        threads: ThreadSet,
        pace: Pace,
        mut visit: impl FnMut(&mut Self, ThreadNo, Halting<State<M>, M>) -> Halting<(), M>,
    ) -> Halting<(), M> {
        let length = self.path.len();
        for thread in threads.iter() {
            let mut next = Some(Move::paced(thread, pace));
            while let Some(chosen) = next {
                let mut to = State::default();
                let result = self.advance(state, &mut to, chosen).map(|_| to);
                next = self.path[length].next();
                visit(self, thread, result)?;
                self.path.truncate(length);
            }
        }
        Ok(())
    }
}
