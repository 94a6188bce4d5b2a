//! Puts a subject through a scenario, in the same way on every engine.
//!
//! 1. **Set-up.** The main thread makes the subject, and lets its helper threads settle.
//! 2. **The race.** Each script runs on a thread of its own, which then stands by with whatever it
//!    still holds. The race is over when nothing can run. This is the part that is explored.
//! 3. **The drain.** The main thread borrows everything that should be borrowable.
//! 4. **Teardown.** Holders give up what they kept, sleepers are released, the subject is dropped,
//!    and every entry must have been dropped once.

mod actor;
mod drive;
mod outcome;
mod phases;

pub(crate) use phases::{Workload, main};
