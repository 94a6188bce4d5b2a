//! Stands in for `std::sync::Weak`.

use std::fmt;

use super::Arc;
use super::block::Keeper;

/// Stands in for `std::sync::Weak`.
pub struct Weak<T: ?Sized>(pub(super) Keeper<T>);

#[allow(missing_docs)]
impl<T> Weak<T> {
    pub const fn new() -> Self {
        Self(Keeper::dangling())
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Weak<T> {
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let counts = self.0.counts()?;
        if !counts.upgrade() {
            return None;
        }
        let owner = self.0.upgrade();
        if owner.is_none() {
            // On real threads, the last holder may have left between the two counts.
            counts.remove_strong();
        }
        owner.map(Arc)
    }

    #[track_caller]
    pub fn strong_count(&self) -> usize {
        let Some(counts) = self.0.counts() else { return 0 };
        counts.strong()
    }

    #[track_caller]
    pub fn weak_count(&self) -> usize {
        match self.0.counts() {
            Some(counts) if counts.strong() > 0 => counts.weak(),
            _ => 0,
        }
    }

    pub fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }

    pub fn ptr_eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.as_ptr(), other.as_ptr())
    }

    /// One more reference to a block whose weak count cannot be locked.
    #[track_caller]
    pub(super) fn beside(keeper: &Keeper<T>) -> Self {
        if let Some(counts) = keeper.counts() {
            counts.add_weak();
        }
        Self(keeper.clone())
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::beside(&self.0)
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        if let Some(counts) = self.0.counts() {
            counts.remove_weak();
        }
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(Weak)")
    }
}
