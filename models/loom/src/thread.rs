//! Stands in for `std::thread`.

pub use bagcheck_sync::thread::{
    AccessError, Builder, JoinHandle, LocalKey, Thread, ThreadId, current, panicking, park,
    yield_now,
};

/// Starts a thread. As in loom, neither it nor its result need be `Send`.
///
/// # Panics
/// Outside a model.
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + 'static,
    T: 'static,
{
    assert!(bagcheck_explore::is_inside_model(), "a loom thread was spawned outside a model");
    // SAFETY: nothing is borrowed, and all of a model's threads run on one OS thread.
    unsafe { Builder::new().spawn_unsent(f) }
}
