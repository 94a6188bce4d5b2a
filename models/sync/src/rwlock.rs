//! Stands in for `std::sync::RwLock`.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::{LockResult, TryLockError, TryLockResult};

use crate::cell::Tracked;
use crate::engine::{Bell, Site, Wait, constructor};
use crate::narrow::Locked;
use crate::poison::{OnPanic, Poison, verdict};
use crate::thread::{self, Thread};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Read,
    Write,
}

#[derive(Hash)]
struct Holders {
    readers: u32,
    writers: u32,
    blocked: Vec<Thread>,
}

impl Holders {
    fn count(&mut self, mode: Mode) -> &mut u32 {
        if mode == Mode::Read { &mut self.readers } else { &mut self.writers }
    }

    fn admit(&mut self, mode: Mode) -> bool {
        let open = self.writers == 0 && (mode == Mode::Read || self.readers == 0);
        let count = self.count(mode);
        *count = count.checked_add(open.into()).expect("too many readers");
        open
    }
}

/// A place among the holders, which is given up on drop.
struct Admission<'a> {
    holders: &'a Locked<Holders>,
    site: Site,
    /// std's guards are not `Send`.
    thread_bound: PhantomData<std::sync::MutexGuard<'a, ()>>,
}

impl Admission<'_> {
    /// Changes the holders, and has each blocked thread try again.
    fn change(&self, f: impl Fn(&mut Holders)) {
        let blocked = self.holders.with_at(self.site, (), |holders, ()| {
            f(holders);
            std::mem::take(&mut holders.blocked)
        });
        blocked.iter().for_each(|thread| thread.bells().ring(Bell::Lock, self.site));
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        // A writer is alone, so if there is one it is this holder.
        self.change(|holders| {
            *holders.count(if holders.writers == 0 { Mode::Read } else { Mode::Write }) -= 1;
        });
    }
}

/// Stands in for `std::sync::RwLock`. A waiting writer never blocks a reader, so it does not show
/// the deadlock of a thread that takes the read lock twice.
pub struct RwLock<T: ?Sized> {
    holders: Locked<Holders>,
    guarded: Tracked<Guarded<T>>,
}

struct Guarded<T: ?Sized> {
    poison: Poison,
    value: UnsafeCell<T>,
}

// SAFETY: `Holders` admits many readers or one writer, and only their guards reach the value.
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
        self.guarded.poison.leave(self.on_panic, || self.lock.holders.identity());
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
            let holders = Holders { readers: 0, writers: 0, blocked: Vec::new() };
            let guarded = Guarded { poison: Poison::new(), value: UnsafeCell::new(value) };
            Self { holders: Locked::inner(holders), guarded: Tracked::new::<T>(guarded) }
        }
    }

    #[track_caller]
    pub fn into_inner(self) -> LockResult<T> {
        let Guarded { poison, value } = self.guarded.into_inner(Location::caller());
        verdict(poison.is_set_for_holder(|| self.holders.identity()), value.into_inner())
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> RwLock<T> {
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.start_reading(self.enter(Mode::Read))
    }

    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.start_writing(self.enter(Mode::Write))
    }

    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        Ok(self.start_reading(self.try_enter(Mode::Read).ok_or(TryLockError::WouldBlock)?)?)
    }

    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        Ok(self.start_writing(self.try_enter(Mode::Write).ok_or(TryLockError::WouldBlock)?)?)
    }

    /// The contents. Finish with them before the thread's next shared operation.
    #[track_caller]
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        let guarded = self.guarded.write_mut(Location::caller());
        let is_poisoned = guarded.poison.is_set_for_holder(|| self.holders.identity());
        verdict(is_poisoned, guarded.value.get_mut())
    }

    #[track_caller]
    pub fn is_poisoned(&self) -> bool {
        self.guarded.untracked().poison.is_set(self.holders.identity())
    }

    #[track_caller]
    pub fn clear_poison(&self) {
        self.guarded.untracked().poison.store(self.holders.identity(), false);
    }

    #[track_caller]
    fn is_poisoned_for_holder(&self, guarded: &Guarded<T>) -> bool {
        guarded.poison.is_set_for_holder(|| self.holders.identity())
    }

    #[track_caller]
    fn try_enter(&self, mode: Mode) -> Option<Admission<'_>> {
        if self.holders.with(|holders| holders.admit(mode)) { Some(self.admitted()) } else { None }
    }

    #[track_caller]
    fn enter(&self, mode: Mode) -> Admission<'_> {
        let me = thread::current();
        let admit_or_queue = |holders: &mut Holders| {
            let admitted = holders.admit(mode);
            holders.blocked.extend((!admitted).then(|| me.clone()));
            admitted
        };
        while !self.holders.with(admit_or_queue) {
            me.bells().wait(Wait::only_for(Bell::Lock), Location::caller());
        }
        self.admitted()
    }

    #[track_caller]
    fn admitted(&self) -> Admission<'_> {
        Admission { holders: &self.holders, site: Location::caller(), thread_bound: PhantomData }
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
        admission.change(|holders| (holders.readers, holders.writers) = (1, 0));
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
