//! Entries that stay in place, and are claimed by a compare-and-swap.

use std::sync::atomic::Ordering::SeqCst;

use bagcheck::{Entry, Setup};
use bagcheck_sync::atomic::{AtomicU8, fence};
use bagcheck_sync::{Condvar, Mutex};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum State {
    Free,
    InUse,
    Reserved,
    Removed,
}

/// Its state is sequentially consistent, like a volatile field in Java.
#[derive(Hash)]
pub struct Slot {
    pub(crate) entry: Entry,
    state: AtomicU8,
}

impl Slot {
    #[track_caller]
    pub(crate) fn new(entry: Entry) -> Self {
        Self { entry, state: AtomicU8::new(State::Free as u8) }
    }

    pub(crate) fn all(setup: &Setup) -> Vec<Self> {
        setup.entries().into_iter().map(Self::new).collect()
    }

    #[track_caller]
    pub(crate) fn is_free(&self) -> bool {
        self.state.load(SeqCst) == State::Free as u8
    }

    /// Takes it from `Free` to `state`.
    #[track_caller]
    pub(crate) fn take(&self, state: State) -> bool {
        self.state.compare_exchange(State::Free as u8, state as u8, SeqCst, SeqCst).is_ok()
    }

    #[track_caller]
    pub(crate) fn claim(&self) -> bool {
        self.take(State::InUse)
    }

    #[track_caller]
    pub(crate) fn set(&self, state: State) {
        self.state.store(state as u8, SeqCst);
        // Only loom needs this, because it takes a SeqCst access for AcqRel.
        fence(SeqCst);
    }
}

/// Lets borrowers sleep until a scan succeeds.
pub(crate) struct Doorbell(Mutex<()>, Condvar);

impl Doorbell {
    pub(crate) fn new() -> Self {
        Self(Mutex::hashed(()), Condvar::new())
    }

    #[track_caller]
    pub(crate) fn until<T>(&self, scan: impl Fn() -> Option<T>) -> T {
        let mut guard = self.0.lock().unwrap();
        loop {
            match scan() {
                Some(found) => return found,
                None => guard = self.1.wait(guard).unwrap(),
            }
        }
    }

    #[track_caller]
    pub(crate) fn ring(&self) {
        drop(self.0.lock());
        self.1.notify_all();
    }
}
