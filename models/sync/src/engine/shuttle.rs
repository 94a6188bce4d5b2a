//! shuttle's primitives. It is sequentially consistent, and does not look for data races.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use shuttle::sync::atomic::AtomicU64;
use shuttle_engine::runtime::execution::{ExecutionState, ExecutionStateBorrowError};

use super::cooperative::{Backend, ObjectNo, note_step};
use super::op::apply_to_atomic;
use super::{AtomicOp, Cell, Context, Fence, Held, Lock, Site, Value, Word};

/// The shuttle engine.
pub struct Shuttle;

impl Shuttle {
    /// Whether the caller is inside one of shuttle's models.
    pub fn is_running() -> bool {
        ExecutionState::try_with(|_| ()) != Err(ExecutionStateBorrowError::NotSet)
    }
}

shuttle::thread_local!(static CONTEXT: RefCell<Option<Rc<Context>>> = RefCell::new(None));

impl Backend for Shuttle {
    fn new_word(initial: u64, _: Option<ObjectNo>) -> Box<dyn Word> {
        Box::new(AtomicU64::new(initial))
    }

    fn new_lock() -> Box<dyn Lock> {
        Box::new(shuttle::sync::Mutex::new(()))
    }

    fn new_cell() -> Box<dyn Cell> {
        Box::new(Unchecked)
    }

    fn issue(_: Fence) {}

    fn with_context<R>(f: impl FnOnce(&RefCell<Option<Rc<Context>>>) -> R) -> Option<R> {
        CONTEXT.try_with(f).ok()
    }

    fn start(body: Box<dyn FnOnce() + Send>) {
        shuttle::thread::spawn(body);
    }

    fn yield_now() {
        shuttle::thread::yield_now();
    }

    /// shuttle's `park` wakes spuriously, so its depth-first search never ends. A future does not.
    fn block(register: &dyn Fn(Box<dyn FnOnce() + Send>)) {
        let unblocked = Arc::new(AtomicBool::new(false));
        shuttle::future::block_on(std::future::poll_fn(|context| {
            if unblocked.load(Ordering::Relaxed) {
                return Poll::Ready(());
            }
            let (unblocked, waker) = (Arc::clone(&unblocked), context.waker().clone());
            register(Box::new(move || {
                unblocked.store(true, Ordering::Relaxed);
                waker.wake();
            }));
            Poll::Pending
        }));
    }
}

struct Unchecked;

impl Cell for Unchecked {}

impl Word for AtomicU64 {
    fn apply(&self, op: AtomicOp, _: Site) -> Result<Value, Value> {
        note_step();
        apply_to_atomic!(self, op, load: |ordering| self.load(ordering))
    }
}

// SAFETY: each `Held` is a guard of shuttle's mutex, which holds a guard of std's.
#[allow(unsafe_code)]
unsafe impl Lock for shuttle::sync::Mutex<()> {
    fn acquire(&self, _: Site) -> Box<dyn Held + '_> {
        Box::new(self.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    fn try_acquire(&self, _: Site) -> Option<Box<dyn Held + '_>> {
        Some(Box::new(self.try_lock().ok()?))
    }
}

impl Held for shuttle::sync::MutexGuard<'_, ()> {}
