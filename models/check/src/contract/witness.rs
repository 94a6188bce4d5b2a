//! Evidence that the interesting thing happened. A scenario whose race never occurs proves nothing.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

/// Something that happened during the race, in at least one execution.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Witness {
    /// Two calls were under way at once.
    Overlap,
    /// A borrow got an entry.
    Lent,
    /// A borrow found nothing free, and did not wait.
    Empty,
    /// A borrower went to sleep.
    Waited,
    /// A borrower slept, and then got an entry.
    Served,
    /// A borrower was woken and had to sleep again.
    LostRace,
    /// A borrow timed out.
    TimedOut,
    /// A borrow was woken and timed out in one call.
    TimeoutRaced,
    /// A future was dropped while it was pending.
    Cancelled,
    /// A future was woken and dropped in one call.
    CancelRaced,
    /// A borrow or an add was refused by a closed bag.
    Refused,
    /// A borrower slept, and then learnt of the close.
    WokenByClose,
    /// A reserve got an entry.
    Reserved,
    /// A reserve got none.
    ReserveMissed,
    /// An entry was removed.
    Removed,
    /// An entry that was added during the race was lent.
    AddedLent,
    /// A thread came back for the entry that it had requited, and another thread had it.
    Stolen,
    /// A borrower was left asleep because every entry was really held.
    LeftAsleep,
    /// A connect, a validation or a reset failed.
    Faulted,
    /// The adapter saw an entry come straight from its last holder.
    Handoff,
    /// The adapter saw an entry come from the thread's own recent ones.
    Hinted,
    /// The adapter tried an id whose slot had gone to another entry.
    StaleId,
}

/// A set of witnesses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Witness>", into = "Vec<Witness>")]
pub struct Witnesses(u32);

impl Witnesses {
    /// No witness.
    pub const NONE: Self = Self(0);
    /// Every witness.
    pub const ALL: Self = Self(u32::MAX);
    /// Those that any pool whose waiters sleep will show, with no help from its adapter.
    pub const COMMON: Self = Self::ALL.without(&[
        Witness::Handoff,
        Witness::Hinted,
        Witness::StaleId,
        Witness::LostRace,
        Witness::TimeoutRaced,
        Witness::CancelRaced,
    ]);

    /// The set of these witnesses.
    pub const fn of(witnesses: &[Witness]) -> Self {
        match witnesses {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    /// This set, less these witnesses.
    pub const fn without(self, witnesses: &[Witness]) -> Self {
        self.minus(Self::of(witnesses))
    }

    /// This set, less another.
    pub const fn minus(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The witnesses in either set.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The witnesses in both sets.
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Whether the set has `witness`.
    pub fn contains(self, witness: Witness) -> bool {
        self.0 >> witness as u32 & 1 == 1
    }

    /// Adds `witness` if `seen`.
    #[inline]
    pub fn note(&mut self, witness: Witness, seen: bool) {
        self.0 |= u32::from(seen) << witness as u32;
    }

    /// The witnesses in order.
    pub fn iter(self) -> impl Iterator<Item = Witness> {
        Witness::iter().filter(move |&witness| self.contains(witness))
    }
}

impl From<Vec<Witness>> for Witnesses {
    fn from(witnesses: Vec<Witness>) -> Self {
        Self::of(&witnesses)
    }
}

impl From<Witnesses> for Vec<Witness> {
    fn from(witnesses: Witnesses) -> Self {
        witnesses.iter().collect()
    }
}
