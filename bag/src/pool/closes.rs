//! A batch of closes that run side by side, so that one which hangs keeps no other open.

use std::sync::Arc;
use std::time::Duration;

use super::Manager;
use super::entry::Closing;
use crate::sync::{Deadline, Locked, Parker, Wakeup};

#[derive(Default, Hash)]
struct Progress {
    running: usize,
    waiter: Option<Wakeup>,
}

pub(super) struct Closes(Arc<Locked<Progress>>);

impl Closes {
    pub(super) fn new() -> Self {
        Self(Arc::new(Locked::new(Progress::default())))
    }

    pub(super) fn start<M: Manager>(&self, closing: Closing<M>) {
        let progress = Arc::clone(&self.0);
        progress.with(|progress| progress.running += 1);
        closing.run_in_background(move || {
            let waiter = progress.with(|progress| {
                progress.running -= 1;
                progress.waiter.take_if(|_| progress.running == 0)
            });
            waiter.iter().for_each(|waiter| waiter.0.wake_by_ref());
        });
    }

    /// Returns once all have ended, or `timeout` has passed.
    pub(super) fn wait(self, timeout: Duration) {
        let (parker, deadline) = (Parker::current(), Deadline::after(timeout));
        let are_running = || {
            self.0.with(|progress| {
                progress.waiter = (progress.running > 0).then(|| Wakeup(parker.waker().clone()));
                progress.running > 0
            })
        };
        while are_running() && parker.park(deadline) {}
    }
}
