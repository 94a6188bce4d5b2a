//! Stands in for `std::sync::Once`.

use std::fmt;
use std::panic::Location;

use crate::OnceLock;
use crate::engine::{self, constructor};

const POISONED: &str = "Once instance has previously been poisoned";

/// Stands in for `std::sync::Once`.
pub struct Once {
    completed: OnceLock<()>,
    /// Set for good by the first closure that panics. It means nothing after completion.
    poisoned: OnceLock<()>,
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

/// Poisons a `Once` unless it is forgotten.
struct Attempt<'a>(&'a Once);

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.0.poisoned.get_or_init(|| ());
    }
}

#[allow(missing_docs)]
impl Once {
    constructor! {
        #[allow(clippy::new_without_default, reason = "std's has none")]
        pub fn new() -> Self {
            Self { completed: OnceLock::new(), poisoned: OnceLock::new() }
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
                let state = OnceState { poisoned: self.poisoned.get().is_some() };
                let attempt = Attempt(self);
                f(&state);
                std::mem::forget(attempt);
            });
        }
    }

    #[track_caller]
    pub fn is_completed(&self) -> bool {
        self.completed.get().is_some()
    }

    #[track_caller]
    pub fn wait(&self) {
        while !self.is_completed() {
            if self.poisoned.get().is_some() {
                // This waits for a forced call that is under way, and panics if there is none.
                return self.call_once(|| ());
            }
            engine::current().spin(Location::caller());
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
