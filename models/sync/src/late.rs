//! A box that is filled at most once, by whichever thread comes first, and never blocks.

use std::marker::PhantomData;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Like `OnceLock<Box<T>>`, but one word long, and nothing is locked while its value is made.
/// Making an engine's object may suspend the thread, and another on the same OS thread may follow.
pub(crate) struct Late<T: ?Sized>(AtomicPtr<Box<T>>, PhantomData<std::sync::OnceLock<Box<T>>>);

impl<T: ?Sized> Late<T> {
    pub(crate) const fn empty() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null or a box that lives until `self` is dropped. Acquire pairs
        // with the Release in `get_or_make`.
        unsafe { self.0.load(Acquire).as_ref() }.map(|value| &**value)
    }

    /// Several threads may each call `make`. All but the first to finish drop what they made.
    pub(crate) fn get_or_make(&self, make: impl FnOnce() -> Box<T>) -> &T {
        if let Some(value) = self.get() {
            return value;
        }
        let ours = Box::into_raw(Box::new(make()));
        if self.0.compare_exchange(std::ptr::null_mut(), ours, Release, Acquire).is_err() {
            // SAFETY: it came from `Box::into_raw`, and was never shared.
            drop(unsafe { Box::from_raw(ours) });
        }
        self.get().expect("some thread has filled it")
    }
}

impl<T: ?Sized> Drop for Late<T> {
    fn drop(&mut self) {
        let value = *self.0.get_mut();
        if !value.is_null() {
            // SAFETY: it came from `Box::into_raw`, and the borrows of it have ended.
            drop(unsafe { Box::from_raw(value) });
        }
    }
}
