//! The states that a search has seen: an open table that its workers share with no lock.

use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::fingerprint::Fingerprint;
use crate::image::{Image, SharedWords};
use crate::limits::Shortfall;

const FIRST_SLOTS: usize = 1 << 12;
/// In a slot's second word. Without the first, the word has yet to be written.
const IS_SET: u64 = 1;
const IS_FINISHED: u64 = 2;

/// What the search knows of a state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    New,
    /// It may be on some worker's path. Every cycle has a step to such a state: of the cycle's
    /// states, the first to be finished has had one.
    Open,
    /// Every move from it has been tried, and so has all that is new beyond.
    Finished,
}

enum Words {
    Own(Vec<AtomicU64>),
    Mapped(SharedWords),
}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline]
    fn deref(&self) -> &[AtomicU64] {
        match self {
            Self::Own(words) => words,
            Self::Mapped(words) => words,
        }
    }
}

/// Each slot is two words. All accesses are Relaxed, since a word tells of nothing but itself.
pub(crate) struct Seen {
    words: Words,
    is_shared: bool,
}

impl Default for Seen {
    fn default() -> Self {
        let words = Words::Own((0..2 * FIRST_SLOTS).map(|_| AtomicU64::new(0)).collect());
        Self { words, is_shared: false }
    }
}

/// The two words that stand for a fingerprint.
#[inline]
fn spell(Fingerprint(first, second): Fingerprint) -> (u64, u64) {
    (first | 1, second & !IS_FINISHED | IS_SET)
}

impl Seen {
    /// The slot that has these words, or else the empty one where they belong.
    #[inline]
    fn slot(&self, (first, second): (u64, u64)) -> (&[AtomicU64; 2], Visit) {
        let slots = self.words.as_chunks::<2>().0;
        let mut at = (first >> (u64::BITS - slots.len().ilog2())) as usize;
        loop {
            let slot = &slots[at];
            match slot[0].load(Relaxed) {
                0 => return (slot, Visit::New),
                word if word == first => match slot[1].load(Relaxed) {
                    // Another worker is between its two writes.
                    0 => continue,
                    word if word == second => return (slot, Visit::Open),
                    word if word == second | IS_FINISHED => return (slot, Visit::Finished),
                    _ => {}
                },
                _ => {}
            }
            at = (at + 1) & (slots.len() - 1);
        }
    }

    #[inline]
    pub(crate) fn look_up(&self, fingerprint: Fingerprint) -> Visit {
        self.slot(spell(fingerprint)).1
    }

    /// Adds a state as open, unless it is there. Returns what was known of it before.
    #[inline]
    pub(crate) fn insert(&self, fingerprint: Fingerprint) -> Visit {
        let words = spell(fingerprint);
        loop {
            let (slot, visit) = self.slot(words);
            if visit != Visit::New {
                return visit;
            }
            if slot[0].compare_exchange(0, words.0, Relaxed, Relaxed).is_ok() {
                slot[1].store(words.1, Relaxed);
                return visit;
            }
        }
    }

    #[inline]
    pub(crate) fn finish(&self, fingerprint: Fingerprint) {
        let words = spell(fingerprint);
        if let (slot, Visit::Open) = self.slot(words) {
            slot[1].store(words.1 | IS_FINISHED, Relaxed);
        }
    }

    /// How many states it may have. It has room for a few thousand more, or a thousand when it is new.
    pub(crate) fn capacity(&self) -> u64 {
        self.words.len() as u64 / 2 * 5 / 8
    }

    pub(crate) fn bytes(&self) -> u64 {
        size_of_val(&*self.words) as u64
    }

    /// Makes room for this many states, within `budget` bytes. In a copy, a table that `is_shared` is
    /// the same for the helpers that are forked later. No other worker may be using it.
    pub(crate) fn reserve(
        &mut self,
        states: u64,
        (copy, is_shared): (Option<&Image>, bool),
        budget: u64,
    ) -> Result<(), Shortfall> {
        let is_shared = is_shared || self.is_shared;
        if states <= self.capacity() && is_shared == self.is_shared {
            return Ok(());
        }
        let count =
            (2 * (states * 8).div_ceil(5).next_power_of_two() as usize).max(self.words.len());
        let fits = 8 * count as u64 + self.bytes() <= budget;
        let words = Some(copy).filter(|_| fits).and_then(|copy| match copy {
            Some(copy) => SharedWords::new(copy, count, is_shared).map(Words::Mapped),
            None => {
                let mut words = Vec::new();
                words.try_reserve_exact(count).ok()?;
                words.resize_with(count, AtomicU64::default);
                Some(Words::Own(words))
            }
        });
        let words = words.ok_or(Shortfall::Memory(budget))?;
        let old = std::mem::replace(self, Self { words, is_shared });
        for [first, second] in old.words.as_chunks::<2>().0 {
            let words = (first.load(Relaxed), second.load(Relaxed));
            if words.0 != 0 {
                let slot = self.slot((words.0, words.1 & !IS_FINISHED)).0;
                slot[0].store(words.0, Relaxed);
                slot[1].store(words.1, Relaxed);
            }
        }
        Ok(())
    }
}
