//! The number that a thread's id is hashed and printed as.
//!
//! Real ids are arbitrary, so code that picks a shard by one must work whether or not threads share
//! a shard. A run has one of two sets of numbers. In the first, thread `n`'s leaves the remainder `n`,
//! and in the second each leaves 0. That holds of the number, and of its hash by `DefaultHasher`, for
//! any count of shards that divides [`SHARDS`].

use bagcheck_sync::Coin;
use bagcheck_sync::engine::ThreadNo;

use crate::sets::MAX_THREADS;

/// A multiple of each power of two up to 256, and of 3, 5 and 7.
const SHARDS: u64 = 26_880;

/// By thread, its number divided by [`SHARDS`].
const APART: [u64; MAX_THREADS] = [
    30346, 24642, 32305, 31143, 13358, 73088, 34465, 25248, 2550, 7134, 15555, 56510, 18204, 4880,
    20586,
];
const TOGETHER: [u64; MAX_THREADS] = [
    30346, 103433, 145719, 189348, 287347, 292228, 301606, 403772, 427250, 459781, 484987, 573045,
    623241, 633525, 683504,
];

pub(super) fn number_of(thread: ThreadNo) -> u64 {
    static ARE_TOGETHER: Coin = Coin::new();
    number(thread, ARE_TOGETHER.toss())
}

fn number(thread: ThreadNo, are_together: bool) -> u64 {
    match are_together {
        true => TOGETHER[thread.index()] * SHARDS,
        false => APART[thread.index()] * SHARDS + u64::from(thread.0),
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::*;

    /// If this fails, std has changed its hasher, and the tables must be searched for again.
    #[test]
    fn each_hash_leaves_the_same_remainder_as_its_number() {
        for thread in (0..MAX_THREADS as u32).map(ThreadNo) {
            for number in [number(thread, false), number(thread, true)] {
                let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(number);
                assert_eq!(hash % SHARDS, number % SHARDS, "{number}");
            }
        }
    }
}
