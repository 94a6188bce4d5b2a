//! The methods of `Arc` and `Weak` that go through raw pointers.

use std::any::Any;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::pin::Pin;

use super::block::{Keeper, Owner};
use super::{Arc, Weak};

impl<T: ?Sized> Arc<T> {
    /// Gives up the `Arc` but not its reference.
    #[must_use = "losing the pointer leaks the value"]
    pub fn into_raw(this: Self) -> *const T {
        Self::as_ptr(&ManuallyDrop::new(this))
    }

    /// Takes over a reference that was given up.
    ///
    /// # Safety
    /// `value` points to the value of one of this crate's `Arc`s, which is valid as a `T` and has
    /// its size and alignment. The caller owns one of its strong references. The pointer may have
    /// come from [`into_raw`](Self::into_raw), from [`as_ptr`](Self::as_ptr) or from a `&T`.
    pub unsafe fn from_raw(value: *const T) -> Self {
        // SAFETY: by the contract.
        Self(unsafe { Owner::from_raw(value) })
    }

    /// Adds a strong reference, as a clone that is forgotten does.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw), but the reference need only last for the call.
    #[track_caller]
    pub unsafe fn increment_strong_count(value: *const T) {
        // SAFETY: by the contract, and the borrowed reference is not given up.
        let borrowed = ManuallyDrop::new(unsafe { Self::from_raw(value) });
        std::mem::forget(Self::clone(&borrowed));
    }

    /// Gives up a strong reference.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    #[track_caller]
    pub unsafe fn decrement_strong_count(value: *const T) {
        // SAFETY: by the contract.
        unsafe { Owner::from_raw(value) }.counts().remove_strong();
    }

    /// Takes it apart, with nothing said to the engine.
    pub(super) fn into_owner(self) -> Owner<T> {
        // SAFETY: the reference has just been given up.
        unsafe { Owner::from_raw(Self::into_raw(self)) }
    }
}

impl<T> Arc<T> {
    /// An `Arc` whose value never moves.
    #[track_caller]
    pub fn pin(value: T) -> Pin<Self> {
        // SAFETY: only methods that take an unpinned `Arc` move the value, and there is none.
        unsafe { Pin::new_unchecked(Self::new(value)) }
    }
}

impl<T: Default> Default for Pin<Arc<T>> {
    #[track_caller]
    fn default() -> Self {
        Arc::pin(T::default())
    }
}

impl<T> Arc<MaybeUninit<T>> {
    /// Says that the value has been written.
    ///
    /// # Safety
    /// It has.
    pub unsafe fn assume_init(self) -> Arc<T> {
        // SAFETY: by the contract, and the layouts are the same.
        unsafe { Arc::from_raw(Self::into_raw(self).cast()) }
    }
}

impl<T> Arc<[MaybeUninit<T>]> {
    /// Says that every element has been written.
    ///
    /// # Safety
    /// Each has.
    pub unsafe fn assume_init(self) -> Arc<[T]> {
        // SAFETY: by the contract, and the layouts are the same.
        unsafe { Arc::from_raw(Self::into_raw(self) as *const [T]) }
    }
}

impl Arc<dyn Any + Send + Sync> {
    /// Recovers the value's own type, if that is `T`.
    pub fn downcast<T: Any + Send + Sync>(self) -> Result<Arc<T>, Self> {
        if !(*self).is::<T>() {
            return Err(self);
        }
        // SAFETY: the value is a `T`.
        Ok(unsafe { Arc::from_raw(Self::into_raw(self).cast()) })
    }
}

impl<T, const N: usize> TryFrom<Arc<[T]>> for Arc<[T; N]> {
    type Error = Arc<[T]>;

    fn try_from(slice: Arc<[T]>) -> Result<Self, Arc<[T]>> {
        if slice.len() != N {
            return Err(slice);
        }
        // SAFETY: a slice of this length is laid out as the array is.
        Ok(unsafe { Self::from_raw(Arc::into_raw(slice).cast()) })
    }
}

impl From<Arc<str>> for Arc<[u8]> {
    fn from(text: Arc<str>) -> Self {
        // SAFETY: a `str` is its bytes, and they cannot be changed while an `Arc<str>` is left.
        unsafe { Self::from_raw(Arc::into_raw(text) as *const [u8]) }
    }
}

impl<T: ?Sized> Weak<T> {
    /// Gives up the `Weak` but not its reference.
    #[must_use = "losing the pointer leaks the memory"]
    pub fn into_raw(self) -> *const T {
        ManuallyDrop::new(self).as_ptr()
    }

    /// Takes over a reference that was given up.
    ///
    /// # Safety
    /// `value` came from [`into_raw`](Self::into_raw), and the caller still owns that reference.
    pub unsafe fn from_raw(value: *const T) -> Self {
        // SAFETY: by the contract.
        Self(unsafe { Keeper::from_raw(value) })
    }
}
