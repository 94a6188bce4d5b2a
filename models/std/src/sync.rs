//! Stands in for `std::sync`.

#[cfg(not(feature = "arc"))]
pub use std::sync::{Arc, Weak};

#[cfg(feature = "arc")]
pub use bagcheck_sync::{Arc, Weak};
pub use bagcheck_sync::{
    Barrier, BarrierWaitResult, Condvar, LazyLock, LockResult, Mutex, MutexGuard, Once, OnceLock,
    OnceState, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, TryLockError, TryLockResult,
    WaitTimeoutResult, mpsc,
};

/// Declares what old code starts its statics with, on the targets where constructors are `const`.
macro_rules! initial_values {
    ($($name:ident: $type:ty = $value:expr;)*) => {$(
        /// As in std.
        #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
        #[deprecated = "call `new`"]
        #[allow(clippy::declare_interior_mutable_const)]
        pub const $name: $type = $value;
    )*};
}

initial_values! {
    ONCE_INIT: Once = Once::new();
}

/// Stands in for `std::sync::atomic`.
pub mod atomic {
    pub use bagcheck_sync::atomic::{
        AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicPtr, AtomicU8,
        AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering, compiler_fence, fence,
        spin_loop_hint,
    };

    initial_values! {
        ATOMIC_BOOL_INIT: AtomicBool = AtomicBool::new(false);
        ATOMIC_ISIZE_INIT: AtomicIsize = AtomicIsize::new(0);
        ATOMIC_USIZE_INIT: AtomicUsize = AtomicUsize::new(0);
    }
}
