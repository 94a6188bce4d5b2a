//! std's mutex, with a back-off and without poison.
//!
//! The only foreign code that runs under a lock is `Waker::clone`. If that panics it costs only its
//! own borrower a place, so poison would have nothing to warn of.

use std::sync::{MutexGuard, PoisonError};

pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.try_lock().ok().unwrap_or_else(|| self.lock_slowly())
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

#[cfg(test)]
mod tests {
    use super::Mutex;

    #[test]
    fn a_panic_leaves_the_lock_usable_by_the_quick_path() {
        let mutex = Mutex::new(1);
        let panic_under_lock = || {
            let _guard = mutex.lock();
            panic!("on purpose")
        };
        assert!(std::panic::catch_unwind(panic_under_lock).is_err());
        assert_eq!(*mutex.lock(), 1);
        assert!(mutex.0.try_lock().is_ok());
    }
}
