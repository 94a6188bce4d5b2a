//! Stands in for `std::time`.

use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::panic::Location;
pub use std::time::{Duration, SystemTimeError, TryFromFloatSecsError};
use std::{fmt, time};

use bagcheck_sync::engine;
pub use bagcheck_sync::time::Instant;

/// The time of day at which a model's clock starts: the first second of 2030.
const START: Duration = Duration::from_secs(1_893_456_000);
/// How far the time of day may have been set back.
const SETBACK: Duration = Duration::from_secs(3600);

/// As in std.
pub const UNIX_EPOCH: SystemTime = SystemTime(time::UNIX_EPOCH);

/// Stands in for `std::time::SystemTime`, and converts to and from it.
///
/// Under a model it follows [`Instant`]. It is not monotonic: any reading may be an hour behind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SystemTime(time::SystemTime);

#[allow(missing_docs)]
impl SystemTime {
    pub const UNIX_EPOCH: Self = UNIX_EPOCH;

    #[track_caller]
    pub fn now() -> Self {
        let (engine, site) = (engine::current(), Location::caller());
        if engine.is_real() {
            return Self(time::SystemTime::now());
        }
        UNIX_EPOCH + START + engine.now(site) - SETBACK * engine.choose(2, site).into()
    }

    #[track_caller]
    pub fn elapsed(&self) -> Result<Duration, SystemTimeError> {
        Self::now().duration_since(*self)
    }

    /// `earlier` may also be the real std's, as a file's times are.
    pub fn duration_since(&self, earlier: impl Into<Self>) -> Result<Duration, SystemTimeError> {
        self.0.duration_since(earlier.into().0)
    }

    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl Add<Duration> for SystemTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl Sub<Duration> for SystemTime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl AddAssign<Duration> for SystemTime {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl SubAssign<Duration> for SystemTime {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}

impl From<time::SystemTime> for SystemTime {
    fn from(time: time::SystemTime) -> Self {
        Self(time)
    }
}

impl From<SystemTime> for time::SystemTime {
    fn from(time: SystemTime) -> Self {
        time.0
    }
}

impl fmt::Debug for SystemTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
