//! Stands in for `std::time`. Under a model the clock is virtual, and moves only when a timer
//! expires or the scenario says so.
//!
//! | Wait | Under a model it ends |
//! |---|---|
//! | `sleep` | at any step, and always |
//! | a caller's timed wait | at any step, or never, so a timeout cannot excuse a lost wake-up |
//! | a helper thread's timed wait under 1 s, such as a back-off | at any step, and always |
//! | a longer one, such as a housekeeper's period | once something else has moved the clock past it |
//! | a timed wait in a plain closure's model | at any step, and always |
//! | a timed wait in a loom test | only when it is woken, as in loom |

use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::panic::Location;
pub use std::time::Duration;

use crate::engine::handle::own;
use crate::engine::{Bell, Timer, Wait};

/// Leaves room to subtract from the first instant.
const ORIGIN: Duration = Duration::from_secs(1 << 32);

/// Lets `time` pass. Under a model, each timer that runs out meanwhile is then sure to fire, even a
/// periodic one.
#[track_caller]
pub fn pass(time: Duration) {
    let wait = Wait { timer: Timer::Passing(time), ..Wait::only_for(Bell::Sleep) };
    own().bells().wait(wait, Location::caller());
}

/// Stands in for `std::time::Instant`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

#[allow(missing_docs)]
impl Instant {
    #[track_caller]
    pub fn now() -> Self {
        Self(ORIGIN + crate::engine::current().now(Location::caller()))
    }

    #[track_caller]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }

    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_sub(earlier.0)
    }

    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}
