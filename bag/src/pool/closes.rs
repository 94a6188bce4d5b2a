//! A batch of closes that run side by side, so that one which hangs keeps no other open.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::Manager;
use super::entry::Closing;
use crate::sync::{Deadline, Mutex, Parker};

#[derive(Default)]
struct Progress {
    running: usize,
    waiter: Option<Waker>,
}

pub(super) struct Closes(Arc<Mutex<Progress>>);

impl Closes {
    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new(Progress::default())))
    }

    pub(super) fn start<M: Manager>(&self, closing: Closing<M>) {
        let progress = Arc::clone(&self.0);
        progress.lock().running += 1;
        closing.run_in_background(move || {
            let mut progress = progress.lock();
            progress.running -= 1;
            if progress.running == 0
                && let Some(waiter) = progress.waiter.take()
            {
                drop(progress);
                waiter.wake_by_ref();
            }
        });
    }

    /// Returns once all have ended, or `timeout` has passed.
    pub(super) fn wait(self, timeout: Duration) {
        let (parker, deadline) = (Parker::current(), Deadline::after(timeout));
        let are_running = || {
            let mut progress = self.0.lock();
            progress.waiter = (progress.running > 0).then(|| parker.waker().clone());
            progress.running > 0
        };
        while are_running() && parker.park(deadline) {}
    }
}
