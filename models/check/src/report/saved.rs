//! A counterexample as a file.

use std::path::Path;

use bagcheck_explore::report::{FileError, check_schedule, read_versioned};
use bagcheck_explore::{Memory, Schedule, Weakening};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::contract::Violation;

const KIND: &str = "counterexample";
const FORMAT: u32 = 1;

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

impl Saved {
    /// Reads a file that [`to_json`](Self::to_json) wrote.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let saved: Self = read_versioned(path, KIND, FORMAT)?;
        check_schedule(path, &saved.schedule)?;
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
}
