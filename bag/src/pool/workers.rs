//! A bounded number of threads for jobs that may block. A thread lives only while there is work.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::task::Waker;

use crate::sync::pool::{detach_or_run, only_result};
use crate::sync::{Locked, Wakeup};

/// The most threads that the pool has at once for each kind of driver call, hung ones apart.
pub(super) const MAX_THREADS: usize = 32;

struct Job(Box<dyn FnOnce() + Send>);

/// A model has fewer than [`MAX_THREADS`] threads, so there a job goes straight back to the thread that
/// brought it, which knows what it is.
impl Hash for Job {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Where a job goes if every thread is busy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Priority {
    Last,
    First,
}

#[derive(Default, Hash)]
struct State {
    threads: usize,
    /// Threads that are stuck in a hung call, and so do not count. It is below zero for a moment
    /// if such a call returns just as it is declared hung.
    stuck: isize,
    backlog: VecDeque<Job>,
    /// Whom to wake when the last thread ends.
    watchers: Vec<Wakeup>,
}

impl State {
    fn working(&self) -> usize {
        self.threads.saturating_sub(self.stuck.max(0).unsigned_abs())
    }

    /// The job for one more thread, if there is such a job and room for the thread.
    fn job_for_new_thread(&mut self) -> Option<Job> {
        let job = (self.working() < MAX_THREADS).then(|| self.backlog.pop_front())??;
        self.threads += 1;
        Some(job)
    }
}

pub(super) struct Workers {
    thread_name: &'static str,
    state: Locked<State>,
}

impl Workers {
    pub(super) fn new(thread_name: &'static str) -> Arc<Self> {
        Arc::new(Self { thread_name, state: Locked::new(State::default()) })
    }

    /// Runs `job` on another thread, or on this one if the system refuses another.
    pub(super) fn run(self: &Arc<Self>, priority: Priority, job: impl FnOnce() + Send + 'static) {
        self.start(self.state.with_given(Job(Box::new(job)), |state, job| {
            match priority {
                Priority::Last => state.backlog.push_back(job),
                Priority::First => state.backlog.push_front(job),
            }
            state.job_for_new_thread()
        }));
    }

    /// Stops counting one thread, whose call has hung.
    pub(super) fn replace_one(self: &Arc<Self>) {
        self.start(self.state.with(|state| {
            state.stuck += 1;
            state.job_for_new_thread()
        }));
    }

    /// Counts a thread again, whose hung call has returned.
    pub(super) fn take_back_one(&self) {
        self.state.with(|state| state.stuck -= 1);
    }

    pub(super) fn is_half_busy(&self) -> bool {
        self.state.with(|state| state.working() >= MAX_THREADS / 2)
    }

    /// Whether every job has ended. If not, `waker` is woken when they have.
    pub(super) fn is_idle(&self, waker: &Waker) -> bool {
        self.state.with(|state| {
            if state.threads > 0 && !state.watchers.iter().any(|known| known.0.will_wake(waker)) {
                state.watchers.push(Wakeup(waker.clone()));
            }
            state.threads == 0
        })
    }

    fn start(self: &Arc<Self>, job: Option<Job>) {
        if let Some(job) = job {
            let workers = Arc::clone(self);
            detach_or_run(self.thread_name, move || workers.work(job));
        }
    }

    fn work(&self, first: Job) {
        let mut next = Some(first);
        while let Some(job) = next {
            only_result(job, |job| job.0());
            let watchers;
            (next, watchers) = self.state.with(|state| {
                state.threads -= 1;
                let next = state.job_for_new_thread();
                let is_idle = state.threads == 0;
                (next, if is_idle { std::mem::take(&mut state.watchers) } else { Vec::new() })
            });
            watchers.iter().for_each(|watcher| watcher.0.wake_by_ref());
        }
    }
}
