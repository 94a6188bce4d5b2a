//! A pool's own thread.

use std::collections::VecDeque;
use std::hash::Hash;

use bagcheck_sync::Arc;
use bagcheck_sync::narrow::Locked;
use bagcheck_sync::thread::{self, Thread};

use super::park_until;

/// Runs jobs in order, until it is dropped.
pub(crate) struct Worker<J: Hash> {
    /// `None` tells the thread to stop.
    jobs: Arc<Locked<VecDeque<Option<J>>>>,
    thread: Thread,
}

impl<J: Hash + Send + 'static> Worker<J> {
    pub(crate) fn start(run: impl Fn(J) + Send + 'static) -> Self {
        let jobs = Arc::new(Locked::new(VecDeque::new()));
        let own = Arc::clone(&jobs);
        let next = move || park_until(|_| own.with(VecDeque::pop_front));
        let thread = thread::spawn(|| std::iter::from_fn(next).for_each(run)).thread().clone();
        Self { jobs, thread }
    }
}

impl<J: Hash> Worker<J> {
    #[track_caller]
    pub(crate) fn send(&self, job: impl Into<Option<J>>) {
        self.jobs.with_given(job.into(), VecDeque::push_back);
        self.thread.unpark();
    }
}

impl<J: Hash> Drop for Worker<J> {
    fn drop(&mut self) {
        self.send(None);
    }
}
