//! Primitives that tell their caller no more than it needs.
//!
//! `explore` tells two states of a thread apart by what the thread has observed. These reveal less
//! than their counterparts in std, so code written with them has far fewer states.

use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::atomic::Ordering;
use std::task::Waker;
use std::time::Duration;

use crate::Mutex;
use crate::atomic::AtomicU64;
use crate::engine::{
    self, Action, Bell, Birth, History, Kind, Site, Value, Wait, Waking, constructor, print,
};
use crate::thread::{self, Thread};

/// A compare-and-swap of part of a word, which does not say what it saw when it fails.
pub trait SetBits {
    /// If the bits under `mask` are `from`, atomically makes them `to` and returns the old word.
    /// A refusal is a Relaxed load.
    fn set_bits(&self, mask: u64, from: u64, to: u64, ordering: Ordering) -> Option<u64>;
}

impl SetBits for AtomicU64 {
    #[track_caller]
    fn set_bits(&self, mask: u64, from: u64, to: u64, ordering: Ordering) -> Option<u64> {
        Some(self.apply(Action::SetBits { mask, from, to }, ordering).ok()?.bits)
    }
}

/// A mutex whose contents get out only as the result of a closure.
///
/// The hashes of the contents and of the result must cover everything in them, and the closure
/// must not smuggle anything out through a `Cell` or a thread-local.
#[derive(Debug, Hash)]
pub struct Locked<T>(Mutex<T>);

impl<T: Hash> Locked<T> {
    constructor! {
        /// A lock that guards `value`.
        pub fn new(value: T) -> Self {
            Self(Mutex::hashed(value))
        }
    }

    constructor! {
        /// A lock inside another primitive, which holds nothing of the user's.
        pub(crate) fn inner(value: T) -> Self {
            Self(Mutex::hashed_as::<(), false>(value))
        }
    }

    constructor! {
        /// Like [`inner`](Self::inner), and adds no ordering.
        pub(crate) fn latch(value: T) -> Self {
            Self(Mutex::hashed_as::<(), true>(value))
        }
    }

    pub(crate) fn identity(&self) -> Value {
        self.0.identity()
    }

    /// Runs `f` with the lock held.
    #[track_caller]
    pub fn with<R: Hash>(&self, f: impl Fn(&mut T) -> R) -> R {
        self.with_given((), |value, ()| f(value))
    }

    /// Like [`with`](Self::with), and moves `given` in. It must not be a `&mut`.
    #[track_caller]
    pub fn with_given<A, R: Hash>(&self, given: A, f: impl Fn(&mut T, A) -> R) -> R {
        self.with_at(Location::caller(), given, f)
    }

    pub(crate) fn with_at<A, R: Hash>(
        &self,
        site: Site,
        given: A,
        f: impl Fn(&mut T, A) -> R,
    ) -> R {
        let mut region = Region::enter();
        let result = f(&mut self.0.guard_at(site), given);
        if let Some(region) = region.as_mut().filter(|region| region.0.trusts_prints()) {
            region.1 = print::of(|shape| result.hash(shape));
        }
        result
    }
}

