//! loom 0.7's API on bagcheck's engine. Existing tests run unchanged, with no preemption bound, and
//! a failure comes with a trace.
//!
//! ```toml
//! loom = { package = "bagcheck-loom", git = "URL", features = ["futures"] }
//! ```
//!
//! ```should_panic
//! # use bagcheck_loom as loom;
//! # unsafe { std::env::set_var("BAGCHECK_OUT", std::env::temp_dir()) };
//! use loom::sync::Arc;
//! use loom::sync::atomic::{AtomicUsize, Ordering::SeqCst};
//!
//! loom::model(|| {
//!     let count = Arc::new(AtomicUsize::new(0));
//!     let add = |count: &AtomicUsize| count.store(count.load(SeqCst) + 1, SeqCst);
//!     let theirs = Arc::clone(&count);
//!     let other = loom::thread::spawn(move || add(&theirs));
//!     add(&count);
//!     other.join().unwrap();
//!     assert_eq!(count.load(SeqCst), 2);
//! });
//! ```
//!
//! `docs/LOOM.md` in the repository says what a pass means, and where this differs from loom.

#[allow(unsafe_code)]
pub mod alloc;
#[allow(unsafe_code)]
pub mod cell;
#[cfg(feature = "futures")]
pub mod future;
#[allow(unsafe_code)]
pub mod lazy_static;
pub mod model;
pub mod sync;
#[allow(unsafe_code)]
pub mod thread;

use bagcheck_explore::{Focus, focus};
pub use bagcheck_sync::thread_local;
pub use model::model;

/// The most threads in one model, counting its own.
pub const MAX_THREADS: usize = bagcheck_explore::MAX_THREADS;

/// Stands in for `std::hint`.
pub mod hint {
    pub use bagcheck_sync::hint::spin_loop;

    /// Panics, where std's is undefined.
    ///
    /// # Safety
    /// It is always safe, and is `unsafe` only to match std's.
    #[allow(unsafe_code)]
    #[track_caller]
    pub unsafe fn unreachable_unchecked() -> ! {
        unreachable!("unreachable_unchecked was reached!")
    }
}

/// Has the search try every way on from here, after [`stop_exploring`] or under
/// [`expect_explicit_explore`](model::Builder::expect_explicit_explore).
#[track_caller]
pub fn explore() {
    focus(Focus::On);
}

/// Has the search try only one way on, until [`explore`]. The verdict is then `bounded`.
#[track_caller]
pub fn stop_exploring() {
    focus(Focus::Off);
}

/// Has the search try only one way on, for the rest of this run. The verdict is then `bounded`.
#[track_caller]
pub fn skip_branch() {
    focus(Focus::OffForGood);
}
