//! As in loom, an access is checked for races when it begins. While it lasts no conflicting one may
//! begin, on any thread.

use std::fmt;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::{self, Birth, Kind, Site};

/// A pointer may outlive its cell, so they share this.
struct Tracker {
    cell: Box<dyn engine::Cell>,
    /// How many reads are under way, or [`WRITING`].
    accesses: AtomicIsize,
}

const WRITING: isize = -1;

impl UnwindSafe for Tracker {}
impl RefUnwindSafe for Tracker {}

impl fmt::Debug for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// An access that is under way. A write has its site.
#[derive(Debug)]
struct Access(Arc<Tracker>, Option<Site>);

impl Access {
    #[track_caller]
    fn read(tracker: &Arc<Tracker>) -> Self {
        tracker.cell.read(Location::caller());
        assert!(tracker.accesses.load(Relaxed) != WRITING, "currently writing to cell");
        tracker.accesses.fetch_add(1, Relaxed);
        Self(Arc::clone(tracker), None)
    }

    #[track_caller]
    fn write(tracker: &Arc<Tracker>) -> Self {
        tracker.cell.write(None, Location::caller());
        match tracker.accesses.load(Relaxed) {
            0 => tracker.accesses.store(WRITING, Relaxed),
            WRITING => panic!("currently writing to cell"),
            _ => panic!("currently reading from cell"),
        }
        Self(Arc::clone(tracker), Some(Location::caller()))
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        self.0.accesses.fetch_add(if self.1.is_some() { -WRITING } else { -1 }, Relaxed);
        if let Some(site) = self.1 {
            self.0.cell.describe(engine::recall(), site);
        }
    }
}

/// An `UnsafeCell` whose accesses must be ordered by happens-before. Making it counts as a write.
#[derive(Debug)]
pub struct UnsafeCell<T: ?Sized> {
    tracker: Arc<Tracker>,
    value: std::cell::UnsafeCell<T>,
}

/// A pointer through which a cell is read. The read lasts until this is dropped.
#[derive(Debug)]
pub struct ConstPtr<T: ?Sized> {
    _access: Access,
    pointer: *const T,
}

/// A pointer through which a cell is written. The write lasts until this is dropped.
#[derive(Debug)]
pub struct MutPtr<T: ?Sized> {
    _access: Access,
    pointer: *mut T,
}

impl<T> UnsafeCell<T> {
    /// A cell that holds `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        let cell = engine::current().cell(Kind::Cell, Birth::Now, Location::caller());
        Self { tracker: Arc::new(Tracker { cell, accesses: 0.into() }), value: value.into() }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Reads the cell.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        self.get().with(f)
    }

    /// Writes the cell.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        self.get_mut().with(f)
    }

    /// Begins a read.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        ConstPtr { _access: Access::read(&self.tracker), pointer: self.value.get() }
    }

    /// Begins a write.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        MutPtr { _access: Access::write(&self.tracker), pointer: self.value.get() }
    }
}

impl<T: Default> Default for UnsafeCell<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for UnsafeCell<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized> ConstPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for dereferencing the pointer.
    pub unsafe fn deref(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.pointer }
    }

    /// Calls `f` with the pointer.
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        f(self.pointer)
    }
}

impl<T: ?Sized> MutPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for dereferencing the pointer.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn deref(&self) -> &mut T {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.pointer }
    }

    /// Calls `f` with the pointer.
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        f(self.pointer)
    }
}
