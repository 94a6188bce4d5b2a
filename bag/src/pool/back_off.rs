//! How long to wait before the next connect, when connects or new connections keep failing.

use std::time::Duration;

use super::time::Nanos;

const FIRST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_secs(5);

/// A delay that doubles with each failure in a row.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct BackOff(Duration);

impl BackOff {
    pub(super) fn after_failure(&mut self, connection_timeout: Duration) -> Duration {
        // A caller should see several tries before its timeout.
        let longest = (connection_timeout / 4).clamp(FIRST, LONGEST);
        self.0 = (self.0 * 2).clamp(FIRST, longest);
        self.0
    }
}

/// Holds up every connect while the server accepts connections that then fail their validation.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Pause {
    back_off: BackOff,
    until: Nanos,
}

impl Pause {
    /// A connection that fails before this age counts as a failed connect. An older one has died.
    const YOUNG: Duration = Duration::from_secs(1);

    /// Notes a failed validation. All those within one pause count as one.
    pub(super) fn after_failure(&mut self, opened: Nanos, now: Nanos, timeout: Duration) {
        if now.since(opened) >= Self::YOUNG {
            self.back_off = BackOff::default();
        } else if now >= self.until {
            self.until = now + self.back_off.after_failure(timeout).into();
        }
    }

    pub(super) fn until(&self) -> Option<Nanos> {
        (self.until != Nanos::ZERO).then_some(self.until)
    }
}
