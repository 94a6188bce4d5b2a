//! A large bag *retires* a slot that stays vacant, so that scans can skip it, and *recalls* it when
//! an add needs it again. A retired slot has no holder and no value.

use super::{Purpose, Slot, SlotWord, State, Vacancy};
use crate::sync::Ordering::Relaxed;
use crate::sync::SetBits;

impl<T> Slot<T> {
    /// Whether it had no entry at some recent moment, retired or not.
    #[inline]
    pub(crate) fn is_vacant(&self) -> bool {
        self.peek().is_none()
    }

    /// Keeps [`occupy`](Self::occupy) out of the slot, if it is vacant.
    pub(crate) fn retire(&self) -> bool {
        let (from, to) = (State::Vacant as u64, State::Retired as u64);
        // Relaxed: as an update, it passes the Release in `Claim::empty` on to `recall`.
        self.word.set_bits(SlotWord::STATE_BITS, from, to, Relaxed).is_some()
    }

    /// Takes the slot for a new entry, if it is retired.
    pub(crate) fn recall(&self) -> Option<Vacancy<'_, T>> {
        Some(Vacancy { slot: self, generation: self.take(None, State::Retired, Purpose::Reserve)? })
    }
}
