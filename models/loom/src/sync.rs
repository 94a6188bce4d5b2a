//! Stands in for `std::sync`.

mod notify;

pub use bagcheck_sync::{
    Arc, Barrier, Condvar, LockResult, Mutex, MutexGuard, RwLock, RwLockReadGuard,
    RwLockWriteGuard, TryLockResult, WaitTimeoutResult,
};
pub use notify::Notify;

/// Stands in for `std::sync::atomic`.
pub mod atomic {
    pub use bagcheck_sync::atomic::{
        AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicPtr, AtomicU8,
        AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
    };
    pub use bagcheck_sync::hint::spin_loop as spin_loop_hint;
}

/// Stands in for `std::sync::mpsc`.
pub mod mpsc {
    pub use bagcheck_sync::mpsc::{Receiver, Sender, channel};
}
