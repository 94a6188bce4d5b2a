//! All that a thread of the model says to the engine.

use std::any::Any;

use bagcheck_sync::engine::{Debt, Site, ThreadNo};

use crate::op::{Name, Seen, Step};
use crate::verdict::Error;

/// What each thread of one execution saw, as numbers.
pub type Outcome = Vec<Vec<u64>>;

/// The code of one thread.
pub(crate) type Body = Box<dyn FnOnce()>;

/// The first two are operations, at which other threads may run. The rest are answered at once.
pub(crate) enum Request {
    Step(Step<()>),
    /// One of the monitor's events.
    Report(Box<dyn Any>, Site),
    /// Here is the code of the thread that has just been spawned.
    Start(ThreadNo, Body),
    /// This object has been dropped.
    Forget(Name),
    Owe(Debt, usize, Site),
    Repay(Debt, usize),
    /// The run has used a static that may own an `Arc` for good.
    KeepsStatics,
    /// The thread has begun to panic, with this message.
    Panicked(String),
    Outcome(Outcome),
    /// Ends the run with one of the monitor's violations.
    Fail(Box<dyn Any>),
    /// The plain access that was answered as failed is a data race.
    Raced,
    /// Ends the run with no verdict.
    Refuse(Error),
    /// The thread cannot go on: it does this.
    Crashed(&'static str),
}

/// Threads that run only when they are told to.
pub(crate) trait Fibers {
    fn start(&mut self, thread: ThreadNo, body: Body);

    /// Answers the thread's last request, and runs it as far as the next. `None` is its end.
    fn resume(&mut self, thread: ThreadNo, seen: Seen) -> Option<Request>;
}
