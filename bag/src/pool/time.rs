//! The pool's coarse time, in a form that costs one instruction to add or compare.

use std::ops::Add;
use std::time::Duration;

use crate::sync::pool::Stopwatch;

/// A length of time, or a moment counted from the start of the pool. The largest means never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Nanos(u64);

impl Nanos {
    pub(super) const ZERO: Self = Self(0);
    pub(super) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(super) fn after(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }

    pub(super) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.after(earlier).0)
    }

    /// Takes off a `share` between zero and one, though never stays never.
    pub(super) fn less(self, share: f64) -> Self {
        if self == Self::NEVER { self } else { Self(self.0 - (self.0 as f64 * share) as u64) }
    }
}

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        duration.as_nanos().try_into().map_or(Self::NEVER, Self)
    }
}

impl From<Option<Duration>> for Nanos {
    fn from(limit: Option<Duration>) -> Self {
        limit.map_or(Self::NEVER, Self::from)
    }
}

impl Add for Nanos {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// The age of the pool, to within a few milliseconds. It includes time that the machine spent
/// suspended, during which a server goes on ageing the pool's connections.
pub(super) struct Clock {
    stopwatch: Stopwatch,
    ages_matter: bool,
}

impl Clock {
    pub(super) fn start(ages_matter: bool) -> Self {
        Self { stopwatch: Stopwatch::start(), ages_matter }
    }

    /// The time for a connection's record, which stands still if no setting depends on one.
    #[inline(always)]
    pub(super) fn now(&self) -> Nanos {
        if self.ages_matter { self.read() } else { Nanos::ZERO }
    }

    #[inline(always)]
    pub(super) fn read(&self) -> Nanos {
        Nanos(self.stopwatch.nanos())
    }
}
