//! A model checker for pools.

#![forbid(unsafe_code)]

pub mod cli;
pub mod contract;
pub mod explore;
pub mod gate;
pub mod report;
pub mod scenario;

mod engines;
mod entry;
mod harness;
mod model;
mod subject;
mod verdict;

pub use bagcheck_sync as sync;
pub use bagcheck_sync::engine::print::Shape;

pub use contract::{Property, Violation, Witness, Witnesses};
pub use engines::{Engine, EngineKind, Limits, Memory, Scheduler};
pub use entry::{Driver, DriverError, Entry, Fault, Probe, Setup};
pub use gate::{Job, Profile, Suite, run_as_tests};
pub use model::{Model, Outcome};
pub use scenario::{Effect, Extra, Family, Plan, Scenario, Word};
pub use subject::{Adapter, Progress, Promises, Refusal, Subject, Supply};
pub use verdict::{Error, Report, Verdict};
