//! All that a thread of the model says to the engine.

use std::any::Any;

use bagcheck_sync::engine::{Bell, Debt, Reading, Site, ThreadKey, ThreadNo};

use crate::call_stack::CallStack;
use crate::op::{Name, Op, Seen, Step};
use crate::verdict::Error;

/// What each thread of one execution saw, as numbers.
pub type Outcome = Vec<Vec<u64>>;

/// The code of one thread.
pub(crate) type Body = Box<dyn FnOnce()>;

/// The first three are operations, at which other threads may run. The rest are answered at once.
pub(crate) enum Request {
    Step(Step<()>),
    /// The step `Op::Ring`, whose thread's number would be left in the caller's frames.
    Ring(ThreadKey, Bell, Site),
    /// One of the monitor's events.
    Report(Box<dyn Any>, Site),
    /// Here is the code of the thread that has just been spawned.
    Start(ThreadNo, Body),
    /// The thread does something that depends on which thread this is.
    SingleOut(ThreadKey),
    /// It finds out how far apart these are.
    Compare([Reading; 2]),
    /// It waits on this condition variable with this mutex. That fails if it must remember so itself.
    Pair([Name; 2]),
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
    /// There was no memory for a thread's stack.
    NoStack,
    /// The thread cannot go on: it does this.
    Crashed(&'static str),
    /// It has been stopped, after running for too long with no operation.
    Stalled,
    /// These are the calls that it is inside at its next request.
    Inside(CallStack),
}

impl Request {
    #[inline]
    pub(crate) fn is_an_operation(&self) -> bool {
        matches!(self, Self::Step(_) | Self::Ring(..) | Self::Report(..))
    }

    /// The operation that it is, with no event and with the main thread for whomever it rings.
    #[inline]
    pub(crate) fn outline(&self) -> Option<Step<()>> {
        match *self {
            Self::Step(step) => Some(step),
            Self::Ring(_, bell, site) => {
                Some(Step { op: Op::Ring { thread: ThreadNo::MAIN, bell }, site })
            }
            Self::Report(_, site) => Some(Step { op: Op::Report(()), site }),
            _ => None,
        }
    }
}

/// Threads that run only when they are told to.
pub(crate) trait Fibers {
    fn start(&mut self, thread: ThreadNo, body: Body);

    /// Answers the thread's last request, and runs it as far as the next. `None` is its end.
    fn resume(&mut self, thread: ThreadNo, seen: Seen) -> Option<Request>;
}