/// Part of a thread's history, which the print of a result may replace.
struct Region(&'static dyn History, Option<Value>);

impl Region {
    fn enter() -> Option<Self> {
        let history = engine::current().history()?;
        history.enter();
        Some(Self(history, None))
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.0.leave(self.1);
    }
}

/// Calls `f`, after which the thread knows only its result and its own thread-locals.
///
/// Other threads still run between its steps. The rules of [`Locked::with_given`] apply, except
/// that `f` may use this crate's thread-locals.
#[track_caller]
pub fn only_result<A, R: Hash>(given: A, f: impl Fn(A) -> R) -> R {
    let (site, mut region) = (Location::caller(), Region::enter());
    let result = f(given);
    if let Some(region) = region.as_mut().filter(|region| region.0.trusts_prints())
        && let Some(context) = engine::current().context()
    {
        region.1 = print::of(|shape| {
            // The site tells this result from that of a region which began at the same step.
            (site, &result).hash(shape);
            context.print_locals(shape);
        });
    }
    result
}

/// A place for one value, which threads reach in turn. The engines check that they do.
///
/// An [`UnsafeCell`](crate::cell::UnsafeCell) stands for its contents by all that its last writer
/// had observed. This uses their hash, which must cover whatever can differ between two `put`s.
pub struct Pocket<T> {
    tracker: Tracker,
    value: std::cell::Cell<Option<T>>,
}

/// Makes a pocket's drop a write.
struct Tracker(Box<dyn engine::Cell>);

impl Drop for Tracker {
    fn drop(&mut self) {
        self.0.retire();
    }
}

impl<T: Hash> Pocket<T> {
    /// An empty pocket.
    #[track_caller]
    pub fn empty() -> Self {
        Self {
            tracker: Tracker(engine::current().cell(Kind::Cell, Birth::Now, Location::caller())),
            value: None.into(),
        }
    }

    /// Empties the pocket.
    #[track_caller]
    pub fn take(&self) -> Option<T> {
        self.tracker.0.write(Some(Value::default()), Location::caller());
        self.value.take()
    }

    /// Fills an empty pocket.
    #[track_caller]
    pub fn put(&self, value: T) {
        let contents = trusted_print(&value).unwrap_or_else(engine::recall);
        self.tracker.0.write(Some(contents), Location::caller());
        self.value.set(Some(value));
    }
}

fn trusted_print(value: &impl Hash) -> Option<Value> {
    let trusted = engine::current().history().is_some_and(History::trusts_prints);
    trusted.then(|| print::of(|shape| value.hash(shape))).flatten()
}

/// Starts a helper thread that nobody joins, and so leaves nothing behind when it ends.
#[track_caller]
pub fn detach(_name: &str, body: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    engine::spawn(engine::Role::Helper, body);
    Ok(())
}

/// Like [`detach`], for a thread that knows only `given`, and nothing else that its parent saw.
///
/// The hash of `given` must cover everything in it, and one `name` must mean one `body`.
#[track_caller]
pub fn detach_given<T: Hash + Send + 'static>(
    name: &'static str,
    given: T,
    body: fn(T),
) -> std::io::Result<()> {
    detach(name, move || {
        if let Some((history, print)) =
            engine::current().history().zip(trusted_print(&(name, &given)))
        {
            history.start_from(print);
        }
        body(given);
    })
}

/// A waker that can be hashed. One that is not a [`Thread::waker`] makes its container opaque.
#[derive(Clone, Debug)]
pub struct Wakeup(pub Waker);

impl Hash for Wakeup {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match crate::waker::target_of(&self.0) {
            Some((thread, bell)) => {
                print::mention(thread, state);
                bell.hash(state);
            }
            None => print::opaque(),
        }
    }
}

/// When to stop waiting. Making one does not read the clock.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Option<Duration>);

impl Deadline {
    /// No deadline.
    pub const NEVER: Self = Self(None);

    /// Each wait for this deadline may expire, and has then taken `timeout`.
    pub fn after(timeout: Duration) -> Self {
        Self(Some(timeout))
    }
}

/// The calling thread's parker, which never wakes without a reason.
#[derive(Debug)]
pub struct Parker(Thread, Waker);

impl Parker {
    /// The calling thread's parker.
    pub fn current() -> Self {
        let thread = thread::current();
        let waker = thread.waker();
        Self(thread, waker)
    }

    /// Wakes this parker. A wake-up that comes before `park` is kept for it.
    pub fn waker(&self) -> &Waker {
        &self.1
    }

    /// Returns true once woken, and false once the deadline has passed.
    #[track_caller]
    pub fn park(&self, deadline: Deadline) -> bool {
        let site = Location::caller();
        let wait = Wait { timer: self.0.timer(deadline.0, site), ..Wait::only_for(Bell::Park) };
        self.0.wait(wait, site) == Waking::Rung
    }
}
