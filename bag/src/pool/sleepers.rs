//! Every wait outside the bag's queue, so that closing or resuming the pool can end it.
//!
//! A sleeper signs in and then looks at its condition. A waker makes the condition true and then
//! reads the list. The list's lock orders the two, so one of them sees the other.

use std::time::Duration;

use super::Manager;
use super::shared::Shared;
use crate::sync::pool::only_result;
use crate::sync::{Deadline, Locked, Parker, Wakeup};

pub(super) struct Sleepers(Locked<Vec<Wakeup>>);

impl Sleepers {
    pub(super) fn new() -> Self {
        Self(Locked::new(Vec::new()))
    }

    /// Returns true once `done` does, and false once `timeout` has passed.
    pub(super) fn wait(&self, timeout: Duration, done: impl Fn() -> bool) -> bool {
        self.wait_on(&Parker::current(), timeout, done)
    }

    /// [`wait`](Self::wait), for a thread that has also given its waker to somebody else.
    pub(super) fn wait_on(
        &self,
        parker: &Parker,
        timeout: Duration,
        done: impl Fn() -> bool,
    ) -> bool {
        let (waker, deadline) = (parker.waker(), Deadline::after(timeout));
        self.0.with(|sleepers| sleepers.push(Wakeup(waker.clone())));
        let in_time = only_result((), |()| {
            loop {
                if done() {
                    break true;
                }
                if !parker.park(deadline) {
                    break false;
                }
            }
        });
        self.0.with(|sleepers| sleepers.retain(|sleeper| sleeper.0.data() != waker.data()));
        in_time
    }

    /// Makes every sleeper look at its condition again.
    pub(super) fn wake_all(&self) {
        let copy = |sleeper: &Wakeup| Wakeup(sleeper.0.clone());
        only_result((), |()| {
            let sleepers: Vec<_> = self.0.with(|sleepers| sleepers.iter().map(copy).collect());
            sleepers.iter().for_each(|sleeper| sleeper.0.wake_by_ref());
        });
    }
}

impl<M: Manager> Shared<M> {
    /// Sleeps for `duration` or until the pool closes, and says whether it is still open.
    pub(super) fn sleep_while_open(&self, duration: Duration) -> bool {
        !self.sleepers.wait(duration, || self.bag.is_closed())
    }
}
