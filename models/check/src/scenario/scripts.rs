//! One scenario: a script for each thread.

use std::fmt;

use itertools::Itertools;

use super::Word;

/// The most threads in a scenario.
pub const MAX_SCRIPTS: usize = 8;
/// The most words in one thread's script.
pub const MAX_WORDS: usize = 16;
/// The most entries at the start.
pub const MAX_INITIAL_ENTRIES: u8 = 16;
/// The most `add`s in a scenario.
pub const MAX_ADDS: usize = 8;

/// What one thread does.
pub type Script = Vec<Word>;

/// Some threads, and a bag for them to share.
///
/// `requite`, `unreserve` and `remove` act on the newest thing that the thread holds, and are
/// skipped if the call that should have got it failed. What a thread never gives up, it keeps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scenario {
    /// How many entries the bag starts with. For a pool that makes its own, its limit.
    pub entries: u8,
    /// One for each thread.
    pub scripts: Vec<Script>,
}

impl Scenario {
    /// Every word that a thread uses.
    pub fn words(&self) -> impl Iterator<Item = Word> {
        self.scripts.iter().flatten().copied().unique()
    }
}

/// The notation, without the number of entries.
impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = self.scripts.iter().dedup_with_count().map(|(count, script)| {
            let words = script.iter().join(" ");
            if count == 1 { words } else { format!("{count}x {words}") }
        });
        f.write_str(&groups.join(" | "))
    }
}
