//! What the threads of a run do: `2x borrow requite | borrow_timeout | reserve remove add`.

mod family;
mod menu;
mod parse;
mod word;

use std::fmt;

use itertools::Itertools;

pub use family::Family;
pub(crate) use menu::Menu;
pub use parse::ParseError;
pub use word::{Effect, Extra, Word};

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

/// One scenario, or a whole family.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// One scenario.
    One(Scenario),
    /// Every scenario of a family. Only `explore` can run this.
    All(Family),
}

impl Plan {
    /// How many entries the bag starts with.
    pub fn entries(&self) -> u8 {
        match self {
            Self::One(scenario) => scenario.entries,
            Self::All(family) => family.entries,
        }
    }

    /// How many threads there are, at most.
    pub fn threads(&self) -> usize {
        match self {
            Self::One(scenario) => scenario.scripts.len(),
            Self::All(family) => family.threads,
        }
    }

    /// How many scenarios it stands for.
    pub fn scenarios(&self) -> u64 {
        match self {
            Self::One(_) => 1,
            Self::All(family) => family.size(),
        }
    }

    /// Every word that a thread may use.
    pub fn words(&self) -> Vec<Word> {
        match self {
            Self::One(scenario) => scenario.words().collect(),
            Self::All(family) => family.scripts.iter().flatten().copied().unique().collect(),
        }
    }

    pub(crate) fn menus(&self) -> Vec<Menu> {
        match self {
            Self::One(scenario) => scenario.scripts.iter().map(|s| Menu::of(&[s])).collect(),
            Self::All(family) => {
                let scripts = family.scripts.iter().map(Vec::as_slice).chain([&[][..]]);
                vec![Menu::of(&scripts.collect_vec()); family.threads]
            }
        }
    }
}

impl From<Scenario> for Plan {
    fn from(scenario: Scenario) -> Self {
        Self::One(scenario)
    }
}

impl From<Family> for Plan {
    fn from(family: Family) -> Self {
        Self::All(family)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(scenario) => scenario.fmt(f),
            Self::All(family) => {
                write!(f, "all {} scenarios of {}", family.size(), family.extent())
            }
        }
    }
}
