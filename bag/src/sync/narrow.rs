//! Thin wrappers round std that tell their caller no more than it needs. The less that a thread
//! can learn, the fewer states a model checker has to tell apart.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;

pub(crate) trait SetBits {
    /// If the bits under `mask` are `from`, atomically makes them `to` and returns the old word.
    /// A refusal is a Relaxed load.
    fn set_bits(&self, mask: u64, from: u64, to: u64, ordering: Ordering) -> Option<u64>;
}

impl SetBits for AtomicU64 {
    #[inline]
    fn set_bits(&self, mask: u64, from: u64, to: u64, ordering: Ordering) -> Option<u64> {
        let change = |word| (word & mask == from).then_some(word ^ from ^ to);
        self.fetch_update(ordering, Ordering::Relaxed, change).ok()
    }
}

/// A mutex whose contents get out only as the result of a closure.
pub(crate) struct Locked<T>(Mutex<T>);

impl<T> Locked<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn with<R>(&self, f: impl Fn(&mut T) -> R) -> R {
        self.with_given((), |value, ()| f(value))
    }

    pub(crate) fn with_given<A, R>(&self, given: A, f: impl Fn(&mut T, A) -> R) -> R {
        // The only foreign code that runs under a lock is `Waker::clone`, and if that panics it
        // costs only its own borrower a place.
        f(&mut self.0.try_lock().ok().unwrap_or_else(|| self.lock_slowly()), given)
    }

    /// Stands back for a few microseconds at a time. The other core then gets a run of turns
    /// with the data in its cache, which is much quicker for both than taking turns one by one.
    #[cold]
    fn lock_slowly(&self) -> MutexGuard<'_, T> {
        for _ in 0..4 {
            (0..256).for_each(|_| std::hint::spin_loop());
            if let Ok(guard) = self.0.try_lock() {
                return guard;
            }
        }
        // `try_lock` also fails on poison, so one panic would slow every later call.
        self.0.clear_poison();
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An `UnsafeCell` that says whether it is being read or written.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with<R>(&self, f: impl FnOnce(*const T) -> R) -> R {
        f(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        f(self.0.get())
    }
}

/// A waker that can be hashed.
pub(crate) struct Wakeup(pub(crate) Waker);

impl Hash for Wakeup {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.data().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::Locked;

    #[test]
    fn a_panic_leaves_the_lock_usable_by_the_quick_path() {
        let locked = Locked::new(1);
        assert!(std::panic::catch_unwind(|| locked.with(|_| panic!("on purpose"))).is_err());
        assert_eq!(locked.with(|value| *value), 1);
        assert!(locked.0.try_lock().is_ok());
    }
}
