//! An `Arc`'s counts as the engine sees them, with the orderings of std's.

use std::panic::Location;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crate::engine::{self, Action, AtomicOp, Birth, Debt, Format, Value, Word};
use crate::side_word::SideWord;

/// Set in the weak count while a thread finds out whether its `Arc` is unique.
const LOCKED: u64 = 1 << 32;
const MINUS_ONE: u64 = u64::MAX;

/// It must not move once it is in debt, since its address is the key.
pub(super) struct Counts {
    strong: Box<dyn Word>,
    /// How many `Weak`s there are.
    weak: SideWord,
}

fn replace(old: u64, new: u64) -> Action {
    Action::CompareExchange { expected: old.into(), new: new.into(), failure: Relaxed, weak: false }
}

fn either(read: Result<u64, u64>) -> u64 {
    read.unwrap_or_else(|count| count)
}

impl Counts {
    #[track_caller]
    pub(super) fn new(strong: u64) -> Self {
        let site = Location::caller();
        let strong = engine::current().word(Format::Count, strong.into(), Birth::Now, site);
        Self { strong, weak: SideWord::new() }
    }

    pub(super) fn identity(&self) -> Value {
        self.strong.identity()
    }

    #[track_caller]
    pub(super) fn owe(&self) {
        engine::current().owe(Debt::Arc, std::ptr::from_ref(self).addr(), Location::caller());
    }

    pub(super) fn repay(&self) {
        engine::current().repay(Debt::Arc, std::ptr::from_ref(self).addr());
    }

    #[track_caller]
    pub(super) fn strong(&self) -> usize {
        either(self.on_strong(Action::Load, Relaxed)) as usize
    }

    #[track_caller]
    pub(super) fn weak(&self) -> usize {
        (either(self.on_weak(Action::Load, Relaxed)) & !LOCKED) as usize
    }

    /// Relaxed, since the caller already holds a reference.
    #[track_caller]
    pub(super) fn add_strong(&self) {
        let _ = self.on_strong(Action::Tally(1), Relaxed);
    }

    /// Releases this holder's uses of the value to the last holder, for whom the tally acquires.
    #[track_caller]
    pub(super) fn remove_strong(&self) {
        if self.on_strong(Action::Tally(MINUS_ONE), Release) == Ok(1) {
            self.repay();
        }
    }

    /// Takes the strong count from one to zero, acquiring from the holders who have left.
    #[track_caller]
    pub(super) fn claim(&self) -> bool {
        self.on_strong(replace(1, 0), Acquire).is_ok()
    }

    /// Takes the strong count from zero to one, releasing the value to [`upgrade`](Self::upgrade).
    #[track_caller]
    pub(super) fn open(&self) {
        let _ = self.on_strong(Action::Tally(1), Release);
    }

    #[track_caller]
    pub(super) fn upgrade(&self) -> bool {
        let mut seen = either(self.on_strong(Action::Load, Relaxed));
        while seen != 0 {
            let Err(newer) = self.on_strong(replace(seen, seen + 1), Acquire) else { return true };
            seen = newer;
        }
        false
    }

    /// Adds a `Weak` for the holder of an `Arc`. Acquire pairs with the unlock in `is_unique`.
    #[track_caller]
    pub(super) fn downgrade(&self) {
        let mut seen = either(self.on_weak(Action::Add(1), Acquire));
        while seen & LOCKED != 0 {
            engine::current().spin(Location::caller());
            seen = either(self.on_weak(Action::Load, Acquire));
        }
    }

    /// Adds a `Weak` for the holder of another, so the count cannot be locked.
    #[track_caller]
    pub(super) fn add_weak(&self) {
        let _ = self.on_weak(Action::Tally(1), Relaxed);
    }

    /// Release shows `is_unique` any upgrade of this `Weak`.
    #[track_caller]
    pub(super) fn remove_weak(&self) {
        let _ = self.on_weak(Action::Tally(MINUS_ONE), Release);
    }

    /// Whether the caller's `Arc` is the only reference of either kind.
    ///
    /// Two loads would not do: between them another thread could trade its `Arc` for a `Weak`.
    /// While the weak count is locked, such a thread waits in `downgrade` with its `Arc` counted.
    #[track_caller]
    pub(super) fn is_unique(&self) -> bool {
        if self.on_weak(replace(0, LOCKED), Acquire).is_err() {
            return false;
        }
        let is_unique = self.on_strong(Action::Load, Acquire) == Ok(1);
        let _ = self.on_weak(Action::And(!LOCKED), Release);
        is_unique
    }

    #[track_caller]
    fn on_strong(&self, action: Action, ordering: Ordering) -> Result<u64, u64> {
        let read = self.strong.apply(AtomicOp { action, ordering }, Location::caller());
        read.map(|value| value.bits).map_err(|value| value.bits)
    }

    #[track_caller]
    fn on_weak(&self, action: Action, ordering: Ordering) -> Result<u64, u64> {
        self.weak.apply((self.identity(), Format::Count), action, ordering)
    }
}
