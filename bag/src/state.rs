//! What an entry is called, and the states that it goes through.
//!
//! ```text
//!             add             borrow
//!   vacant ---------> free <---------> in use ----.
//!     ^                ^      requite             | remove
//!     |                |  reserve, unreserve      |
//!     |                '-------------> reserved --|
//!     '-------------------------------------------'
//! ```
//!
//! An add passes through reserved, while it writes the value. In a large bag, a slot that stays
//! vacant is *retired*, so that scans can skip it, until an add needs it again.
//!
//! A slot keeps its state and its generation in one word. Removal starts the next generation, so
//! one compare-and-swap can ask "is it free, and still the entry that I mean?".

use std::fmt;

/// The state of an entry, as listed by [`ConcurrentBag::entries`](crate::ConcurrentBag::entries).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryState {
    /// Anyone may borrow or reserve it.
    Free = 1,
    /// It is lent, or on its way to a waiter.
    InUse = 2,
    /// It is set aside for housekeeping, or still being added.
    Reserved = 3,
}

/// Names one entry of one bag. No other entry ever has the same id, even in a reused slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryId {
    pub(crate) bag: BagId,
    pub(crate) place: Place,
}

impl EntryId {
    /// The slot that the entry occupies. Slots are numbered from 0 and reused after removal.
    pub fn slot(self) -> usize {
        self.place.index.0 as usize
    }

    /// How many entries had that slot before this one.
    pub fn generation(self) -> u64 {
        self.place.generation.0 / Generation::STEP
    }
}

impl fmt::Debug for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EntryId({}.{})", self.slot(), self.generation())
    }
}

/// Tells the bags of one process apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct BagId(pub(crate) u64);

/// The position of a slot in its bag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Index(pub(crate) u32);

/// Counts the removals from one slot, in the upper 61 bits, which do not run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Generation(u64);

impl Generation {
    const STEP: u64 = Word::STATE_BITS + 1;

    pub(crate) fn next(self) -> Self {
        Self(self.0 + Self::STEP)
    }
}

/// Names one entry within a bag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) index: Index,
    pub(crate) generation: Generation,
}

/// A generation above three bits of state, in which zero means vacant.
#[derive(Clone, Copy)]
pub(crate) struct Word(pub(crate) u64);

impl Word {
    pub(crate) const STATE_BITS: u64 = 0b111;
    /// A state alone, which is also that state in the first generation.
    pub(crate) const VACANT: Self = Self(0);
    pub(crate) const RETIRED: Self = Self(0b100);
    pub(crate) const FREE: Self = Self(EntryState::Free as u64);

    #[inline]
    pub(crate) fn new(generation: Generation, state: EntryState) -> Self {
        Self(Self::vacant(generation).0 + state as u64)
    }

    #[inline]
    pub(crate) fn vacant(generation: Generation) -> Self {
        Self(generation.0)
    }

    #[inline]
    pub(crate) fn generation(self) -> Generation {
        Generation(self.0 & !Self::STATE_BITS)
    }

    /// `None` for a vacant or retired slot.
    #[inline]
    pub(crate) fn state(self) -> Option<EntryState> {
        [EntryState::Free, EntryState::InUse, EntryState::Reserved]
            .into_iter()
            .find(|&state| state as u64 == self.0 & Self::STATE_BITS)
    }
}
