//! A lost handoff that takes four threads and three preemptions, so loom passes it at bound 2.
//!
//! To spare a herd of wake-ups, this pool keeps one in flight at a time. The waiter that it reaches
//! wakes the next, if there is another entry. But that waiter looks for another entry before it
//! says that the wake-up has arrived, and a requite in between leaves the job to it.

use std::collections::VecDeque;

use bagcheck::{Adapter, Entry, Refusal, Setup, Shape, Subject, Word};
use bagcheck_sync::narrow::{Deadline, Locked, Parker, Wakeup};

/// The pool with the fault.
pub const STALE_BATON: Adapter = Adapter::of::<Pool<false>>("stale-baton");
/// The same pool, with the waiter looking again.
pub const STALE_BATON_FIXED: Adapter = Adapter::of::<Pool<true>>("stale-baton-fixed");
/// The scenario that shows the fault, on two entries.
pub const SCENARIO: &str = "2x try_borrow requite | 2x borrow";

pub(crate) fn subjects() -> Vec<Adapter> {
    vec![STALE_BATON, STALE_BATON_FIXED]
}

struct Pool<const FIXED: bool>(Locked<State>);

#[derive(Hash)]
struct State {
    idle: Vec<Entry>,
    sleepers: VecDeque<Wakeup>,
    /// Whether a wake-up is in flight.
    waking: bool,
}

impl State {
    fn next_to_wake(&mut self) -> Option<Wakeup> {
        if self.waking || self.idle.is_empty() {
            return None;
        }
        self.waking = !self.sleepers.is_empty();
        self.sleepers.pop_front()
    }
}

fn wake(sleeper: Option<Wakeup>) {
    sleeper.into_iter().for_each(|sleeper| sleeper.0.wake());
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    type Held<'a> = Entry;

    const HINTED: bool = true;
    const WORDS: &'static [Word] = &[Word::Borrow, Word::TryBorrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        Self(Locked::new(State { idle: setup.entries(), sleepers: VecDeque::new(), waking: false }))
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        held
    }

    fn identify(_: &Entry, _: &mut Shape) -> bool {
        true
    }

    fn try_borrow(&self) -> Result<Entry, Refusal> {
        self.0.with(|state| state.idle.pop()).ok_or(Refusal::Empty)
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        let (parker, mut woken) = (Parker::current(), false);
        let (entry, saw_another) = loop {
            let taken = self.0.with(|state| {
                let entry = state.idle.pop();
                if entry.is_none() {
                    state.waking &= !woken;
                    state.sleepers.push_back(Wakeup(parker.waker().clone()));
                }
                entry.map(|entry| (entry, !state.idle.is_empty()))
            });
            match taken {
                Some(taken) => break taken,
                None => woken = parker.park(Deadline::NEVER),
            }
        };
        if woken {
            wake(self.0.with(|state| {
                state.waking = false;
                // The fault: `saw_another` is from before the lock was last released.
                if saw_another || FIXED { state.next_to_wake() } else { None }
            }));
        }
        Ok(entry)
    }

    fn requite(&self, entry: Entry) {
        wake(self.0.with_given(entry, |state, entry| {
            state.idle.push(entry);
            state.next_to_wake()
        }));
    }
}

#[cfg(test)]
mod tests {
    use bagcheck::{Engine, Family, Limits, Memory, Plan, Property, Report, Verdict};

    use super::*;

    const EXPLORE: Engine = Engine::Explore(Memory::Sc);

    fn run(engine: Engine, adapter: Adapter, plan: impl Into<Plan>) -> Report {
        let limits = Limits { workers: 1, ..Limits::default() };
        engine.run(&adapter.model(&plan.into(), false), &limits).unwrap()
    }

    #[test]
    fn explore_catches_what_loom_passes_at_bound_two() {
        let scenario = || STALE_BATON.scenario(SCENARIO, 2).unwrap();
        let loom = run(Engine::Loom { bound: Some(2) }, STALE_BATON, scenario());
        let explore = run(EXPLORE, STALE_BATON, scenario());
        assert_eq!(loom.verdict, Verdict::Bounded);
        assert_eq!(explore.property(), Some(Property::LostHandoff));
    }

    #[test]
    fn the_default_suite_catches_it() {
        let catch = crate::bugs::hunt(STALE_BATON, &Limits::default()).unwrap().unwrap();
        assert_eq!(catch.report.property(), Some(Property::LostHandoff));
    }

    #[test]
    fn it_takes_the_fault_and_a_fourth_thread() {
        let family = |threads| Family::new(2, threads, STALE_BATON.words);
        assert_eq!(run(EXPLORE, STALE_BATON, family(3)).verdict, Verdict::Exhausted);
        assert_eq!(run(EXPLORE, STALE_BATON_FIXED, family(4)).verdict, Verdict::Exhausted);
    }
}
