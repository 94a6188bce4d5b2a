//! Puts a subject through a scenario, in the same way on every engine.
//!
//! 1. **Set-up.** The main thread makes the subject. On `explore`, any threads that this starts are
//!    in the race from then on. Elsewhere they come to rest first.
//! 2. **The race.** Each script runs on a thread of its own, which then stands by with whatever it
//!    still holds. The race is over when nothing can run.
//! 3. **The drain.** The main thread borrows everything that should be borrowable.
//! 4. **Teardown.** Holders give up what they kept, sleepers are released, the subject is dropped,
//!    and every entry must have been dropped once. If the subject has had threads of its own, `explore`
//!    races its drop against them, and also tries dropping it as soon as the scripts are done.

mod actor;
mod drive;
mod outcome;
mod phases;

pub(crate) use phases::{Workload, main};
