//! Stands in for `std::sync::Once`.

use std::fmt;

use crate::OnceLock;
use crate::engine::constructor;

const POISONED: &str = "Once instance has previously been poisoned";

/// Stands in for `std::sync::Once`.
pub struct Once {
    completed: OnceLock<()>,
    /// Set once the first closure has returned or panicked. Another runs only if it panicked.
    tried: OnceLock<()>,
}

/// Stands in for `std::sync::OnceState`.
#[derive(Debug)]
pub struct OnceState {
    poisoned: bool,
}

impl OnceState {
    /// Whether an earlier closure panicked.
    pub fn is_poisoned(&self) -> bool {
        self.poisoned
    }
}

/// Notes that a closure has ended, in either way.
struct Attempt<'a>(&'a Once);

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.0.tried.get_or_init(|| ());
    }
}

#[allow(missing_docs)]
impl Once {
    constructor! {
        #[allow(clippy::new_without_default, reason = "std's has none")]
        pub fn new() -> Self {
            Self { completed: OnceLock::new(), tried: OnceLock::new() }
        }
    }

    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        self.call_once_force(|state| {
            assert!(!state.poisoned, "{POISONED}");
            f();
        });
    }

    #[track_caller]
    pub fn call_once_force<F: FnOnce(&OnceState)>(&self, f: F) {
        if !self.is_completed() {
            self.completed.get_or_init(|| {
                let state = OnceState { poisoned: self.tried.get().is_some() };
                let _attempt = Attempt(self);
                f(&state);
            });
        }
    }

    #[track_caller]
    pub fn is_completed(&self) -> bool {
        self.completed.get().is_some()
    }

    #[track_caller]
    pub fn wait(&self) {
        if !self.is_completed() {
            self.tried.wait();
            // This waits for a call that is under way, and panics unless one has completed.
            self.call_once(|| ());
        }
    }

    #[track_caller]
    pub fn wait_force(&self) {
        self.completed.wait();
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once").finish_non_exhaustive()
    }
}
