//! Stands in for `std::cell::Cell`.

use std::cmp::Ordering;

use super::checked::UnsafeCell;

/// A `Cell` that notices if unsafe code shares it between threads with nothing to order them.
#[derive(Debug)]
pub struct Cell<T>(UnsafeCell<T>);

#[allow(missing_docs)]
impl<T> Cell<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        // SAFETY: a `Cell` is not `Sync`, and lends out no reference.
        self.0.with(|value| unsafe { *value })
    }

    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        // SAFETY: as in `get`.
        self.0.with_mut(|place| unsafe { place.replace(value) })
    }

    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    #[track_caller]
    pub fn swap(&self, other: &Self) {
        if !std::ptr::eq(self, other) {
            let (ours, theirs) = (self.0.get_mut(), other.0.get_mut());
            // SAFETY: as in `get`.
            ours.with(|ours| theirs.with(|theirs| unsafe { ours.swap(theirs) }));
        }
    }

    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: Default> Default for Cell<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Cell<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Copy> Clone for Cell<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<T: Copy + PartialEq> PartialEq for Cell<T> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Copy + Eq> Eq for Cell<T> {}

impl<T: Copy + PartialOrd> PartialOrd for Cell<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl<T: Copy + Ord> Ord for Cell<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}
