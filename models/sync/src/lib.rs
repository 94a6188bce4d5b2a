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
//! [`task`] has an async runtime on those threads, with timers.
//!
//! # Statics
//!
//! Constructors are `const` on Linux with glibc. A static starts afresh in each run of a model, and
//! models that run side by side each have their own. As in std, its value is never dropped.
//!
//! ```
//! # #[cfg(all(target_os = "linux", target_env = "gnu"))] {
//! use bagcheck_sync::atomic::{AtomicU32, Ordering};
//!
//! static NEXT: AtomicU32 = AtomicU32::new(1);
//! assert_eq!(NEXT.fetch_add(1, Ordering::Relaxed), 1);
//! # }
//! ```
//!
//! Only this crate's types start afresh, with whatever they hold. Each run leaks the few bytes of
//! each static that it uses. A static's value is duplicated, so it must not be a token or a `&mut`
//! whose uniqueness unsafe code relies on.
//!
//! loom takes the making of an atomic or a cell for a write. So on loom a static, a constant or an
//! atomic after `get_mut` must first be used before the race, or the run is unsupported. Inside
//! your own `loom::model` or shuttle test, using a static panics.
//!
//! # What std leaves open
//!
//! On `explore`, a stand-in may do whatever std's documentation allows, and orders no more than std
//! does. Each of these is tried both ways. The other engines, and a loom test, take fewer of them.
//!
//! | Type | It may |
//! |---|---|
//! | Atomics | Fail a weak comparison for no reason, also inside `fetch_update`, which then calls its closure again. |
//! | [`Mutex`], [`RwLock`] | Go to any waiter. Refuse a `try_` call because of a holder whose unlock does not happen before it. |
//! | [`RwLock`] | Shut out a reader while a writer waits, so that a second read lock deadlocks. |
//! | [`Condvar`] | Wake any waiter, or more than one, or for no reason. Time out and use up a notification too. It panics at a second mutex. |
//! | [`mpsc`], [`thread::scope`] | Use up an `unpark` while they wait, since std's wait by parking. |
//! | [`thread::scope`], `is_finished` | Be done before the thread's thread-locals are destroyed. Only `join` waits for that. |
//! | [`thread_local!`] | Be destroyed in any order. |
//!
//! | These are ordered | These are not |
//! |---|---|
//! | An unlock, before the next lock | A failed `try_lock`, `try_read` or `try_write`, with anything |
//! | A writer, with every other holder | Two readers |
//! | A send, before its receive. At a bound of 0, also the start of the receive before the end of the send | Two sends. A receive, with the send that it makes room for. Dropping one end, with the call that finds it gone |
//! | A thread, before its `join`. Its closure, before the end of its scope | A thread, with `is_finished` |
//! | An `unpark`, before the `park` that it ends | A notification, with the wait that it ends |
//!
//! Dropping an atomic, a lock or a cell is a plain write of it, and so are `into_inner` and `get_mut`.
//! Any other use that is not ordered with one is a data race.
//!
//! # Differences from std
//!
//! | Type | Difference |
//! |---|---|
//! | All | `Debug` shows no shared value, since reading one would be a step. Sizes differ, and `into_inner` is not `const`. |
//! | Atomics | No `as_ptr` or `from_ptr`. They have loom's `with_mut` and `unsync_load`. |
//! | [`atomic::AtomicPtr`] | Where states are named by histories, an address in one must not be freed and allocated again in one run. |
//! | [`cell::UnsafeCell`] | It has `with` and `with_mut` in place of `get`, as loom's does. |
//! | [`Arc`] | It does not coerce to `dyn`, cannot be a `self` type and makes no `Waker`; its page has ways round. What its value borrows must outlive it. |
//! | [`Mutex`], [`RwLock`] | Locking one again on the same thread never panics. It deadlocks, or gives a second read lock. `resume_unwind` poisons neither while another thread is unwinding. |
//! | [`mpsc`] | `try_recv`, `try_send` and news of a hang-up are never out of date. On loom and shuttle, all calls on a channel are ordered, as are all on a read-write lock. |
//! | [`Once`], [`OnceLock`], [`LazyLock`] | A thread that waits for one blocks only on `explore`, and spins elsewhere. |
//! | [`thread::scope`] | If the engine unwinds its wait, as loom's own models do at a deadlock, the process aborts. |
//! | [`thread::Builder`] | Stack sizes are ignored, and a spawn never fails. |
//! | [`thread_local!`] | Every destructor runs, and a value is never made again once it is destroyed. |
//! | [`time`] | Under a model the clock is virtual. |
//!
//! # Features
//!
//! `loom` and `shuttle`, both on by default, add those engines.

pub mod asymmetric;
pub mod atomic;
pub mod cell;
pub mod engine;
pub mod mpsc;
pub mod narrow;
#[doc(hidden)]
pub mod stand_in;
pub mod task;
pub mod thread;
pub mod time;

mod arc;
mod barrier;
mod coin;
mod condvar;
#[allow(unsafe_code)]
mod late;
mod lazy_lock;
#[doc(hidden)]
pub mod local;
#[allow(unsafe_code)]
mod mutex;
#[allow(unsafe_code)]
mod object;
mod once;
mod once_lock;
#[allow(unsafe_code)]
mod pointer;
mod poison;
#[allow(unsafe_code)]
mod rwlock;
mod side_word;
#[allow(unsafe_code)]
mod waker;

pub use arc::{Arc, Weak};
pub use barrier::{Barrier, BarrierWaitResult};
#[doc(hidden)]
pub use coin::Coin;
pub use condvar::{Condvar, WaitTimeoutResult};
pub use lazy_lock::LazyLock;
pub use mutex::{Mutex, MutexGuard};
pub use once::{Once, OnceState};
pub use once_lock::OnceLock;
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

/// Stands in for `std::hint`.
pub mod hint {
    pub use std::hint::{assert_unchecked, black_box, unreachable_unchecked};

    /// Tells the engine that this thread is waiting for another.
    #[track_caller]
    pub fn spin_loop() {
        crate::thread::yield_now();
    }
}
