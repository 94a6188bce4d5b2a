//! The four ways to run a model.

mod cooperative;
mod engine;
mod loom;
mod native;
mod panics;
mod shuttle;

pub use self::shuttle::Scheduler;
pub use engine::{Engine, EngineKind};
