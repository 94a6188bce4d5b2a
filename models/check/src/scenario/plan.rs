//! What one job covers.

use std::fmt;

use itertools::Itertools;

use super::{Cover, Family, Menu, Scenario, Word};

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

    /// The searches that it takes. A family's leave out what `accepts` does not.
    pub(crate) fn cover(&self, accepts: impl Fn(&Scenario) -> bool) -> Cover {
        match self {
            Self::One(scenario) => {
                let menus = scenario.scripts.iter().map(|script| Menu::of(&[script])).collect();
                Cover { blocks: vec![menus], left_out: 0 }
            }
            Self::All(family) => Cover::of(family, accepts),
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
