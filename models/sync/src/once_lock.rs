//! Stands in for `std::sync::OnceLock`.

use std::fmt;
use std::panic::Location;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crate::engine::{self, Action, AtomicOp, Birth, Format, Site, Until, Value, Word, constructor};
use crate::object::{Body, Object};

const EMPTY: u64 = 0;
const RUNNING: u64 = 1;

/// Stands in for `std::sync::OnceLock`.
// Its word is `EMPTY`, `RUNNING`, or the history of the thread that made the value.
pub struct OnceLock<T>(Object<dyn Word, std::sync::OnceLock<T>>);

impl<T> Body<dyn Word> for std::sync::OnceLock<T> {
    fn register(&self, birth: Birth, site: Site) -> Box<dyn Word> {
        engine::current().word(Format::Once, EMPTY.into(), birth, site)
    }
}

#[allow(missing_docs)]
impl<T> OnceLock<T> {
    constructor! {
        pub fn new() -> Self {
            Self(Object::new::<T>(std::sync::OnceLock::new()))
        }
    }

    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        let state = self.apply(Action::LoadOnce, Acquire).ok()?;
        (state.bits > RUNNING).then(|| self.value())?
    }

    #[track_caller]
    pub fn wait(&self) -> &T {
        loop {
            match self.get() {
                Some(value) => return value,
                None => self.0.get().0.await_once(Until::Set, Location::caller()),
            }
        }
    }

    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("the closure runs once"));
        value.map_or(Ok(()), Err)
    }

    #[track_caller]
    pub fn get_or_init<F: FnOnce() -> T>(&self, make: F) -> &T {
        let (expected, new) = (EMPTY.into(), RUNNING.into());
        let start = Action::CompareExchange { expected, new, failure: Acquire, weak: false };
        while let Err(state) = self.apply(start, Acquire) {
            if state.bits > RUNNING {
                return self.value().expect("a finished OnceLock has its value");
            }
            self.0.get().0.await_once(Until::Idle, Location::caller());
        }
        let _finish = Finish(self, Location::caller());
        let ((state, value), mut make) = (self.0.get(), Some(make));
        let mut run = || drop(value.set(make.take().expect("the closure runs once")()));
        match engine::current().history() {
            Some(history) => history.name_after(state.identity(), &mut run),
            None => run(),
        }
        value.get().expect("the value was just set")
    }

    /// Finish with the value before the thread's next shared operation.
    #[track_caller]
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.take_over(engine::recall)?.get_mut()
    }

    #[track_caller]
    pub fn take(&mut self) -> Option<T> {
        self.take_over(|| EMPTY.into())?.take()
    }

    #[track_caller]
    pub fn into_inner(mut self) -> Option<T> {
        self.take()
    }

    /// If it is set, changes its state. Relaxed is enough: `&mut` orders every other use.
    #[track_caller]
    fn take_over(&mut self, state: fn() -> Value) -> Option<&mut std::sync::OnceLock<T>> {
        self.0.get().0.access(true, Location::caller());
        self.apply(Action::LoadOnce, Relaxed).ok().filter(|state| state.bits > RUNNING)?;
        let _ = self.apply(Action::Store(state()), Relaxed);
        Some(self.0.body_mut())
    }

    fn value(&self) -> Option<&T> {
        self.0.get().1.get()
    }

    #[track_caller]
    fn apply(&self, action: Action, ordering: Ordering) -> Result<Value, Value> {
        self.0.get().0.apply(AtomicOp { action, ordering }, Location::caller())
    }
}

/// Publishes the value, or lets another thread try if making it panicked.
struct Finish<'a, T>(&'a OnceLock<T>, Site);

impl<T> Drop for Finish<'_, T> {
    fn drop(&mut self) {
        let state = if self.0.value().is_some() { engine::recall() } else { EMPTY.into() };
        // Pairs with the Acquire of a reader, or of the next thread to try.
        let store = AtomicOp { action: Action::Store(state), ordering: Release };
        let _ = self.0.0.get().0.apply(store, self.1);
    }
}

impl<T> Default for OnceLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        let once = Self::new();
        once.get_or_init(|| value);
        once
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        match self.get() {
            Some(value) => Self::from(value.clone()),
            None => Self::new(),
        }
    }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Eq> Eq for OnceLock<T> {}

/// Shows no value, since reading one would be a step of the model.
impl<T> fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnceLock").finish_non_exhaustive()
    }
}
