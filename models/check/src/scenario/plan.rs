//! What one job covers.

use std::fmt;

use itertools::Itertools;

use super::{Family, Menu, Scenario, Word};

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
