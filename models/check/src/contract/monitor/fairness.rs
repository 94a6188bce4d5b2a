//! Holds a subject to its bound on lost races, and to the order of its queue, from outside.
//!
//! The monitor cannot see a queue. It sees threads sleep and threads wake them, and draws only the
//! conclusions that hold whatever the queue looks like:
//!
//! - A waiter that was asleep when another borrow began is *senior* to that borrow.
//! - A requite, unreserve or add *owes* the waiters that were asleep when it began. It settles with
//!   one by waking it, or by waking somebody who is not junior to it.
//! - A waiter that is woken by a call which owed it, and sleeps again, has *lost a race*.
//! - A waiter that is still owed when the call ends has been *passed over*. That is a fault if it
//!   never wakes again; until then, an earlier wake-up may still be on its way.

use bagcheck_sync::engine::ThreadNo;

use super::{Caller, Monitor, Part};
use crate::contract::{Answer, Property, ThreadSet, Violation};

#[derive(Clone, Copy, Default)]
pub(super) struct PerCall {
    /// For a waiter, its seniors. For a giver, the waiters that it owes.
    pub(super) elders: ThreadSet,
    pub(super) lost: u8,
    pub(super) racing: bool,
    pub(super) passed_over: bool,
}

impl Monitor {
    pub(super) fn fair_invoke(&mut self, thread: ThreadNo) {
        let asleep = self.callers().filter(|(_, caller)| caller.asleep).map(|(t, _)| t).collect();
        let caller = self.caller(thread);
        if matches!(caller.part, Part::Waiter | Part::Giver) {
            caller.fair.elders = asleep;
        }
    }

    pub(super) fn fair_return(&mut self, thread: ThreadNo, done: &Caller, answer: Answer) {
        if done.part == Part::Giver && answer == Answer::Done {
            done.fair.elders.iter().for_each(|owed| self.caller(owed).fair.passed_over = true);
        }
        for other in self.callers_mut() {
            if done.part == Part::Waiter && other.part == Part::Giver {
                // It may have been served, and have gone before its bell was rung.
                other.fair.elders = other.fair.elders & done.fair.elders;
            }
            other.fair.elders.remove(thread);
        }
    }

    pub(super) fn fair_rang(&mut self, by: ThreadNo, woken: ThreadNo) {
        let (giver, seniors) = (*self.caller(by), self.caller(woken).fair.elders);
        if giver.part == Part::Giver {
            self.caller(woken).fair.racing |= giver.fair.elders.contains(woken);
            self.caller(by).fair.elders = giver.fair.elders & seniors;
        }
        self.caller(woken).fair.passed_over = false;
        for other in self.callers_mut().filter(|other| other.part == Part::Giver) {
            other.fair.elders.remove(woken);
        }
    }

    pub(super) fn fair_slept(&mut self, thread: ThreadNo, bound: u8) -> Result<(), Violation> {
        let fair = &mut self.caller(thread).fair;
        fair.lost += u8::from(std::mem::take(&mut fair.racing));
        if fair.lost <= bound {
            return Ok(());
        }
        let message =
            format!("thread {} loses {} races, but the bound is {bound}", thread.0, fair.lost);
        Err(Property::Starvation.broken(message))
    }

    pub(super) fn fair_rest(&self) -> Result<(), Violation> {
        match self.callers().find(|(_, caller)| caller.fair.passed_over) {
            Some((thread, _)) => Err(Property::Starvation.broken(format!(
                "thread {} loses its place: an entry came back while it slept, and went to a later borrower",
                thread.0
            ))),
            None => Ok(()),
        }
    }
}
