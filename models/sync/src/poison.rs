//! The flag that says that a thread panicked while it held a lock.
//!
//! As in std, it is a Relaxed word that can be read and cleared without the lock. So that a lock
//! that is never poisoned costs no operations, a holder reads that word only if some holder has
//! ever set it. That fact is guarded by the lock, and is part of its contents.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LockResult, PoisonError};

use crate::engine::{self, Action, Format, Value};
use crate::side_word::SideWord;

/// Each method takes the identity of the lock.
pub(crate) struct Poison {
    /// 0 or 1. It is a word wide so as to leave no padding, and Relaxed since the lock orders it.
    was_ever_set: AtomicUsize,
    flag: SideWord,
}

/// Whether a guard poisons its lock if it is dropped in a panic. It fills a word, too.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub(crate) enum OnPanic {
    Poison,
    Ignore,
}

impl OnPanic {
    /// For a guard that is being made. A panic that is already under way does not count.
    #[inline]
    pub(crate) fn from_now() -> Self {
        if engine::current().panicking() { Self::Ignore } else { Self::Poison }
    }
}

impl Poison {
    pub(crate) const fn new() -> Self {
        Self { was_ever_set: AtomicUsize::new(0), flag: SideWord::new() }
    }

    /// Only for a holder.
    #[inline]
    pub(crate) fn was_ever_set(&self) -> bool {
        self.was_ever_set.load(Relaxed) != 0
    }

    /// Only for a holder.
    #[track_caller]
    pub(crate) fn is_set_for_holder(&self, lock: impl FnOnce() -> Value) -> bool {
        self.was_ever_set() && self.is_set(lock())
    }

    /// Only for an exclusive holder that is about to let go.
    pub(crate) fn leave(&self, on_panic: OnPanic, lock: impl FnOnce() -> Value) {
        if on_panic == OnPanic::Poison && engine::current().panicking() {
            self.was_ever_set.store(1, Relaxed);
            self.store(lock(), true);
        }
    }

    #[track_caller]
    pub(crate) fn is_set(&self, lock: Value) -> bool {
        self.flag.apply((lock, Format::Bool), Action::Load, Relaxed) == Ok(1)
    }

    #[track_caller]
    pub(crate) fn store(&self, lock: Value, is_set: bool) {
        let store = Action::Store(u64::from(is_set).into());
        let _ = self.flag.apply((lock, Format::Bool), store, Relaxed);
    }
}

pub(crate) fn verdict<G>(is_poisoned: bool, guard: G) -> LockResult<G> {
    if is_poisoned { Err(PoisonError::new(guard)) } else { Ok(guard) }
}
