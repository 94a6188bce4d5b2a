//! Stands in for `std::thread`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::Arc;
use std::task::Waker;
pub use std::thread::Result;
use std::time::Duration;

use crate::Mutex;
use crate::engine::{self, Bell, Bells, Role, ThreadNo, Timer, Wait, print};
pub use crate::local::{AccessError, LocalKey};

/// A helper's timed waits below this length always end. See [`crate::time`].
const SHORT: Duration = Duration::from_secs(1);

pub(crate) struct Inner {
    number: ThreadNo,
    role: Role,
    bells: Box<dyn Bells>,
}

/// Stands in for `std::thread::Thread`.
#[derive(Clone)]
pub struct Thread(pub(crate) Arc<Inner>);

/// Stands in for `std::thread::ThreadId`.
///
/// `explore` takes threads to be interchangeable. So ids may be compared, but hashing one, as for
/// a shard number or a `HashMap`, is reported as an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(ThreadNo);

impl Thread {
    #[doc(hidden)]
    pub fn new(number: ThreadNo, role: Role, bells: impl Bells + 'static) -> Self {
        Self(Arc::new(Inner { number, role, bells: Box::new(bells) }))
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

    /// Wakes the thread from [`park`], or makes its next `park` return at once.
    #[track_caller]
    pub fn unpark(&self) {
        self.bells().ring(Bell::Park, Location::caller());
    }

    /// A waker that unparks the thread.
    pub fn waker(&self) -> Waker {
        crate::waker::for_thread(self.clone())
    }

    #[track_caller]
    pub(crate) fn timer(&self, timeout: Option<Duration>) -> Timer {
        const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);
        match (timeout, self.0.role) {
            (Some(timeout), _) if timeout >= FOR_EVER => Timer::Never,
            (None, _) => Timer::Never,
            (Some(timeout), Role::Caller) => Timer::Maybe(timeout),
            (Some(timeout), Role::Helper) if timeout < SHORT => Timer::Surely(timeout),
            (Some(timeout), Role::Helper) => {
                Timer::At(engine::current().now(Location::caller()) + timeout)
            }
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
    let me = own();
    let wait = Wait { bell: Bell::Park, timer: me.timer(Some(timeout)), spurious: true };
    me.bells().wait(wait, Location::caller());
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
    let engine = engine::current();
    let own_panic = || engine.context().is_some_and(|context| context.unwinding.get());
    std::thread::panicking() && (engine.history().is_none() || own_panic())
}

struct Packet<T> {
    result: Option<Result<T>>,
    joiner: Option<Thread>,
}

/// Stands in for `std::thread::JoinHandle`.
pub struct JoinHandle<T> {
    thread: Thread,
    packet: Arc<Mutex<Packet<T>>>,
}

impl<T> JoinHandle<T> {
    /// The thread.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Whether the thread's closure has returned.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.packet.guard().result.is_some()
    }

    /// Waits for the thread's closure to return.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        loop {
            let mut packet = self.packet.guard();
            if let Some(result) = packet.result.take() {
                return result;
            }
            packet.joiner = Some(current());
            drop(packet);
            own().bells().wait(Wait::only_for(Bell::Notify), Location::caller());
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinHandle").field(&self.thread).finish()
    }
}

/// Starts a helper thread.
#[track_caller]
pub fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let site = Location::caller();
    let packet = Arc::new(Mutex::new(Packet { result: None, joiner: None }));
    let shared = Arc::clone(&packet);
    let thread = engine::spawn(Role::Helper, move || {
        let result = catch_unwind(AssertUnwindSafe(body));
        let mut packet = shared.guard();
        packet.result = Some(result);
        let joiner = packet.joiner.take();
        drop(packet);
        if let Some(joiner) = joiner {
            joiner.bells().ring(Bell::Notify, site);
        }
    });
    JoinHandle { thread, packet }
}

/// Stands in for `std::thread::Builder`. Names and stack sizes are ignored.
#[derive(Debug, Default)]
pub struct Builder(());

#[allow(missing_docs)]
impl Builder {
    pub fn new() -> Self {
        Self(())
    }

    pub fn name(self, _name: String) -> Self {
        self
    }

    pub fn stack_size(self, _bytes: usize) -> Self {
        self
    }

    #[track_caller]
    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> std::io::Result<JoinHandle<T>> {
        Ok(spawn(body))
    }
}
