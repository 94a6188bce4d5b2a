//! A flag that one thread waits for.

use std::fmt;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bagcheck_explore::Signal;
use bagcheck_sync::engine::{self, Site};

/// Parks and unparks one thread. As in loom, one wait in its life may end for no reason.
pub struct Notify {
    signal: Signal,
    is_awaited: AtomicBool,
}

impl UnwindSafe for Notify {}
impl RefUnwindSafe for Notify {}

impl Notify {
    /// One that has not been notified.
    #[track_caller]
    pub fn new() -> Self {
        Self { signal: Signal::new(), is_awaited: false.into() }
    }

    /// Ends the current wait, or the next.
    #[track_caller]
    pub fn notify(&self) {
        self.signal.post();
    }

    /// Waits for a notification.
    #[track_caller]
    pub fn wait(&self) {
        self.wait_at(Location::caller());
    }

    pub(crate) fn wait_at(&self, site: Site) {
        assert!(!self.is_awaited.swap(true, Relaxed), "only a single thread may wait on `Notify`");
        if !self.signal.take(site) {
            engine::current().spin(site);
        }
        self.is_awaited.store(false, Relaxed);
    }
}

impl Default for Notify {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify").finish_non_exhaustive()
    }
}
