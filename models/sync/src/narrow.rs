//! Hints for a search by histories, which tells two states of a thread apart by what it has observed.
//!
//! These reveal less than their counterparts in std, so code written with them has far fewer histories.
//! A search by contents needs none of them.

use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::task::Waker;

use crate::Mutex;
use crate::engine::{self, History, Site, Value, constructor, print};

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

/// A waker that can be hashed. One that is not a [`Thread::waker`](crate::thread::Thread::waker) makes its container opaque.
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
