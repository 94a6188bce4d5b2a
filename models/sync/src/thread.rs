//! Stands in for `std::thread`.

mod packet;
#[allow(unsafe_code)]
mod scope;
mod spawn;
#[allow(unsafe_code)]
mod unchecked;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::Waker;
pub use std::thread::{Result, available_parallelism};
use std::time::Duration;

pub use self::scope::{Scope, ScopedJoinHandle, scope};
pub use self::spawn::{Builder, JoinHandle, spawn};
use crate::engine::{self, Bell, Bells, Role, Site, ThreadNo, Timer, Wait, print};
use crate::late::Late;
pub use crate::local::{AccessError, LocalKey};

/// A helper's timed waits below this length always end. See [`crate::time`].
const SHORT: Duration = Duration::from_secs(1);

pub(crate) struct Inner {
    number: ThreadNo,
    role: Role,
    bells: Box<dyn Bells>,
    name: Late<str>,
}

impl UnwindSafe for Inner {}
impl RefUnwindSafe for Inner {}

/// Stands in for `std::thread::Thread`.
#[derive(Clone)]
pub struct Thread(pub(crate) Arc<Inner>);

/// Stands in for `std::thread::ThreadId`.
///
/// `explore` takes threads to be interchangeable. So ids may be compared, but hashing one, as for
/// a shard number or a `HashMap`, is reported as an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ThreadId(ThreadNo);

impl Thread {
    #[doc(hidden)]
    pub fn new(number: ThreadNo, role: Role, bells: impl Bells + 'static) -> Self {
        Self(Arc::new(Inner { number, role, bells: Box::new(bells), name: Late::empty() }))
    }

    #[doc(hidden)]
    pub fn number(&self) -> ThreadNo {
        self.0.number
    }

    #[doc(hidden)]
    pub fn bells(&self) -> &dyn Bells {
        &*self.0.bells
    }

    /// The thread's id.
    pub fn id(&self) -> ThreadId {
        ThreadId(self.number())
    }

    /// The name that its [`Builder`] gave it.
    pub fn name(&self) -> Option<&str> {
        self.0.name.get()
    }

    pub(crate) fn set_name(&self, name: String) {
        self.0.name.get_or_make(|| name.into());
    }

    /// Wakes the thread from [`park`], or makes its next `park` return at once.
    #[track_caller]
    pub fn unpark(&self) {
        self.bells().ring(Bell::Park, Location::caller());
    }

    /// A waker that unparks the thread.
    pub fn waker(&self) -> Waker {
        crate::waker::for_thread(self.clone())
    }

    pub(crate) fn timer(&self, timeout: Option<Duration>, site: Site) -> Timer {
        const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);
        match (timeout, self.0.role) {
            (Some(timeout), _) if timeout >= FOR_EVER => Timer::Never,
            (None, _) | (_, Role::Untimed) => Timer::Never,
            (Some(timeout), Role::Plain) => Timer::Surely(timeout),
            (Some(timeout), Role::Caller) => Timer::Maybe(timeout),
            (Some(timeout), Role::Helper) if timeout < SHORT => Timer::Surely(timeout),
            (Some(timeout), Role::Helper) => Timer::At(engine::current().now(site) + timeout),
        }
    }
}

impl Hash for Thread {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl Hash for ThreadId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if print::is_printing() {
            return print::mention(self.0, state);
        }
        if let Some(history) = engine::current().history() {
            history.identity_leaked();
        }
        self.0.hash(state);
    }
}

impl fmt::Debug for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ThreadId({})", self.0.0)
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Thread").field(&self.number().0).finish()
    }
}

/// The calling thread.
pub fn current() -> Thread {
    if let Some(history) = engine::current().history() {
        history.introduce();
    }
    own()
}

/// The calling thread, for a use that gives its handle to nobody.
fn own() -> Thread {
    let engine = engine::current();
    engine.context().map_or_else(|| engine.last_thread(), |context| context.thread.clone())
}

/// Sleeps until the thread is unparked. Like std's, it may also return for no reason.
#[track_caller]
pub fn park() {
    park_timeout(Duration::MAX);
}

/// Like [`park`], with a timeout.
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    let (me, site) = (own(), Location::caller());
    let wait = Wait { bell: Bell::Park, timer: me.timer(Some(timeout), site), spurious: true };
    me.bells().wait(wait, site);
}

/// Lets other threads run, and moves the clock on by `duration`.
#[track_caller]
pub fn sleep(duration: Duration) {
    let wait = Wait { timer: Timer::Surely(duration), ..Wait::only_for(Bell::Sleep) };
    own().bells().wait(wait, Location::caller());
}

/// Tells the engine that this thread is waiting for another.
#[track_caller]
pub fn yield_now() {
    engine::current().spin(Location::caller());
}

/// Whether this thread is unwinding.
pub fn panicking() -> bool {
    engine::current().panicking()
}
