//! Stands in for `std::sync::Arc`.
//!
//! Which thread drops the value last is shared state, so the engine has to see the count. A std
//! `Arc` underneath owns the memory, and its count moves straight after the visible one.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::panic::Location;
use std::sync as real;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crate::engine::{self, Action, AtomicOp, Format, Value, Word, print};

#[derive(Clone)]
struct Count(real::Arc<dyn Word>);

impl Count {
    #[track_caller]
    fn apply(&self, action: Action, ordering: Ordering) -> Result<u64, u64> {
        let read = self.0.apply(AtomicOp { action, ordering }, Location::caller());
        read.map(|value| value.bits).map_err(|value| value.bits)
    }

    #[track_caller]
    fn load(&self, ordering: Ordering) -> u64 {
        self.apply(Action::Load, ordering).unwrap_or_else(|count| count)
    }

    #[track_caller]
    fn replace(&self, old: u64, new: u64) -> Result<u64, u64> {
        let (expected, new) = (Value::from(old), Value::from(new));
        self.apply(
            Action::CompareExchange { expected, new, failure: Relaxed, weak: false },
            Acquire,
        )
    }
}

/// Gives up one strong reference when it is dropped.
struct Share(Option<Count>);

impl Drop for Share {
    fn drop(&mut self) {
        if let Some(count) = &self.0
            && count.apply(Action::Tally(u64::MAX), Release) == Ok(1)
        {
            count.load(Acquire);
        }
    }
}

/// Stands in for `std::sync::Arc`.
pub struct Arc<T: ?Sized> {
    // Fields drop in order: the visible count first.
    share: Share,
    value: real::Arc<T>,
}

/// Stands in for `std::sync::Weak`.
pub struct Weak<T: ?Sized> {
    count: Option<Count>,
    value: real::Weak<T>,
}

#[allow(missing_docs)]
impl<T> Arc<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::from_std(real::Arc::new(value))
    }

    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        if this.count().replace(1, 0).is_err() {
            return Err(this);
        }
        let Self { mut share, mut value } = this;
        share.0 = None;
        // On real threads, the last other holder may not quite have let go of the memory.
        loop {
            match real::Arc::try_unwrap(value) {
                Ok(value) => return Ok(value),
                Err(still_shared) => value = still_shared,
            }
        }
    }

    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        let Self { share, value } = this;
        drop(share);
        real::Arc::into_inner(value)
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Arc<T> {
    /// Takes over a std `Arc` that has no other references, which is how to make an `Arc<dyn _>`.
    #[track_caller]
    pub fn from_std(value: real::Arc<T>) -> Self {
        assert_eq!(real::Arc::strong_count(&value), 1, "the engine cannot see other references");
        let count = engine::current().word(Format::Count, 1.into(), Location::caller());
        Self { share: Share(Some(Count(count.into()))), value }
    }

    pub fn downgrade(this: &Self) -> Weak<T> {
        Weak { count: this.share.0.clone(), value: real::Arc::downgrade(&this.value) }
    }

    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        this.count().load(Relaxed) as usize
    }

    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        real::Arc::ptr_eq(&this.value, &other.value)
    }

    pub fn as_ptr(this: &Self) -> *const T {
        real::Arc::as_ptr(&this.value)
    }

    fn count(&self) -> &Count {
        self.share.0.as_ref().expect("a live Arc has a count")
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        let _ = self.count().apply(Action::Tally(1), Relaxed);
        Self { share: Share(self.share.0.clone()), value: real::Arc::clone(&self.value) }
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: ?Sized> AsRef<T> for Arc<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: Default> Default for Arc<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Arc<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + PartialEq> PartialEq for Arc<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: ?Sized + Eq> Eq for Arc<T> {}

/// Hashes the value, as std's does. For the engine it also says which allocation this is.
impl<T: ?Sized + Hash> Hash for Arc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if print::is_printing() {
            print::include(self.count().0.identity(), state);
        }
        self.value.hash(state);
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

#[allow(missing_docs)]
impl<T> Weak<T> {
    pub const fn new() -> Self {
        Self { count: None, value: real::Weak::new() }
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Weak<T> {
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let count = self.count.as_ref()?;
        let mut seen = count.load(Relaxed);
        while seen != 0 {
            let Err(newer) = count.replace(seen, seen + 1) else {
                return Some(Arc {
                    share: Share(Some(count.clone())),
                    value: self.value.upgrade()?,
                });
            };
            seen = newer;
        }
        None
    }

    #[track_caller]
    pub fn strong_count(&self) -> usize {
        let Some(count) = &self.count else { return 0 };
        count.load(Relaxed) as usize
    }

    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.value.ptr_eq(&other.value)
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self { count: self.count.clone(), value: self.value.clone() }
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(Weak)")
    }
}
