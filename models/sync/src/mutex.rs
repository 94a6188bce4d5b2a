//! Stands in for `std::sync::Mutex`.

use std::cell::UnsafeCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::{LockResult, TryLockError, TryLockResult};

use crate::engine::print::{self, Shape};
use crate::engine::{self, Held, Kind, Lock, Value};

/// Stands in for `std::sync::Mutex`, and is never poisoned. It hashes by identity.
pub struct Mutex<T> {
    lock: Box<dyn Lock>,
    hash: Option<fn(&T, &mut Shape)>,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through a guard, and the engine's lock admits one at a time.
unsafe impl<T: Send> Sync for Mutex<T> {}
impl<T> UnwindSafe for Mutex<T> {}
impl<T> RefUnwindSafe for Mutex<T> {}

/// Stands in for `std::sync::MutexGuard`.
pub struct MutexGuard<'a, T> {
    pub(crate) mutex: &'a Mutex<T>,
    held: Option<Box<dyn Held + 'a>>,
}

impl<T> Mutex<T> {
    /// A mutex whose contents the engine cannot see. It assumes that each holder changes them.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::of_kind(Kind::Mutex, value, None)
    }

    /// A mutex whose contents the engine tells apart by their hash, which can shrink its search
    /// greatly. The hash must cover everything that a later holder could find out.
    #[track_caller]
    pub fn hashed(value: T) -> Self
    where
        T: Hash,
    {
        Self::of_kind(Kind::Mutex, value, Some(T::hash))
    }

    #[track_caller]
    pub(crate) fn of_kind(kind: Kind, value: T, hash: Option<fn(&T, &mut Shape)>) -> Self {
        let lock = engine::current().lock(kind, Location::caller());
        let mutex = Self { lock, hash, value: value.into() };
        if hash.is_some() && engine::current().history().is_some() {
            // Tells the engine the first hash, so that it can recognise these contents again.
            drop(mutex.lock());
        }
        mutex
    }

    /// Waits for the lock.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        Ok(self.guard())
    }

    #[track_caller]
    pub(crate) fn guard(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, held: Some(self.lock.acquire(Location::caller())) }
    }

    /// Takes the lock if it is open.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let held = self.lock.try_acquire(Location::caller()).ok_or(TryLockError::WouldBlock)?;
        Ok(MutexGuard { mutex: self, held: Some(held) })
    }

    /// The contents. Finish with them before the thread's next shared operation.
    #[track_caller]
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.lock.acquire(Location::caller()).release(engine::recall());
        Ok(self.value.get_mut())
    }

    /// The contents.
    #[track_caller]
    pub fn into_inner(self) -> LockResult<T> {
        drop(self.guard());
        Ok(self.value.into_inner())
    }

    /// Always false.
    pub fn is_poisoned(&self) -> bool {
        false
    }
}

impl<T> MutexGuard<'_, T> {
    fn contents(&self) -> Value {
        let Some(history) = engine::current().history() else { return Value::default() };
        let hash = self.mutex.hash.filter(|_| history.trusts_prints());
        hash.and_then(|hash| print::of(|shape| hash(self, shape)))
            .unwrap_or_else(|| history.recall())
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        let contents = self.contents();
        self.held.take().expect("a guard is released once").release(contents);
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock, and is borrowed exclusively.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T: Default> Default for Mutex<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T> Hash for Mutex<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        print::include(self.lock.identity(), state);
    }
}

impl<T> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutex").finish_non_exhaustive()
    }
}

impl<T: fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
