//! Takes steps from the memo, and turns to the real code when the memo does not know.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::ThreadNo;

use super::fingerprint::{Fingerprint, Fingerprinter};
use super::memo::Memo;
use super::perform::{Performer, Readiness};
use super::rehearsal::Rehearsal;
use super::state::{State, World};
use super::step::{Move, Threads};
use super::{Halt, Halted, Reduction};
use crate::contract::{ThreadSet, Witnesses};
use crate::model::Outcome;
use crate::verdict::Stop;

/// What a search has seen.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) states: u64,
    pub(super) executions: u64,
    pub(super) witnesses: Witnesses,
    pub(super) outcomes: BTreeSet<Outcome>,
}

impl Findings {
    pub(super) fn absorb(&mut self, mut other: Self) {
        self.states += other.states;
        self.executions += other.executions;
        self.witnesses = self.witnesses.union(other.witnesses);
        self.outcomes.append(&mut other.outcomes);
    }
}

pub(super) struct Stepper<'a> {
    pub(super) world: &'a World<'a>,
    pub(super) memo: Memo,
    /// The moves that lead to the state in hand.
    pub(super) path: Vec<Move>,
    pub(super) found: Findings,
    fingerprinter: Fingerprinter,
    trusts_memo: bool,
}

/// Who can move in a state.
#[derive(Clone, Copy, Default)]
pub(super) struct Movers {
    pub(super) able: ThreadSet,
    /// Those that need no timeout or spurious wake-up to do so. With none, the state is at rest.
    pub(super) ready: ThreadSet,
}

impl<'a> Stepper<'a> {
    pub(super) fn new(world: &'a World<'a>, memo: Memo) -> Self {
        let (path, found, fingerprinter) = Default::default();
        let trusts_memo = world.limits.tuning.uses(Reduction::Memo);
        Self { world, memo, path, found, fingerprinter, trusts_memo }
    }

    pub(super) fn halted(&self, halt: Halt) -> Halted {
        Halted { halt, path: self.path.clone() }
    }

    #[inline]
    pub(super) fn fingerprint(&mut self, state: &State) -> Fingerprint {
        self.fingerprinter.of(state, self.world.symmetry)
    }

    /// A fingerprint that tells twin threads apart.
    pub(super) fn exact_fingerprint(&mut self, state: &State) -> Fingerprint {
        self.fingerprinter.of(state, false)
    }

    #[inline]
    pub(super) fn movers(&self, state: &State) -> Movers {
        let mut movers = Movers::default();
        for thread in state.core.active.iter() {
            let readiness = state.readiness(thread, &(&self.memo).pending(state, thread).op);
            if readiness >= Readiness::Might {
                movers.able.insert(thread);
            }
            if readiness == Readiness::Ready {
                movers.ready.insert(thread);
            }
        }
        movers
    }

    /// Runs the real code along the path, and hands over to `then`.
    pub(super) fn rehearse<R>(
        &mut self,
        mut then: impl FnMut(&mut Rehearsal, &mut Vec<Move>) -> Result<R, Halt>,
    ) -> Result<R, Halt> {
        let length = self.path.len();
        loop {
            self.found.executions += 1;
            self.path.truncate(length);
            let mut rehearsal = Rehearsal::new(self.world, Some(&mut self.memo), None);
            let result = (rehearsal.begin())
                .and_then(|()| {
                    self.path.iter_mut().try_for_each(|chosen| rehearsal.step(chosen).map(drop))
                })
                .and_then(|()| then(&mut rehearsal, &mut self.path));
            if !matches!(result, Err(Halt::Spoilt)) {
                return result;
            }
            self.world.limits.progress.fetch_add(1, Relaxed);
            self.world.limits.check_time(self.world.start)?;
        }
    }

    /// Rehearses the path to fill the memo in, and returns the state at its end.
    pub(super) fn learn(&mut self) -> Result<State, Halt> {
        self.rehearse(|rehearsal, _| {
            let state = rehearsal.state.clone();
            match rehearsal.finish() {
                // Whatever else goes wrong off the path, the search will come to it.
                Err(halt @ (Halt::Stop(Stop::Error(_)) | Halt::Learnt(_))) => Err(halt),
                _ => Ok(state),
            }
        })
    }

    /// Judges a state that is at rest, by running the real code on from it through the teardown.
    pub(super) fn conclude(&mut self) -> Result<(), Halt> {
        let (outcome, witnesses) =
            self.rehearse(|rehearsal, _| Ok((rehearsal.finish()?, rehearsal.witnesses)))?;
        self.found.outcomes.extend(outcome);
        self.found.witnesses = self.found.witnesses.union(witnesses);
        Ok(())
    }

    /// Takes a step from the state that the path leads to, and adds it to the path. Returns the
    /// thread's next move from that state, and whether this one went round a spin loop.
    #[inline]
    pub(super) fn advance(
        &mut self,
        from: &State,
        to: &mut State,
        chosen: Move,
    ) -> Result<(Option<Move>, bool), Halt> {
        let at = self.path.len();
        self.path.push(chosen);
        if !self.trusts_memo {
            self.learn()?;
        }
        loop {
            to.clone_from(from);
            let (threads, chosen) = (&mut &self.memo, &mut self.path[at]);
            let witnesses = &mut self.found.witnesses;
            match (Performer { world: self.world, threads, state: to, chosen, witnesses }).step() {
                Ok(folded) => return Ok((chosen.next(), folded)),
                Err(Halt::Unknown) => drop(self.learn()?),
                Err(halt) => return Err(halt),
            }
        }
    }

    /// Calls `visit` with each state that one of `threads` can step to, with the path leading there.
    pub(super) fn successors(
        &mut self,
        state: &State,
        threads: ThreadSet,
        mut visit: impl FnMut(&mut Self, ThreadNo, Result<State, Halt>) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let length = self.path.len();
        for thread in threads.iter() {
            let mut next = Some(Move::first(thread));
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
