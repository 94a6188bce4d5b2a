//! Stands in for `std::sync::OnceLock`.

use std::panic::Location;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crate::engine::{self, Action, AtomicOp, Format, Value, Word};

const EMPTY: u64 = 0;
const RUNNING: u64 = 1;

/// Stands in for `std::sync::OnceLock`.
pub struct OnceLock<T> {
    /// `EMPTY`, `RUNNING`, or the history of the thread that made the value.
    state: Box<dyn Word>,
    value: std::sync::OnceLock<T>,
}

#[allow(missing_docs)]
impl<T> OnceLock<T> {
    #[track_caller]
    pub fn new() -> Self {
        let state = engine::current().word(Format::Once, EMPTY.into(), Location::caller());
        Self { state, value: std::sync::OnceLock::new() }
    }

    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        let state = self.apply(Action::LoadOnce, Acquire).ok()?;
        (state.bits > RUNNING).then(|| self.value.get())?
    }

    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("the closure runs once"));
        value.map_or(Ok(()), Err)
    }

    #[track_caller]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let (expected, new) = (EMPTY.into(), RUNNING.into());
        let start = Action::CompareExchange { expected, new, failure: Acquire, weak: false };
        while let Err(state) = self.apply(start, Acquire) {
            if state.bits > RUNNING {
                return self.value.get().expect("a finished OnceLock has its value");
            }
            engine::current().spin(Location::caller());
        }
        let _finish = Finish(self, Location::caller());
        let mut make = Some(make);
        let mut run = || drop(self.value.set(make.take().expect("the closure runs once")()));
        match engine::current().history() {
            Some(history) => history.name_after(self.state.identity(), &mut run),
            None => run(),
        }
        self.value.get().expect("the value was just set")
    }

    #[track_caller]
    fn apply(&self, action: Action, ordering: Ordering) -> Result<Value, Value> {
        self.state.apply(AtomicOp { action, ordering }, Location::caller())
    }
}

/// Publishes the value, or lets another thread try if making it panicked.
struct Finish<'a, T>(&'a OnceLock<T>, engine::Site);

impl<T> Drop for Finish<'_, T> {
    fn drop(&mut self) {
        let (state, ordering) = match self.0.value.get() {
            Some(_) => (engine::recall(), Release),
            None => (EMPTY.into(), Relaxed),
        };
        let _ = self.0.state.apply(AtomicOp { action: Action::Store(state), ordering }, self.1);
    }
}

impl<T> Default for OnceLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<T> std::fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OnceLock").finish_non_exhaustive()
    }
}
