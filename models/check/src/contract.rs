//! The promises that a pool is held to, and the monitor that watches a run for a broken one.
//!
//! The harness turns each call into [`Event`]s. Every engine feeds those to the same [`Monitor`],
//! which judges the answers by the same sequential [`Reference`].

mod event;
mod fairness;
mod linearizability;
mod monitor;
mod reference;
mod sets;
mod witness;

use serde::{Deserialize, Serialize};

pub use event::{Answer, Call, Event, Origin, Reply};
pub use monitor::{Monitor, Rules};
pub use reference::Reference;
pub use sets::{EntryNo, EntrySet, MAX_ENTRIES, MAX_THREADS, ThreadSet};
pub use witness::{Witness, Witnesses};

/// A promise that a run can break.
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
pub enum Property {
    /// Two holders have one entry.
    DoubleLease,
    /// Nothing can run, and a waiter sleeps beside a free entry, unused capacity or a closed bag.
    LostHandoff,
    /// An entry is neither held, removed nor borrowable, or is not dropped exactly once.
    LostEntry,
    /// A removed entry, or another bag's, is lent.
    UseAfterRemove,
    /// Two accesses to plain memory are not ordered by happens-before.
    DataRace,
    /// No order of the calls satisfies the sequential reference.
    NotLinearizable,
    /// A pool has more open connections than its limit.
    OverCapacity,
    /// A waiter loses more races than the subject's bound, or loses its place.
    Starvation,
    /// A call that is said not to block cannot finish alone, or threads spin for ever.
    NoProgress,
    /// Threads wait on each other's locks.
    Deadlock,
    /// The subject panics.
    Panic,
    /// One of the subject's own invariants is false.
    Invariant,
}

/// A broken promise, in pool words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{property}: {message}")]
pub struct Violation {
    /// Which promise.
    pub property: Property,
    /// What happened.
    pub message: String,
}

impl Property {
    /// A violation of this property.
    #[cold]
    pub fn broken(self, message: impl Into<String>) -> Violation {
        Violation { property: self, message: message.into() }
    }
}
