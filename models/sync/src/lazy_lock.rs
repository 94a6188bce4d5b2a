//! Stands in for `std::sync::LazyLock`.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::OnceLock;
use crate::cell::Plain;
use crate::engine::constructor;

/// Stands in for `std::sync::LazyLock`.
pub struct LazyLock<T, F = fn() -> T> {
    value: OnceLock<T>,
    /// Taken by the first thread to try. If a later one gets to try, the first panicked.
    make: Plain<Option<F>>,
}

#[allow(missing_docs)]
impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    constructor! {
        pub fn new(make: F) -> Self {
            Self { value: OnceLock::new(), make: Plain::new(Some(make)) }
        }
    }

    #[track_caller]
    pub fn force(this: &Self) -> &T {
        if let Some(value) = this.value.get() {
            return value;
        }
        this.value.get_or_init(|| {
            this.make.replace(None).expect("LazyLock instance has previously been poisoned")()
        })
    }

    /// Finish with the value before the thread's next shared operation.
    #[track_caller]
    pub fn force_mut(this: &mut Self) -> &mut T {
        Self::force(this);
        Self::get_mut(this).expect("it has just been forced")
    }
}

#[allow(missing_docs)]
impl<T, F> LazyLock<T, F> {
    #[track_caller]
    pub fn get(this: &Self) -> Option<&T> {
        this.value.get()
    }

    /// Finish with the value before the thread's next shared operation.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        this.value.get_mut()
    }
}

impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        Self::force(self)
    }
}

impl<T, F: FnOnce() -> T> DerefMut for LazyLock<T, F> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        Self::force_mut(self)
    }
}

impl<T: Default> Default for LazyLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default)
    }
}

/// Shows no value, since reading one would be a step of the model.
impl<T, F> fmt::Debug for LazyLock<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LazyLock").finish_non_exhaustive()
    }
}
