//! Every pair of operations, as named scenarios, for the engines that cannot run a family.

use itertools::Itertools;

use crate::contract::{Witness, Witnesses};
use crate::scenario::{Scenario, Word};

const ROUNDS: [&[Word]; 10] = [
    &[Word::Borrow, Word::Requite],
    &[Word::TryBorrow, Word::Requite],
    &[Word::BorrowTimeout, Word::Requite],
    &[Word::BorrowAsync, Word::Requite],
    &[Word::BorrowCancel, Word::Requite],
    &[Word::Borrow, Word::Remove],
    &[Word::Reserve, Word::Unreserve],
    &[Word::Reserve, Word::Remove],
    &[Word::Add],
    &[Word::Close],
];

/// Each pair's name, its scenario on one entry, and its witnesses.
pub(super) fn all(words: &[Word]) -> Vec<(String, Scenario, Witnesses)> {
    let rounds = ROUNDS.into_iter().filter(|round| round.iter().all(|word| words.contains(word)));
    let pair = |pair: Vec<&[Word]>| {
        let name = format!("pair_{}", pair.iter().map(|round| round.iter().join("_")).join("_vs_"));
        let witnesses = [contention(pair[0][0], pair[1][0]), contention(pair[1][0], pair[0][0])];
        let scenario = Scenario { entries: 1, scripts: pair.into_iter().map(Vec::from).collect() };
        (name, scenario, Witnesses::of(&witnesses))
    };
    rounds.combinations_with_replacement(2).map(pair).collect()
}

/// What shows that `other` got in the way of `word`.
fn contention(word: Word, other: Word) -> Witness {
    match (word, other) {
        (_, Word::Close) if word.is_borrow() || word == Word::Add => Witness::Refused,
        (_, Word::Add) if word.is_borrow() => Witness::Lent,
        // These two need share nothing, and then loom has no reason to interleave them.
        (Word::Reserve, Word::Close) | (Word::Close, Word::Reserve) => Witness::Reserved,
        (Word::TryBorrow, _) => Witness::Empty,
        (Word::BorrowTimeout, _) => Witness::TimedOut,
        (Word::BorrowCancel, _) => Witness::Cancelled,
        (Word::Borrow | Word::BorrowAsync, _) => Witness::Waited,
        (Word::Reserve, _) if other.takes() => Witness::ReserveMissed,
        _ => Witness::Overlap,
    }
}
