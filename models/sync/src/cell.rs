//! Plain memory that is checked for data races.

use std::panic::Location;

use crate::engine::{self, Cell, Kind};

/// An `UnsafeCell` whose accesses must be ordered by happens-before. Making it counts as a write.
pub struct UnsafeCell<T: ?Sized> {
    tracker: Box<dyn Cell>,
    value: std::cell::UnsafeCell<T>,
}

impl<T> UnsafeCell<T> {
    /// A cell that holds `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self {
            tracker: engine::current().cell(Kind::Cell, Location::caller()),
            value: value.into(),
        }
    }

    /// Reads the value out.
    #[track_caller]
    pub fn into_inner(self) -> T {
        self.with(|_| ());
        self.value.into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Reads the cell. Nothing may be changed through the pointer.
    #[track_caller]
    pub fn with<R>(&self, f: impl FnOnce(*const T) -> R) -> R {
        self.tracker.read(Location::caller());
        f(self.value.get())
    }

    /// Writes the cell. Finish with the pointer before the thread's next shared operation.
    #[track_caller]
    pub fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        self.tracker.write(None, Location::caller());
        let result = f(self.value.get());
        self.tracker.write(Some(engine::recall()), Location::caller());
        result
    }
}

impl<T: Default> Default for UnsafeCell<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// A variable that threads share with no lock, for examples that need no `unsafe` of their own.
///
/// The engines see a plain access and report any race. Underneath it is locked, so that a race on
/// real threads is still harmless.
pub struct Plain<T>(UnsafeCell<()>, std::sync::Mutex<T>);

// SAFETY: the cell holds nothing, and the value is behind a real mutex.
unsafe impl<T: Send> Sync for Plain<T> {}

impl<T> Plain<T> {
    /// A variable that holds `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(()), value.into())
    }

    /// Reads it.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.0.with(|_| self.1.lock().unwrap().clone())
    }

    /// Writes it, and returns what it held.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        self.0.with_mut(|_| std::mem::replace(&mut *self.1.lock().unwrap(), value))
    }
}
