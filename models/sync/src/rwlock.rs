//! Stands in for `std::sync::RwLock`.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::{LockResult, TryLockError, TryLockResult};

use crate::cell::UnsafeCell;
use crate::engine::{Bell, Wait};
use crate::narrow::Locked;
use crate::thread::{self, Thread};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Read,
    Write,
}

#[derive(Default, Hash)]
struct Holders {
    readers: usize,
    writer: bool,
    blocked: Vec<Thread>,
}

impl Holders {
    fn admit(&mut self, mode: Mode) -> bool {
        let open = !self.writer && (mode == Mode::Read || self.readers == 0);
        match mode {
            Mode::Read if open => self.readers += 1,
            Mode::Write if open => self.writer = true,
            _ => {}
        }
        open
    }
}

/// Stands in for `std::sync::RwLock`. It is never poisoned, and a waiting writer never blocks a
/// reader, so it does not show the deadlock of a thread that takes the read lock twice.
pub struct RwLock<T> {
    holders: Locked<Holders>,
    value: UnsafeCell<T>,
}

// SAFETY: `Holders` admits many readers or one writer, and only their guards reach the value.
unsafe impl<T: Send + Sync> Sync for RwLock<T> {}

/// Stands in for `std::sync::RwLockReadGuard`.
pub struct RwLockReadGuard<'a, T>(&'a RwLock<T>, *const T);

/// Stands in for `std::sync::RwLockWriteGuard`.
pub struct RwLockWriteGuard<'a, T>(&'a RwLock<T>, *mut T);

#[allow(missing_docs)]
impl<T> RwLock<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self { holders: Locked::new(Holders::default()), value: UnsafeCell::new(value) }
    }

    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.enter(Mode::Read);
        Ok(RwLockReadGuard(self, self.value.with(|value| value)))
    }

    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.enter(Mode::Write);
        Ok(RwLockWriteGuard(self, self.value.with_mut(|value| value)))
    }

    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        self.try_enter(Mode::Read)?;
        Ok(RwLockReadGuard(self, self.value.with(|value| value)))
    }

    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        self.try_enter(Mode::Write)?;
        Ok(RwLockWriteGuard(self, self.value.with_mut(|value| value)))
    }

    #[track_caller]
    pub fn into_inner(self) -> LockResult<T> {
        Ok(self.value.into_inner())
    }

    #[track_caller]
    fn try_enter<G>(&self, mode: Mode) -> Result<(), TryLockError<G>> {
        self.holders
            .with(|holders| holders.admit(mode))
            .then_some(())
            .ok_or(TryLockError::WouldBlock)
    }

    #[track_caller]
    fn enter(&self, mode: Mode) {
        let me = thread::current();
        let admit_or_queue = |holders: &mut Holders| {
            let admitted = holders.admit(mode);
            holders.blocked.extend((!admitted).then(|| me.clone()));
            admitted
        };
        while !self.holders.with(admit_or_queue) {
            me.bells().wait(Wait::only_for(Bell::Lock), Location::caller());
        }
    }

    fn leave(&self, mode: Mode) {
        let blocked = self.holders.with(|holders| {
            holders.writer = false;
            holders.readers -= usize::from(mode == Mode::Read);
            std::mem::take(&mut holders.blocked)
        });
        blocked.iter().for_each(|thread| thread.bells().ring(Bell::Lock, Location::caller()));
    }
}

impl<T> Drop for RwLockReadGuard<'_, T> {
    fn drop(&mut self) {
        self.0.leave(Mode::Read);
    }
}

impl<T> Drop for RwLockWriteGuard<'_, T> {
    fn drop(&mut self) {
        // The new value may depend on anything that the thread saw while it held the lock.
        self.0.value.with_mut(|_| ());
        self.0.leave(Mode::Write);
    }
}

impl<T> Deref for RwLockReadGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard is counted as a reader, so there is no writer.
        unsafe { &*self.1 }
    }
}

impl<T> Deref for RwLockWriteGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard is the only holder.
        unsafe { &*self.1 }
    }
}

impl<T> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard is the only holder, and is borrowed exclusively.
        unsafe { &mut *self.1 }
    }
}

impl<T: Default> Default for RwLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RwLock").finish_non_exhaustive()
    }
}
