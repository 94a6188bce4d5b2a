//! A solution to exercise 9.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use bagcheck_sync::atomic::AtomicU64;

use crate::course::lessons::aba::{BUSY, FREE, Id, Reserve};

/// Reserves from lesson 9's fixed bag, whose generations do go up.
pub struct Housekeeper;

impl Reserve for Housekeeper {
    fn reserve(word: &AtomicU64, id: Id) -> bool {
        // The generation is part of what the compare-and-swap compares.
        let take = |word| (word == id.word(FREE)).then(|| id.word(BUSY));
        word.fetch_update(Acquire, Relaxed, take).is_ok()
    }
}
