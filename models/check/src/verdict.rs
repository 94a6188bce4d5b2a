//! What a run showed, and how much.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::contract::{Property, Violation, Witnesses};
use crate::explore::{OrderingSite, Schedule};
use crate::model::Outcome;

/// How much a run showed, from the least to the most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// A counterexample.
    Failed,
    /// The budget ran out, nothing was explored, or a witness never appeared. Never green.
    Incomplete,
    /// A stated number of schedules.
    Sampled,
    /// Everything within a stated bound, or within a model that is known to be partial.
    Bounded,
    /// Every behaviour of the scenario under the named memory model.
    Exhausted,
}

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

/// The result of running one model on one engine.
#[derive(Clone, Debug)]
pub struct Report {
    /// How much it showed.
    pub verdict: Verdict,
    /// The bound, the sample, or why it stopped.
    pub scope: String,
    /// What was broken, if the verdict is [`Verdict::Failed`].
    pub violation: Option<Violation>,
    /// How to get there, if the engine is `explore`.
    pub schedule: Option<Schedule>,
    /// How many times the real code ran.
    pub executions: u64,
    /// How many distinct states were visited. Only `explore` has any.
    pub states: u64,
    /// How long it took.
    pub seconds: f64,
    /// What was seen to happen.
    pub witnesses: Witnesses,
    /// What the threads saw, if the model reports that.
    pub outcomes: BTreeSet<Outcome>,
    /// The subject's orderings that the race reached, if the engine is `explore`.
    pub sites: BTreeSet<OrderingSite>,
}

impl Report {
    pub(crate) fn new(verdict: Verdict, scope: impl Into<String>) -> Self {
        Self {
            verdict,
            scope: scope.into(),
            violation: None,
            schedule: None,
            executions: 0,
            states: 0,
            seconds: 0.0,
            witnesses: Witnesses::NONE,
            outcomes: BTreeSet::new(),
            sites: BTreeSet::new(),
        }
    }

    /// The property that was broken, if any.
    pub fn property(&self) -> Option<Property> {
        self.violation.as_ref().map(|violation| violation.property)
    }

    pub(crate) fn stop(&mut self, stop: Stop) -> Result<(), Error> {
        match stop {
            Stop::Failed(violation) => {
                (self.verdict, self.violation) = (Verdict::Failed, Some(violation))
            }
            Stop::Incomplete(why) => (self.verdict, self.scope) = (Verdict::Incomplete, why),
            Stop::Error(error) => return Err(error),
        }
        Ok(())
    }
}

/// Why a run ended early.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Failed(Violation),
    Incomplete(String),
    Error(Error),
}

impl From<Violation> for Stop {
    fn from(violation: Violation) -> Self {
        Self::Failed(violation)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The engine cannot run this.
    #[error("{0}")]
    Unsupported(String),
    /// The subject has nothing that an engine can see.
    #[error(
        "the subject exercises no instrumented operation, so there is nothing to check. \
         Do its atomics and locks come from bagcheck_sync in this build?"
    )]
    NotInstrumented,
    /// The same observations led a thread to different steps.
    #[error(
        "the subject shares state behind the sync layer's back, or depends on thread identity: {0}. \
         Look for std atomics, locks, Arcs, thread-locals, clocks, addresses and hash orders, and \
         for a Hash or `identify` that leaves something out"
    )]
    HiddenState(String),
    /// The subject computes with a thread's id.
    #[error(
        "the subject depends on thread identity: it hashes a ThreadId. explore takes threads to be \
         interchangeable, so it can give no verdict"
    )]
    ThreadIdentity,
    /// The subject stopped calling the engine.
    #[error("the subject blocks or loops outside the sync layer: no step was taken for {0} s")]
    Unresponsive(u64),
}
