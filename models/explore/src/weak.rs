//! The C++20 memory model, as a machine.
//!
//! Memory is a list of *events*: for each word its writes in modification order, and for each cell
//! its recent accesses. A *view* is the set of events that somebody knows of.
//!
//! - A read may see any write that is not older than one in its thread's view. A store may go
//!   anywhere after those, except between an update and the write that it read.
//! - A Release write carries its thread's view, and an Acquire read of it gains that view. An update
//!   also carries what the write before it carried, which makes a release sequence.
//! - A Relaxed write carries the view as of the last Release fence. What a Relaxed read would have
//!   gained is set aside for the next Acquire fence.
//! - SeqCst operations share one more view, of writes only. It orders them without making anything
//!   happen-before anything else.
//! - An access to a cell races with each conflicting access that is not in its thread's view.
//!
//! An object that everybody is up to date with has no events. A word then has just its [`Latest`].
//!
//! Operations run in program order, and SeqCst operations are ordered as they run. So the machine
//! gives every execution that C++20 allows in which program order, reads-from and the SeqCst order
//! together have no cycle. `docs/ENGINES.md` has examples of those that it leaves out.

mod atomic;
mod machine;
mod view;

use bagcheck_sync::engine::{Fence, Refs, ThreadNo};

pub(crate) use atomic::{Access, Audience, Latest, Met};
use machine::Machine;
pub(crate) use machine::Sort;

use crate::limits::Shortfall;
use crate::op::{Name, Seen};
use crate::sets::ThreadSet;

/// The machine, with views no wider than its events need.
#[derive(Clone)]
pub(crate) enum Weak {
    Narrow(Machine<1>),
    Wide(Box<Machine<4>>),
    Widest(Box<Machine<16>>),
}

impl Default for Weak {
    fn default() -> Self {
        Self::Narrow(Machine::default())
    }
}

macro_rules! with_machine {
    ($weak:expr, $machine:ident => $body:expr) => {
        match $weak {
            Weak::Narrow($machine) => $body,
            Weak::Wide($machine) => $body,
            Weak::Widest($machine) => $body,
        }
    };
}

/// Passes each method on to the machine, which documents it.
macro_rules! forward {
    ($(fn $name:ident(self: $self:ty $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        pub(crate) fn $name(self: $self $(, $argument: $type)*) $(-> $result)? {
            with_machine!(self, machine => machine.$name($($argument),*))
        }
    )*};
}

/// The most events that one operation adds.
const GROWTH: usize = 3;

impl Weak {
    /// Memory in which each of this many threads knows everything.
    pub(crate) fn new(threads: usize) -> Self {
        Self::Narrow(Machine { threads: vec![Default::default(); threads], ..Machine::default() })
    }

    #[inline]
    pub(crate) fn copy(&mut self, source: &Self) {
        match (self, source) {
            (Self::Narrow(to), Self::Narrow(from)) => to.copy(from),
            (Self::Wide(to), Self::Wide(from)) => to.copy(from),
            (to, from) => *to = from.clone(),
        }
    }

    /// Call it before each operation.
    #[inline]
    pub(crate) fn make_room(&mut self) -> Result<(), Shortfall> {
        let events = with_machine!(&*self, machine => machine.events.len()) + GROWTH;
        *self = match self {
            Self::Narrow(machine) if events > 64 => Self::Wide(Box::new(machine.resize())),
            Self::Wide(machine) if events > 256 => Self::Widest(Box::new(machine.resize())),
            Self::Wide(machine) if events < 48 => Self::Narrow(machine.resize()),
            Self::Widest(machine) if events < 192 => Self::Wide(Box::new(machine.resize())),
            Self::Widest(_) if events > 1024 => return Err(Shortfall::Events(1024 - GROWTH)),
            _ => return Ok(()),
        };
        Ok(())
    }

    forward! {
        fn atomic(
            self: &mut Self,
            access: &Access,
            latest: &mut Latest,
            choose: impl FnOnce(u8, Option<u8>) -> u8
        ) -> Result<(Seen, Met), Shortfall>;
        fn sees_latest(self: &Self, thread: ThreadNo, object: Name) -> bool;
        fn is_settled(self: &Self, object: Name) -> bool;
        fn forget(self: &mut Self, object: Name);
        fn spawn(self: &mut Self, parent: ThreadNo);
        fn shadow(self: &mut Self, joiner: ThreadNo, thread: ThreadNo);
        fn catch_up(self: &mut Self, thread: ThreadNo);
        fn race(self: &Self, thread: ThreadNo, object: Name, sort: Sort) -> Option<u32>;
        fn access(self: &mut Self, thread: ThreadNo, object: Name, sort: Sort, operation: u32);
        fn acquire(self: &mut Self, thread: ThreadNo, object: Name);
        fn release(self: &mut Self, thread: ThreadNo, object: Name);
        fn ring(self: &mut Self, by: ThreadNo, thread: ThreadNo);
        fn wake(self: &mut Self, thread: ThreadNo);
        fn fence(self: &mut Self, thread: ThreadNo, fence: Fence);
        fn tidy(self: &mut Self, active: ThreadSet);
        fn digest_thread(self: &Self, thread: ThreadNo, out: &mut impl FnMut(u64));
        fn digest(
            self: &Self,
            rename: impl Fn(Name, Refs) -> (Name, u64),
            out: &mut impl FnMut(u64)
        );
    }
}
