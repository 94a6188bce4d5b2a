//! Runs futures in a model.

use std::hint::black_box;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use bagcheck_sync::Mutex;
use bagcheck_sync::engine::Debt;

use crate::alloc::Receipt;
use crate::sync::Notify;

/// It is in std's `Arc`: nobody can tell which thread drops it, so its count need not be a step.
struct Task {
    notify: Notify,
    _must_be_dropped: Receipt,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.notify.notify();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.notify.notify();
    }
}

/// Runs a future on this thread. As in loom, it may be polled once for no reason.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let site = Location::caller();
    let (mut future, receipt) = (pin!(future), Receipt::new(Debt::Arc, site));
    let task = Arc::new(Task { notify: Notify::new(), _must_be_dropped: receipt });
    let waker = Waker::from(Arc::clone(&task));
    loop {
        let mut output = None;
        on_clean_stack(&mut || output = poll(future.as_mut(), &waker));
        if let Some(output) = output {
            return output;
        }
        on_clean_stack(&mut || task.notify.wait_at(site));
    }
}

fn poll<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Option<F::Output> {
    match future.poll(&mut Context::from_waker(waker)) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

/// Calls `f` in frames of its own, where nothing is left of the last call. States are told apart by
/// the bytes of their stacks, so a task then sleeps in the same state however its poll went.
#[inline(always)]
fn on_clean_stack(f: &mut dyn FnMut()) {
    #[inline(never)]
    fn wipe() {
        black_box(&mut [0u64; 128]);
    }

    wipe();
    black_box(f)();
}

/// A place for the waker of one task, which any thread may wake.
#[derive(Debug)]
pub struct AtomicWaker(Mutex<Option<Waker>>);

impl AtomicWaker {
    /// One with no waker.
    #[track_caller]
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Replaces the waker. If another thread is using this just now, wakes `waker` instead.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        match self.0.try_lock() {
            Ok(mut place) => *place = Some(waker),
            Err(_) => {
                waker.wake();
                bagcheck_sync::thread::yield_now();
            }
        }
    }

    /// The same, with a clone.
    #[track_caller]
    pub fn register_by_ref(&self, waker: &Waker) {
        self.register(waker.clone());
    }

    /// Takes the waker out, and wakes it.
    #[track_caller]
    pub fn wake(&self) {
        self.take_waker().into_iter().for_each(Waker::wake);
    }

    /// Takes the waker out.
    #[track_caller]
    pub fn take_waker(&self) -> Option<Waker> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner).take()
    }
}

impl Default for AtomicWaker {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
