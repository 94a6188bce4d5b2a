//! How much a run showed, or why it showed nothing.

use std::fmt;

use crate::json::{named, stored};
use crate::limits::Shortfall;

/// How much a run showed, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    /// A counterexample.
    Failed,
    /// The budget ran out, nothing was explored, or a witness never appeared. Never green.
    Incomplete,
    /// A stated number of schedules.
    Sampled,
    /// Everything within a stated bound, or within a model that is known to be partial.
    Bounded,
    /// Every behaviour of the model under the named memory model.
    Exhausted,
}

named!(Verdict {
    Failed: "failed",
    Incomplete: "incomplete",
    Sampled: "sampled",
    Bounded: "bounded",
    Exhausted: "exhausted",
});

impl Verdict {
    /// Whether it is a pass.
    pub fn is_green(self) -> bool {
        self >= Self::Sampled
    }

    /// The command's exit code. 2 is for errors, which have no verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failed => 1,
            Self::Incomplete => 3,
            _ => 0,
        }
    }
}

/// What the engine finds wrong by itself, whatever the monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Failure {
    /// Two accesses to plain memory are not ordered by happens-before.
    DataRace,
    /// A thread waits for ever.
    Deadlock,
    /// A thread spins for ever.
    NoProgress,
    /// A panic is neither caught nor joined.
    Panic,
    /// An `Arc` or a tracked allocation outlives a plain closure's run.
    Leak,
    /// A thread of a plain closure aborts, overflows its stack or touches memory that is not there.
    Crash,
}

named!(Failure {
    DataRace: "data-race",
    Deadlock: "deadlock",
    NoProgress: "no-progress",
    Panic: "panic",
    Leak: "leak",
    Crash: "crash",
});

impl Failure {
    /// This failure, as one of a monitor's properties.
    #[cold]
    pub fn with<P: From<Self>>(self, message: impl Into<String>) -> Violation<P> {
        Violation { property: self.into(), message: message.into() }
    }
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation<P> {
    /// Which promise.
    pub property: P,
    /// What happened.
    pub message: String,
}

stored!(Violation<P> { property, message });

impl<P: fmt::Display> fmt::Display for Violation<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.property, self.message)
    }
}

impl<P: fmt::Debug + fmt::Display> std::error::Error for Violation<P> {}

/// Why a run ended early.
#[derive(Clone, Debug)]
pub(crate) enum Stop<P> {
    Failed(Violation<P>),
    Incomplete(Shortfall),
    Error(Error),
}

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The engine cannot run this.
    Unsupported(String),
    /// The subject has nothing that an engine can see.
    NotInstrumented,
    /// The same observations led a thread to different steps.
    HiddenState(String),
    /// The subject computes with a thread's id.
    ThreadIdentity,
    /// The subject stopped calling the engine.
    Unresponsive(u64),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported(why) => f.write_str(why),
            Self::NotInstrumented => f.write_str(
                "the subject exercises no instrumented operation, so there is nothing to check. \
                 Is the feature that brings in bagcheck-std or bagcheck-sync on in this build?",
            ),
            Self::HiddenState(how) => write!(
                f,
                "the subject shares state behind the sync layer's back, or depends on thread \
                 identity: {how}. Look for std atomics, locks, Arcs, thread-locals, clocks, \
                 addresses and hash orders, and for a Hash or `identify` that leaves something out"
            ),
            Self::ThreadIdentity => f.write_str(
                "the subject depends on thread identity: it hashes a ThreadId. explore takes \
                 threads to be interchangeable, so it can give no verdict",
            ),
            Self::Unresponsive(seconds) => write!(
                f,
                "the subject blocks or loops outside the sync layer: no step was taken for \
                 {seconds} s"
            ),
        }
    }
}

impl std::error::Error for Error {}
