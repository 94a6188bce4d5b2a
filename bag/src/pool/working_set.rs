//! Keeps loans to the first few slots of the bag, so that the other connections can go idle.
//!
//! The bag's hints do that for a thread that returns its own loans. But they lead a thread whose
//! guards are dropped elsewhere round every connection in turn, and each of many threads that take
//! turns to one of its own. Then no connection is ever idle for long.
//!
//! So a caller whose hint leads past the *working set* takes the first free connection instead, and
//! the set grows only as far as that one. The housekeeper shrinks it again on each pass.

use crate::EntryId;
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// The last slot in the set. Relaxed throughout: any value is safe, and only steers the choice.
pub(super) struct WorkingSet(AtomicU64);

impl WorkingSet {
    pub(super) fn new(can_shrink: bool) -> Self {
        Self(AtomicU64::new(Self::least(can_shrink)))
    }

    #[inline(always)]
    pub(super) fn contains(&self, id: EntryId) -> bool {
        id.slot() as u64 <= self.0.load(Relaxed)
    }

    pub(super) fn extend_to(&self, id: EntryId) {
        if !self.contains(id) {
            self.0.fetch_max(id.slot() as u64, Relaxed);
        }
    }

    pub(super) fn start_again(&self, can_shrink: bool) {
        let least = Self::least(can_shrink);
        if self.0.load(Relaxed) != least {
            self.0.store(least, Relaxed);
        }
    }

    /// A pool that closes nothing for being idle has no reason to steer.
    fn least(can_shrink: bool) -> u64 {
        if can_shrink { 0 } else { u64::MAX }
    }
}
