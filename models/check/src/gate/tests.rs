//! Makes each job an ordinary named test, for `cargo test` and cargo-nextest.

use std::process::ExitCode;
use std::sync::Arc;

use itertools::Itertools;
use libtest_mimic::{Arguments, Failed, Trial};

use super::{Finished, Job, Profile, Suite};
use crate::cli::{self, Workbench};
use crate::engines::Limits;
use crate::report::Cause;

/// The `main` of a test target that has `harness = false`.
///
/// - It runs the default profile, and under `--cfg loom` or `--cfg shuttle` that engine's too.
/// - The deep profile's tests are named `deep::…`, and are ignored unless asked for.
/// - If the first argument is `bagcheck`, it is that command for these subjects instead:
///   `cargo test --test gate -- bagcheck audit`.
pub fn run_as_tests(suites: &[Suite]) -> ExitCode {
    let workbench =
        Arc::new(Workbench { suites: suites.to_vec(), others: Vec::new(), command: own_command() });
    if std::env::args_os().nth(1).is_some_and(|first| first == "bagcheck") {
        return workbench.main(std::env::args_os().skip(1));
    }
    let profiles =
        [(Profile::Loom, cfg!(loom)), (Profile::Shuttle, cfg!(shuttle)), (Profile::Default, true)];
    let jobs = |profile| suites.iter().flat_map(move |suite| suite.jobs(profile));
    let trial = |name: String, job: Job, limits: Limits| {
        let workbench = Arc::clone(&workbench);
        Trial::test(name, move || test(job, &limits, &workbench))
    };
    // Where an engine's profile has a job of the same name, it is at least as deep.
    let usual =
        profiles.into_iter().filter(|profile| profile.1).flat_map(|profile| jobs(profile.0));
    let usual = usual
        .unique_by(Job::to_string)
        .map(|job| trial(job.to_string(), job, Limits { workers: 1, ..Limits::default() }));
    let deep = jobs(Profile::Deep).map(|job| {
        trial(format!("deep::{job}"), job, Profile::Deep.limits()).with_ignored_flag(true)
    });

    let arguments = Arguments::from_args();
    let conclusion = libtest_mimic::run(&arguments, usual.chain(deep).collect());
    if !arguments.list && !arguments.exact {
        suites.iter().for_each(|suite| eprint!("{}", cli::skipped(suite)));
    }
    conclusion.exit_code()
}

fn test(job: Job, limits: &Limits, workbench: &Workbench) -> Result<(), Failed> {
    let report = job.run(limits)?;
    if report.verdict.is_green() {
        return Ok(());
    }
    let incomplete = format!("incomplete: {}", report.scope);
    let causes = Cause::group(&[Finished { job, result: Ok(report) }], limits);
    Err(causes
        .first()
        .map_or(incomplete, |cause| workbench.tell(cause, &cli::default_folder()))
        .into())
}

/// What a user types to run this test target as the command.
fn own_command() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let stem = program.file_stem().unwrap_or_default().to_string_lossy();
    // Cargo names the program after the target, and adds a hash.
    let target = stem.rsplit_once('-').map_or(&*stem, |(target, _)| target);
    let package = std::env::var("CARGO_PKG_NAME").map(|name| format!(" -p {}", cli::quote(&name)));
    format!("cargo test{} --test {} -- bagcheck", package.unwrap_or_default(), cli::quote(target))
}
