//! Stand-ins for `std::sync`, `std::thread` and `std::time` that a model checker can see.
//!
//! Each type picks its engine when it is made: bagcheck's `explore`, loom or shuttle inside their
//! models, and real threads anywhere else. So one binary can run the same code on all of them.
//!
//! ```
//! use bagcheck_sync::{Arc, Mutex, thread};
//!
//! let total = Arc::new(Mutex::new(1));
//! let shared = Arc::clone(&total);
//! thread::spawn(move || *shared.lock().unwrap() += 1).join().unwrap();
//! assert_eq!(*total.lock().unwrap(), 2);
//! ```
//!
//! They differ from std's in these ways:
//!
//! - No constructor is `const`, so they cannot be statics. A model must start afresh each time.
//! - Locks are never poisoned.
//! - [`cell::UnsafeCell`] has `with` and `with_mut` in place of `get`, as loom's does.
//! - [`Arc`] does not coerce to `dyn` and cannot be a `self` type. See [`Arc::from_std`].
//! - An address in an [`atomic::AtomicPtr`] must not be freed and allocated again in one run.

pub mod asymmetric;
pub mod atomic;
#[allow(unsafe_code)]
pub mod cell;
pub mod engine;
pub mod narrow;
pub mod thread;
pub mod time;

mod arc;
mod condvar;
#[doc(hidden)]
pub mod local;
#[allow(unsafe_code)]
mod mutex;
mod once;
#[allow(unsafe_code)]
mod rwlock;
#[allow(unsafe_code)]
mod waker;

pub use arc::{Arc, Weak};
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub use once::OnceLock;
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

/// Stands in for `std::hint`.
pub mod hint {
    /// Tells the engine that this thread is waiting for another.
    #[track_caller]
    pub fn spin_loop() {
        crate::thread::yield_now();
    }
}
