//! A counterexample as a file.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Counterexample, FileError, Trace, read_versioned};
use crate::contract::{Property, Violation};
use crate::engines::{Limits, Memory};
use crate::explore::{self, Schedule, Weakening};
use crate::subject::Adapter;
use crate::verdict::Error;

const KIND: &str = "counterexample";
const FORMAT: u32 = 1;
/// No search makes a schedule this long, so a file that has one is refused.
const MOST_OPERATIONS: u64 = 1 << 20;

/// All that it takes to run a counterexample again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    /// The subject's name.
    pub subject: String,
    /// How many entries the bag starts with.
    pub entries: u8,
    /// The scenario, in the notation.
    pub scenario: String,
    /// The memory model.
    pub memory: Memory,
    /// The ordering that an audit weakened.
    pub weakening: Option<Weakening>,
    /// What it breaks.
    pub violation: Violation,
    /// Who runs when.
    pub schedule: Schedule,
}

/// What came of replaying a saved counterexample.
#[derive(Clone, Debug)]
pub enum Replayed {
    /// It breaks the same property again.
    Reproduced(Box<Counterexample>),
    /// The code and the file no longer match, in this way.
    Mismatch(String),
}

impl Saved {
    /// Reads a file that [`to_json`](Self::to_json) wrote.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let saved: Self = read_versioned(path, KIND, FORMAT)?;
        if saved.schedule.0.iter().map(|turn| u64::from(turn.operations)).sum::<u64>()
            > MOST_OPERATIONS
        {
            return Err(FileError::new(
                path,
                format!("a schedule has at most {MOST_OPERATIONS} operations"),
            ));
        }
        Ok(saved)
    }

    /// Each `.json` file in a folder, with its name.
    pub(crate) fn all_in(folder: &Path) -> Result<Vec<(String, Self)>, FileError> {
        let paths =
            std::fs::read_dir(folder).and_then(|files| files.map_ok(|file| file.path()).collect());
        let paths: Vec<_> = paths.map_err(|error| FileError::new(folder, error))?;
        let saved = paths
            .iter()
            .filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")));
        let name = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
        saved.sorted().map(|path| Ok((name(path), Self::read(path)?))).collect()
    }

    /// The file's contents.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            bagcheck: &'a str,
            format: u32,
            #[serde(flatten)]
            saved: &'a Saved,
        }

        let file = Versioned { bagcheck: KIND, format: FORMAT, saved: self };
        serde_json::to_string_pretty(&file).expect("it is plain data") + "\n"
    }

    /// Runs the schedule on `subject` as it is now.
    pub fn replay(&self, subject: &Adapter) -> Result<Replayed, Error> {
        let scenario = match subject.scenario(&self.scenario, self.entries) {
            Ok(scenario) => scenario,
            Err(error) => {
                return Ok(Replayed::Mismatch(format!(
                    "its scenario does not suit the subject: {error}"
                )));
            }
        };
        let mut limits = Limits::default();
        limits.tuning.weakening = self.weakening.clone();
        let (model, property) =
            (subject.model(&scenario.clone().into(), false), self.violation.property);
        let spins = property == Property::NoProgress;
        let replay = explore::replay(&model, self.memory, &limits, &self.schedule, spins)?;
        Ok(match replay.violation {
            Some(violation) if replay.fits && violation.property == property => {
                // A replay sees only that a thread spins. The search knew why.
                let violation = if spins { self.violation.clone() } else { violation };
                let trace = Trace::new(subject, &scenario, &replay.records);
                Replayed::Reproduced(Box::new(Counterexample {
                    saved: Self { violation, ..self.clone() },
                    trace,
                }))
            }
            Some(violation) => {
                Replayed::Mismatch(format!("the schedule now goes another way, to `{violation}`"))
            }
            None if replay.fits => {
                Replayed::Mismatch(format!("the schedule no longer leads to {property}"))
            }
            None => {
                Replayed::Mismatch("the threads no longer take the steps in the schedule".into())
            }
        })
    }
}
