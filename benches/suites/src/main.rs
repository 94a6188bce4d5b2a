//! Runs real crates' loom tests on stock loom and on `bagcheck-loom`, one after the other.
//!
//! Each [`suite`] is fetched through [`cargo`], and a [`workspace`] gets a copy of it for each
//! [`side`], with a trimmed [`manifest`]. The [`runner`] runs one test to a [`process`], under a limit of
//! CPU time, and each has an [`outcome`]. There are three measurements:
//!
//! - [`compare`] runs the tests as they are, for the [`report`];
//! - [`weaken`] runs them with one of the crate's [`orderings`] relaxed at a time;
//! - [`build_time`] builds each side from clean.
//!
//! It needs Linux, whose `/proc` has the CPU time of a test that is still running.

mod args;
mod build_time;
mod cargo;
mod compare;
mod manifest;
mod orderings;
mod outcome;
mod process;
mod report;
mod runner;
mod side;
mod suite;
mod weaken;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match run(&args::Args::parse()) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(faults) => {
            eprintln!("Results that count against bagcheck: {faults}");
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Returns how many results count against bagcheck.
fn run(args: &args::Args) -> anyhow::Result<usize> {
    let workspace = workspace::Workspace::open(args)?;
    if args.build_time {
        build_time::run(&workspace).map(|()| 0)
    } else if let Some(count) = args.weaken {
        weaken::run(&workspace, args, count.get())
    } else {
        compare::run(&workspace, args)
    }
}
