//! An ideal parker, to stand in for one that has been checked against it on its own.

use std::panic::Location;
use std::task::Waker;
use std::time::Duration;

use crate::engine::{Bell, Wait, Waking};
use crate::thread::{self, Thread};

/// When to stop waiting. Making one does not read the clock.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Option<Duration>);

impl Deadline {
    /// No deadline.
    pub const NEVER: Self = Self(None);

    /// Each wait for this deadline may expire, and has then taken `timeout`.
    pub fn after(timeout: Duration) -> Self {
        Self(Some(timeout))
    }
}

/// The calling thread's parker, which never wakes without a reason.
#[derive(Debug)]
pub struct Parker(Thread, Waker);

impl Parker {
    /// The calling thread's parker.
    pub fn current() -> Self {
        let thread = thread::current();
        let waker = thread.waker();
        Self(thread, waker)
    }

    /// Wakes this parker. A wake-up that comes before `park` is kept for it.
    pub fn waker(&self) -> &Waker {
        &self.1
    }

    /// Returns true once woken, and false once the deadline has passed.
    #[track_caller]
    pub fn park(&self, deadline: Deadline) -> bool {
        let site = Location::caller();
        let wait = Wait { timer: self.0.timer(deadline.0, site), ..Wait::only_for(Bell::Park) };
        self.0.wait(wait, site) == Waking::Rung
    }
}
