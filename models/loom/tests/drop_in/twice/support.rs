//! What the tests that run on both have in common.

use super::loom::cell::UnsafeCell;
use super::loom::sync::Arc;
use super::loom::thread;

/// Shares `state` between `theirs`, on a new thread, and `ours`.
pub fn race<S: 'static, A: 'static, B>(
    state: S,
    theirs: impl FnOnce(&S) -> A + 'static,
    ours: impl FnOnce(&S) -> B,
) -> (A, B) {
    let state = Arc::new(state);
    let shared = Arc::clone(&state);
    let other = thread::spawn(move || theirs(&shared));
    let ours = ours(&state);
    (other.join().unwrap(), ours)
}

pub fn read(cell: &UnsafeCell<u8>) -> u8 {
    // SAFETY: a model's threads take turns, and the model is what checks for a race.
    cell.with(|value| unsafe { *value })
}

pub fn write(cell: &UnsafeCell<u8>) {
    // SAFETY: as in `read`.
    cell.with_mut(|value| unsafe { *value += 1 });
}
