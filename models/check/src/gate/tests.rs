//! Makes each job an ordinary named test, for `cargo test` and cargo-nextest.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use super::{Job, Profile, Suite};
use crate::engines::Limits;

/// The `main` of a test target that has `harness = false`.
pub fn run_as_tests(suites: &[Suite]) -> ExitCode {
    let profile = if cfg!(loom) {
        Profile::Loom
    } else if cfg!(shuttle) {
        Profile::Shuttle
    } else {
        Profile::Default
    };
    let trials = suites
        .iter()
        .flat_map(|suite| suite.jobs(profile))
        .map(|job| Trial::test(job.to_string(), move || test(&job)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn test(job: &Job) -> Result<(), Failed> {
    let report = job.run(&Limits { workers: 1, ..Limits::default() })?;
    if report.verdict.is_green() {
        Ok(())
    } else {
        Err(format!("{} {:?}", report.scope, report.violation).into())
    }
}
