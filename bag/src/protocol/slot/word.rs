//! How a slot's state and generation are packed into one word.

use crate::id::EntryState;

#[derive(Clone, Copy)]
pub(super) enum State {
    Vacant = 0,
    Free = EntryState::Free as isize,
    InUse = EntryState::InUse as isize,
    Reserved = EntryState::Reserved as isize,
    /// Vacant, and left out of scans: see [`retirement`](super::retirement).
    Retired = 4,
}

/// Why a slot is taken. Neither purpose leaves it in a state from which another can take it.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Borrow,
    /// For housekeeping, or to add an entry.
    Reserve,
}

impl Purpose {
    #[inline]
    pub(super) fn state(self) -> State {
        match self {
            Self::Borrow => State::InUse,
            Self::Reserve => State::Reserved,
        }
    }
}

/// Counts the removals from one slot, in the upper 61 bits, which do not run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Generation(u64);

impl Generation {
    pub(super) const FIRST: Self = Self(0);
    const STEP: u64 = SlotWord::STATE_BITS + 1;

    #[inline]
    pub(super) fn next(self) -> Self {
        Self(self.0 + Self::STEP)
    }

    #[inline]
    pub(crate) fn count(self) -> u64 {
        self.0 / Self::STEP
    }
}

/// A generation above three bits of state.
#[derive(Clone, Copy)]
pub(super) struct SlotWord(pub(super) u64);

impl SlotWord {
    pub(super) const STATE_BITS: u64 = 0b111;

    #[inline]
    pub(super) fn new(generation: Generation, state: State) -> Self {
        Self(generation.0 + state as u64)
    }

    #[inline]
    pub(super) fn generation(self) -> Generation {
        Generation(self.0 & !Self::STATE_BITS)
    }

    /// `None` for a vacant or retired slot.
    #[inline]
    pub(super) fn entry_state(self) -> Option<EntryState> {
        [EntryState::Free, EntryState::InUse, EntryState::Reserved]
            .into_iter()
            .find(|&state| state as u64 == self.0 & Self::STATE_BITS)
    }
}
