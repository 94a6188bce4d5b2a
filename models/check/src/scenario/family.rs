//! Generated scenarios: every way to give each of a few threads one round.

use itertools::Itertools;

use super::{Effect, Scenario, Script, Word};

/// Every scenario in which up to `threads` threads each run one of `rounds`.
///
/// `explore` covers a family in one search, in which each thread picks its words as it goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Family {
    /// How many entries the bag starts with.
    pub entries: u8,
    /// The most threads.
    pub threads: usize,
    /// The scripts to choose from.
    pub rounds: Vec<Script>,
}

impl Family {
    /// The family of all rounds that can be written with `words`.
    ///
    /// A round is one of these:
    /// - a word that takes an entry, and then nothing or a word that gives it up;
    /// - `reserve remove add`, which replaces an entry;
    /// - any other word by itself.
    pub fn new(entries: u8, threads: usize, words: &[Word]) -> Self {
        let with = |effect| words.iter().copied().filter(move |word| word.effect() == effect);
        let pairs = with(Effect::Takes).cartesian_product(with(Effect::GivesUp));
        let pairs = pairs.filter(|&(take, give)| give.can_follow(take)).map(<[Word; 2]>::from);
        let singles = with(Effect::Takes).chain(with(Effect::None));
        let replace = [Word::Reserve, Word::Remove, Word::Add];
        let rounds = (singles.filter(|&word| word != Word::Elsewhere).map(|word| vec![word]))
            .chain(pairs.map(Vec::from))
            .chain(replace.iter().all(|word| words.contains(word)).then(|| replace.into()));
        Self { entries, threads, rounds: rounds.sorted().dedup().collect() }
    }

    /// How many scenarios it has, counting once those that differ only in the order of threads.
    pub fn size(&self) -> u64 {
        let rounds = self.rounds.len() as u64;
        // The multisets of exactly `threads` rounds, where a round may be empty, less the empty one.
        (1..=self.threads as u64).fold(1, |count, k| count * (rounds + k) / k) - 1
    }

    /// Those scenarios, smallest first.
    pub fn members(&self) -> impl Iterator<Item = Scenario> {
        let of_size = |threads| self.rounds.iter().cloned().combinations_with_replacement(threads);
        (1..=self.threads)
            .flat_map(of_size)
            .map(|scripts| Scenario { entries: self.entries, scripts })
    }
}
