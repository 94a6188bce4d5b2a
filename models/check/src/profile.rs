//! The sizes that a gate comes in.

use std::time::Duration;

use bagcheck_explore::Limits;

use crate::engines::Engine;

/// How much to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Profile {
    /// What a pull request can wait for.
    Default,
    /// What only a nightly run can. It does not repeat the default profile.
    Deep,
    /// Everything that loom can finish: the tests under `--cfg loom`.
    Loom,
    /// Longer runs of shuttle: the tests under `--cfg shuttle`.
    Shuttle,
}

impl Profile {
    /// What the whole profile may spend before its verdict is `incomplete`.
    pub fn limits(self) -> Limits {
        match self {
            Self::Deep => {
                Limits { time: Duration::from_hours(1), memory: 12 << 30, ..Limits::default() }
            }
            _ => Limits::default(),
        }
    }
}

/// The engines that a scenario runs on, each in one profile.
pub type Runs = &'static [(Profile, Engine)];
