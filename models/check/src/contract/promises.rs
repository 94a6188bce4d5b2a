//! What a subject says of itself.

use serde::{Deserialize, Serialize};

use crate::scenario::Word;

/// What a call promises when the other threads stand still. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// Nothing.
    #[default]
    Blocking,
    /// It never sleeps or spins, though it may wait for a lock.
    Prompt,
    /// It takes no lock either, unless a borrow that may wait is under way.
    LockFreeUnlessAwaited,
    /// It never takes a lock.
    LockFree,
}

/// What a subject claims beyond the safety that every pool owes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Promises {
    /// Its answers fit some order of the calls. Not checked for a pool that makes its own entries.
    pub linearizable: bool,
    /// It serves waiters oldest first, and one loses at most this many races to newcomers.
    pub lost_races: Option<u8>,
    /// The progress of `try_borrow` and `reserve`.
    pub taking: Progress,
    /// The progress of `requite` and `unreserve`.
    pub giving: Progress,
    /// Once closed, it drops each entry that is not held.
    pub close_drops_idle: bool,
}

impl Promises {
    /// Linearizability, and nothing about progress or fairness.
    pub const BASIC: Self = Self {
        linearizable: true,
        lost_races: None,
        taking: Progress::Blocking,
        giving: Progress::Blocking,
        close_drops_idle: false,
    };

    /// The fields in which this promises less than `old`.
    pub(crate) fn weaker_than(self, old: Self) -> impl Iterator<Item = &'static str> {
        let Self { linearizable, lost_races, taking, giving, close_drops_idle } = self;
        let bound = |races: Option<u8>| races.map_or(u32::MAX, u32::from);
        let fields = [
            ("linearizable", old.linearizable && !linearizable),
            ("lost_races", bound(lost_races) > bound(old.lost_races)),
            ("taking", taking < old.taking),
            ("giving", giving < old.giving),
            ("close_drops_idle", old.close_drops_idle && !close_drops_idle),
        ];
        fields.into_iter().filter_map(|(field, is_weaker)| is_weaker.then_some(field))
    }

    #[inline]
    pub(crate) fn progress(&self, word: Word) -> Progress {
        match word {
            Word::TryBorrow | Word::Reserve => self.taking,
            Word::Requite | Word::Unreserve => self.giving,
            _ => Progress::Blocking,
        }
    }
}
