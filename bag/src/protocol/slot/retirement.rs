//! A large bag *retires* a slot that stays vacant, so that scans can skip it, and *recalls* it when
//! an add needs it again. A retired slot has no holder and no value.

use super::{Purpose, Slot, SlotWord, State, Vacancy};
use crate::sync::Ordering::Relaxed;

impl<T> Slot<T> {
    /// Whether it had no entry at some recent moment, retired or not.
    #[inline]
    pub(crate) fn is_vacant(&self) -> bool {
        self.peek().is_none()
    }

    /// Keeps [`occupy`](Self::occupy) out of the slot, if it is vacant.
    pub(crate) fn retire(&self) -> bool {
        let seen = SlotWord(self.word.load(Relaxed));
        let retired = SlotWord::new(seen.generation(), State::Retired);
        // Relaxed: as an update, it passes the Release in `Claim::empty` on to `recall`.
        seen.is(State::Vacant)
            && self.word.compare_exchange(seen.0, retired.0, Relaxed, Relaxed).is_ok()
    }

    /// Takes the slot for a new entry, if it is retired.
    pub(crate) fn recall(&self) -> Option<Vacancy<'_, T>> {
        Some(Vacancy { slot: self, generation: self.take_any(State::Retired, Purpose::Reserve)? })
    }
}
