//! What belongs to one thread, whichever engine runs it.

use std::cell::Cell;
use std::panic::Location;

use super::Site;
use super::handle::Thread;
use super::locals::Locals;
use super::polls::Polls;
use super::print::Shape;

/// Whose thread it is, which decides how its timed waits behave. See [`crate::time`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// Beside a thread's key, it then leaves no padding.
#[repr(u64)]
pub enum Role {
    /// A thread that calls the subject.
    Caller,
    /// A thread that the subject spawned.
    Helper,
    /// A thread of a plain closure. Each of its timed waits ends sooner or later.
    Plain,
    /// A thread of a loom test. Its timed waits never expire.
    Untimed,
}

impl Role {
    /// The role of a thread that one with this role spawns.
    pub(crate) fn of_child(self) -> Self {
        match self {
            Self::Caller | Self::Helper => Self::Helper,
            Self::Plain | Self::Untimed => self,
        }
    }
}

/// One thread's own state.
pub struct Context {
    /// Its handle.
    pub thread: Thread,
    pub(crate) locals: Locals,
    pub(crate) polls: Polls,
    /// Threads that share an OS thread also share std's idea of whether they are panicking.
    unwinding: Cell<bool>,
}

impl Context {
    /// The context of a new thread.
    pub fn new(thread: Thread) -> Self {
        let (locals, polls, unwinding) = Default::default();
        Self { thread, locals, polls, unwinding }
    }

    /// Says whether the thread is unwinding.
    pub fn set_unwinding(&self, unwinding: bool) {
        self.unwinding.set(unwinding);
    }

    /// What [`set_unwinding`](Self::set_unwinding) last said.
    pub fn is_unwinding(&self) -> bool {
        self.unwinding.get()
    }

    /// Runs the destructors of the thread's thread-locals. Only the thread itself calls this.
    pub fn destroy_locals(&self) {
        self.locals.destroy();
    }

    /// Adds the thread-locals to a [print](super::print).
    pub fn print_locals(&self, shape: &mut Shape) {
        self.locals.print(shape, false);
    }

    /// Adds only those that have a destructor left to run.
    pub fn print_destructors(&self, shape: &mut Shape) {
        self.locals.print(shape, true);
    }

    /// Whether any of them is left to run.
    pub fn has_destructors(&self) -> bool {
        self.locals.has_destructors()
    }
}

/// Starts a thread on the current engine, and runs its thread-locals' destructors at its end.
#[track_caller]
pub fn spawn(role: Role, body: impl FnOnce() + Send + 'static) -> Thread {
    spawn_at(role, body, Location::caller())
}

pub(crate) fn spawn_at(role: Role, body: impl FnOnce() + Send + 'static, site: Site) -> Thread {
    let whole = move || {
        body();
        if let Some(context) = super::current().context() {
            context.destroy_locals();
        }
    };
    Heir::Child.gets(|| super::current().spawn(role, Box::new(whole), site))
}

/// Whom a thread allocates for, if not for itself. An engine that keeps each thread's blocks apart
/// can then give equal states equal addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heir {
    /// The thread that it starts next.
    Child,
    /// Whichever threads come by it.
    Anybody,
}

impl Heir {
    /// Calls `make`, which allocates for this heir.
    #[inline]
    pub fn gets<R>(self, make: impl FnOnce() -> R) -> R {
        struct Restore {
            is_nested: bool,
        }

        impl Drop for Restore {
            fn drop(&mut self) {
                if !self.is_nested {
                    super::current().allocate_for(None);
                }
            }
        }

        let _restore = Restore { is_nested: super::current().allocate_for(Some(self)) };
        make()
    }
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
            context.set_unwinding(unwinding);
        }
    }

    set_unwinding(true);
    std::panic::resume_unwind(Box::new(Payload))
}
