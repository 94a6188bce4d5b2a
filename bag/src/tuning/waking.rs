//! Wakes waiters without running out of stack, and without stopping at a waker that panics.
//!
//! A waker may run its task on the spot, or drop it because its executor has gone. Either way the
//! task passes its entry on and wakes the next, from inside the first wake-up. So past a small depth
//! a wake-up is put off until the one around it has returned, which turns the chain into a loop.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::sync::{Wakeup, thread_local};

/// Until this depth each wake-up is made at once, in case the task that causes it goes on to block.
const DEEPEST: u8 = 8;

// Neither has a destructor, so they work while other thread-locals are being dropped.
thread_local! {
    static DEPTH: Cell<u8> = const { Cell::new(0) };
    /// Empty, with nothing allocated, except during the deepest wake-up.
    static PUT_OFF: Cell<ManuallyDrop<Vec<Wakeup>>> = const { Cell::new(ManuallyDrop::new(Vec::new())) };
}

pub(crate) fn wake(wakeup: Wakeup) {
    let depth = DEPTH.get();
    if depth == DEEPEST {
        let mut put_off = PUT_OFF.take();
        put_off.push(wakeup);
        return PUT_OFF.set(put_off);
    }
    DEPTH.set(depth + 1);
    let _restore = RestoreDepth(depth);
    if depth + 1 < DEEPEST {
        return wakeup.0.wake();
    }
    let take_put_off = || Some(ManuallyDrop::into_inner(PUT_OFF.take())).filter(|v| !v.is_empty());
    let put_off = std::iter::from_fn(take_put_off).flatten();
    despite_panics([wakeup].into_iter().chain(put_off), |wakeup| wakeup.0.wake());
}

/// Calls `wake` on every item, and only then passes the first panic on.
pub(crate) fn despite_panics<T>(items: impl IntoIterator<Item = T>, wake: impl Fn(T)) {
    let results = items.into_iter().map(|item| catch_unwind(AssertUnwindSafe(|| wake(item))));
    results.fold(Ok(()), Result::and).unwrap_or_else(|panic| resume_unwind(panic));
}

struct RestoreDepth(u8);

impl Drop for RestoreDepth {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}
