//! A set of scripts as a tree, from which a thread picks one word at a time.
//!
//! Two branches with the same future have the same id. So a thread that got its entry by `borrow`,
//! and one that got it by `try_borrow`, are in the same state, and the search covers what follows
//! once for both.

use std::sync::Arc;

use bagcheck_sync::engine::print::Shape;
use itertools::Itertools;

use super::Word;

#[derive(Clone)]
pub(crate) struct Menu {
    pub(crate) id: u64,
    /// What can come next. `None` ends the script, and is first if it is there.
    pub(crate) options: Arc<[Option<(Word, Menu)>]>,
    /// Whether any script goes on to borrow.
    pub(crate) borrows: bool,
}

impl Menu {
    pub(crate) fn of(scripts: &[&[Word]]) -> Self {
        let firsts = scripts.iter().map(|script| script.first().copied()).sorted().dedup();
        let after = |word: Word| {
            let rests = scripts.iter().filter_map(|script| script.strip_prefix(&[word]));
            (word, Self::of(&rests.collect_vec()))
        };
        let options: Arc<[_]> = firsts.map(|first| first.map(after)).collect();
        let ids = options.iter().map(|option| option.as_ref().map(|(word, rest)| (word, rest.id)));
        let borrows = options.iter().flatten().any(|(word, rest)| word.is_borrow() || rest.borrows);
        Self { id: Shape::of(ids.collect_vec()), options, borrows }
    }
}
