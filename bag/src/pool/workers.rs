//! A bounded number of threads for jobs that may block. A thread lives only while there is work.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use crate::sync::Mutex;
use crate::sync::pool::spawn_or_run;

/// The most threads that the pool has at once for each kind of driver call, hung ones apart.
pub(super) const MAX_THREADS: usize = 32;

type Job = Box<dyn FnOnce() + Send>;

/// Where a job goes if every thread is busy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Priority {
    Last,
    First,
}

#[derive(Default)]
struct State {
    threads: usize,
    /// Threads that are stuck in a hung call, and so do not count. It is below zero for a moment
    /// if such a call returns just as it is declared hung.
    stuck: isize,
    /// Empty whenever there is room for another thread.
    backlog: VecDeque<Job>,
    /// Whom to wake when the last thread ends.
    watchers: Vec<Waker>,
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
    state: Mutex<State>,
}

impl Workers {
    pub(super) fn new(thread_name: &'static str) -> Arc<Self> {
        Arc::new(Self { thread_name, state: Mutex::new(State::default()) })
    }

    /// Runs `job` on another thread, or on this one if the system refuses another.
    pub(super) fn run(self: &Arc<Self>, priority: Priority, job: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.working() < MAX_THREADS {
            state.threads += 1;
            drop(state);
            return self.start(Box::new(job));
        }
        match priority {
            Priority::Last => state.backlog.push_back(Box::new(job)),
            Priority::First => state.backlog.push_front(Box::new(job)),
        }
    }

    /// Stops counting one thread, whose call has hung.
    pub(super) fn replace_one(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.stuck += 1;
        if let Some(job) = state.job_for_new_thread() {
            drop(state);
            self.start(job);
        }
    }

    /// Counts a thread again, whose hung call has returned.
    pub(super) fn take_back_one(&self) {
        self.state.lock().stuck -= 1;
    }

    pub(super) fn is_half_busy(&self) -> bool {
        self.state.lock().working() >= MAX_THREADS / 2
    }

    /// Whether every job has ended. If not, `waker` is woken when they have.
    pub(super) fn is_idle(&self, waker: &Waker) -> bool {
        let mut state = self.state.lock();
        if state.threads > 0 && !state.watchers.iter().any(|known| known.will_wake(waker)) {
            state.watchers.push(waker.clone());
        }
        state.threads == 0
    }

    fn start(self: &Arc<Self>, job: Job) {
        let workers = Arc::clone(self);
        spawn_or_run(self.thread_name, move || workers.work(job));
    }

    fn work(&self, first: Job) {
        let mut next = Some(first);
        while let Some(job) = next {
            job();
            let mut state = self.state.lock();
            state.threads -= 1;
            next = state.job_for_new_thread();
            if state.threads == 0 {
                let watchers = std::mem::take(&mut state.watchers);
                drop(state);
                watchers.iter().for_each(Waker::wake_by_ref);
            }
        }
    }
}
