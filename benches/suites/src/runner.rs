//! A suite's built tests, which run one at a time.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use crate::outcome::Outcome;
use crate::suite::Suite;
use crate::{cargo, process, workspace};

pub struct Tests {
    pub executable: PathBuf,
    /// Each run has a folder in here, for its log and its trace.
    pub results: PathBuf,
    /// The CPU time that a run may use.
    pub limit: Duration,
}

/// The names of a suite's loom tests.
#[derive(PartialEq)]
pub struct Names {
    pub active: Vec<String>,
    pub ignored: Vec<String>,
}

pub struct Run {
    pub outcome: Outcome,
    pub cpu: Duration,
    pub output: String,
    /// The file that holds `output`.
    pub log: PathBuf,
}

impl Tests {
    pub fn names(&self, suite: &Suite) -> Result<Names> {
        let list = |arguments: &[&str]| -> Result<Vec<String>> {
            let text = cargo::output(Command::new(&self.executable).args(arguments))?;
            let names = text.lines().filter_map(|line| line.strip_suffix(": test"));
            Ok(names.filter(|name| name.starts_with(suite.prefix)).map(String::from).collect())
        };
        let (mut active, ignored) = (list(&["--list"])?, list(&["--list", "--ignored"])?);
        active.retain(|name| !ignored.contains(name));
        Ok(Names { active, ignored })
    }

    /// Runs one test. `switch` is the variable that weakens an ordering.
    pub fn run(&self, test: &str, bound: Option<u8>, switch: Option<&str>) -> Result<Run> {
        let setting = bound.map_or("no-bound".into(), |bound| format!("bound-{bound}"));
        let folder = self.results.join(switch.unwrap_or(&setting)).join(test.replace("::", "-"));
        workspace::remove(&folder)?;
        fs::create_dir_all(&folder)?;
        let log = folder.join("log");
        let file = File::create(&log)?;

        let mut command = Command::new(&self.executable);
        process::remove_variables(&mut command, &["LOOM_", "BAGCHECK_", "WEAKEN_", "RUST_"]);
        command
            // With one thread, libtest would leave half a line in front of the verdict.
            .args(["--exact", test, "--nocapture", "--test-threads=2"])
            .envs(bound.map(|bound| ("LOOM_MAX_PREEMPTIONS", bound.to_string())))
            .envs(switch.map(|switch| (switch, "1")))
            // bagcheck's own budget goes by the clock, which says little on a loaded machine.
            .env("BAGCHECK_SECONDS", process::patience(self.limit).as_secs().to_string())
            .env("BAGCHECK_OUT", &folder)
            .current_dir(&folder)
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file);
        let (exit, cpu) = process::run(&mut command, self.limit)?;
        let output = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        Ok(Run { outcome: Outcome::read(test, exit, &output), cpu, output, log })
    }
}
