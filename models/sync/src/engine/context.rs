//! What belongs to one thread, whichever engine runs it.

use std::cell::Cell;
use std::panic::Location;

use super::print::Shape;
use crate::local::Locals;
use crate::thread::Thread;

/// Whose thread it is, which decides how its timed waits behave. See [`crate::time`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A thread that calls the subject.
    Caller,
    /// A thread that the subject spawned.
    Helper,
}

/// One thread's own state.
pub struct Context {
    /// Its handle.
    pub thread: Thread,
    pub(crate) locals: Locals,
    /// Threads that share an OS thread also share std's idea of whether they are panicking.
    pub(crate) unwinding: Cell<bool>,
}

impl Context {
    /// The context of a new thread.
    pub fn new(thread: Thread) -> Self {
        Self { thread, locals: Locals::default(), unwinding: Cell::new(false) }
    }

    /// Adds the thread-locals to a [print](super::print).
    pub fn print_locals(&self, shape: &mut Shape) {
        self.locals.print(shape, false);
    }

    /// Adds only those that have a destructor left to run.
    pub fn print_destructors(&self, shape: &mut Shape) {
        self.locals.print(shape, true);
    }
}

/// Starts a thread on the current engine, and runs its thread-locals' destructors at its end.
#[track_caller]
pub fn spawn(role: Role, body: impl FnOnce() + Send + 'static) -> Thread {
    let whole = move || {
        body();
        if let Some(context) = super::current().context() {
            context.locals.destroy();
        }
    };
    super::current().spawn(role, Box::new(whole), Location::caller())
}

/// Unwinds the calling thread as a panic would, without the engine taking it for a failure.
pub fn panic_on_purpose() -> ! {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            set_unwinding(false);
        }
    }

    fn set_unwinding(unwinding: bool) {
        if let Some(context) = super::current().context() {
            context.unwinding.set(unwinding);
        }
    }

    set_unwinding(true);
    std::panic::resume_unwind(Box::new(Payload))
}
