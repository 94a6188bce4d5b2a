//! As in loom, an access is checked for races when it begins, and at its end if it has outlasted a
//! release. While it lasts no conflicting one may begin, on any thread.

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

/// An access that is under way.
#[derive(Debug)]
struct Access {
    tracker: Arc<Tracker>,
    writes: bool,
    site: Site,
}

impl Access {
    #[track_caller]
    fn read(tracker: &Arc<Tracker>) -> Self {
        tracker.cell.read(Location::caller());
        assert!(tracker.accesses.load(Relaxed) != WRITING, "currently writing to cell");
        tracker.accesses.fetch_add(1, Relaxed);
        Self::begin(tracker, false)
    }

    #[track_caller]
    fn write(tracker: &Arc<Tracker>) -> Self {
        tracker.cell.write(None, Location::caller());
        match tracker.accesses.load(Relaxed) {
            0 => tracker.accesses.store(WRITING, Relaxed),
            WRITING => panic!("currently writing to cell"),
            _ => panic!("currently reading from cell"),
        }
        Self::begin(tracker, true)
    }

    #[track_caller]
    fn begin(tracker: &Arc<Tracker>, writes: bool) -> Self {
        bagcheck_explore::begin_access();
        Self { tracker: Arc::clone(tracker), writes, site: Location::caller() }
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        let Tracker { cell, accesses } = &*self.tracker;
        accesses.fetch_add(if self.writes { -WRITING } else { -1 }, Relaxed);
        match (self.writes, bagcheck_explore::end_access()) {
            (true, true) => cell.write(Some(engine::recall()), self.site),
            (true, false) => cell.describe(engine::recall(), self.site),
            (false, true) => cell.read(self.site),
            (false, false) => {}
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
