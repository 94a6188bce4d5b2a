//! A model's mutex, without poison like the native one.

use bagcheck_sync::{MutexGuard, PoisonError};

pub(crate) struct Mutex<T>(bagcheck_sync::Mutex<T>);

impl<T> Mutex<T> {
    #[track_caller]
    pub(crate) fn new(value: T) -> Self {
        Self(bagcheck_sync::Mutex::new(value))
    }

    #[track_caller]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
