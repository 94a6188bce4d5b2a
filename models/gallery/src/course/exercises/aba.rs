//! Exercise 9. Edit this file, then run `cargo run -p bagcheck-cli -- learn 9 --grade`.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use bagcheck_sync::atomic::AtomicU64;

use crate::course::lessons::aba::{BUSY, FREE, Id, Reserve};

/// Reserves from lesson 9's fixed bag, whose generations do go up.
pub struct Housekeeper;

impl Reserve for Housekeeper {
    fn reserve(word: &AtomicU64, id: Id) -> bool {
        if word.load(Relaxed) / 10 != id.generation {
            return false;
        }
        let take = |word| (word % 10 == FREE).then(|| word - FREE + BUSY);
        word.fetch_update(Acquire, Relaxed, take).is_ok()
    }
}
