//! Stands in for `std::sync::RwLock`.

mod gate;

use std::cell::UnsafeCell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::{LockResult, TryLockError, TryLockResult};

use self::gate::{Admission, Gate, Mode};
use crate::cell::Tracked;
use crate::engine::{Site, constructor};
use crate::poison::{OnPanic, Poison, verdict};

/// Stands in for `std::sync::RwLock`. As in std, a waiting writer may shut out a reader, and may not.
pub struct RwLock<T: ?Sized> {
    gate: Gate,
    guarded: Tracked<Guarded<T>>,
}

struct Guarded<T: ?Sized> {
    poison: Poison,
    value: UnsafeCell<T>,
}

// SAFETY: the gate admits many readers or one writer, and only their guards reach the value.
unsafe impl<T: ?Sized + Send + Sync> Sync for Guarded<T> {}
impl<T: ?Sized> UnwindSafe for Guarded<T> {}
impl<T: ?Sized> RefUnwindSafe for Guarded<T> {}

/// Stands in for `std::sync::RwLockReadGuard`.
#[must_use = "the lock is released when the guard is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> {
    _admission: Admission<'a>,
    /// Not a reference, which would have to stay valid until a call that drops the guard returns.
    value: *const T,
}

/// Stands in for `std::sync::RwLockWriteGuard`.
#[must_use = "the lock is released when the guard is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    // Fields drop in order: the write ends while the lock is still held.
    write: Write<'a, T>,
    admission: Admission<'a>,
}

/// A write in progress, which ends on drop.
struct Write<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
    guarded: &'a Guarded<T>,
    on_panic: OnPanic,
    site: Site,
}

impl<T: ?Sized> Drop for Write<'_, T> {
    fn drop(&mut self) {
        self.guarded.poison.leave(self.on_panic, || self.lock.gate.identity());
        // The new value may depend on anything that the thread saw while it held the lock.
        self.lock.guarded.write(self.site, |_| ());
    }
}

// SAFETY: a shared guard gives out `&T` and nothing else.
unsafe impl<T: ?Sized + Sync> Sync for RwLockReadGuard<'_, T> {}
// SAFETY: likewise.
unsafe impl<T: ?Sized + Sync> Sync for RwLockWriteGuard<'_, T> {}

#[allow(missing_docs)]
impl<T> RwLock<T> {
    constructor! {
        pub fn new(value: T) -> Self {
            let guarded = Guarded { poison: Poison::new(), value: UnsafeCell::new(value) };
            Self { gate: Gate::new(), guarded: Tracked::new::<T>(guarded) }
        }
    }

    #[track_caller]
    pub fn into_inner(self) -> LockResult<T> {
        let Guarded { poison, value } = self.guarded.into_inner(Location::caller());
        verdict(poison.is_set_for_holder(|| self.gate.identity()), value.into_inner())
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> RwLock<T> {
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.start_reading(self.gate.enter(Mode::Read))
    }

    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.start_writing(self.gate.enter(Mode::Write))
    }

    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        Ok(self.start_reading(self.gate.try_enter(Mode::Read).ok_or(TryLockError::WouldBlock)?)?)
    }

    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        Ok(self.start_writing(self.gate.try_enter(Mode::Write).ok_or(TryLockError::WouldBlock)?)?)
    }

    /// The contents. Finish with them before the thread's next shared operation.
    #[track_caller]
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        let guarded = self.guarded.write_mut(Location::caller());
        let is_poisoned = guarded.poison.is_set_for_holder(|| self.gate.identity());
        verdict(is_poisoned, guarded.value.get_mut())
    }

    #[track_caller]
    pub fn is_poisoned(&self) -> bool {
        self.guarded.untracked().poison.is_set(self.gate.identity())
    }

    #[track_caller]
    pub fn clear_poison(&self) {
        self.guarded.untracked().poison.store(self.gate.identity(), false);
    }

    #[track_caller]
    fn is_poisoned_for_holder(&self, guarded: &Guarded<T>) -> bool {
        guarded.poison.is_set_for_holder(|| self.gate.identity())
    }

    #[track_caller]
    fn start_reading<'a>(&'a self, admission: Admission<'a>) -> LockResult<RwLockReadGuard<'a, T>> {
        let guarded = self.guarded.read(admission.site);
        let guard = RwLockReadGuard { _admission: admission, value: guarded.value.get() };
        verdict(self.is_poisoned_for_holder(guarded), guard)
    }

    #[track_caller]
    fn start_writing<'a>(
        &'a self,
        admission: Admission<'a>,
    ) -> LockResult<RwLockWriteGuard<'a, T>> {
        let (site, on_panic) = (admission.site, OnPanic::from_now());
        let guarded = self.guarded.write(site, |guarded| guarded);
        let write = Write { lock: self, guarded, on_panic, site };
        let guard = RwLockWriteGuard { write, admission };
        verdict(self.is_poisoned_for_holder(guarded), guard)
    }
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Becomes a reader, with no other writer in between.
    pub fn downgrade(this: Self) -> RwLockReadGuard<'a, T> {
        let Self { write, admission } = this;
        let value = write.guarded.value.get();
        drop(write);
        admission.downgrade();
        RwLockReadGuard { _admission: admission, value }
    }
}

impl<T: ?Sized> Deref for RwLockReadGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard is counted as a reader, so there is no writer.
        unsafe { &*self.value }
    }
}

impl<T: ?Sized> Deref for RwLockWriteGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard is the only holder.
        unsafe { &*self.write.guarded.value.get() }
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard is the only holder, and is borrowed exclusively.
        unsafe { &mut *self.write.guarded.value.get() }
    }
}

impl<T: Default> Default for RwLock<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

/// Shows no value, since reading one would be a step of the model.
impl<T: ?Sized> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RwLock").finish_non_exhaustive()
    }
}

macro_rules! format_the_value {
    ($($format:ident for $guard:ident),*) => {$(
        impl<T: ?Sized + fmt::$format> fmt::$format for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    )*};
}

format_the_value!(Debug for RwLockReadGuard, Display for RwLockReadGuard);
format_the_value!(Debug for RwLockWriteGuard, Display for RwLockWriteGuard);
