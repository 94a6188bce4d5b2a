//! What the pool tells the outside: statistics, metrics and events.
//!
//! The pool never acts on anything here, so it uses std's primitives, which no model has to see.

#[cfg(feature = "metrics")]
mod meters;
#[cfg(not(feature = "metrics"))]
#[path = "telemetry/no_meters.rs"]
mod meters;

use std::fmt;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use self::meters::Meters;
pub(super) use self::meters::Timer;
use super::calls::Call;
use super::ledger::{Command, Mode, Reason};
use super::shared::Shared;
use super::{ConnectFailure, GetError, Leak, Manager, ValidationFailure};
use crate::EntryState;

/// A pool's counts. They are read one by one, not at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stats {
    /// The current maximum.
    pub max_size: usize,
    /// Connections that count against the maximum, including those being opened or closed.
    pub open: usize,
    /// Connects that are running, or backing off after a failure.
    pub opening: usize,
    /// Connections that are borrowed, or being validated for a caller.
    pub active: usize,
    /// Connections that nobody has borrowed.
    pub idle: usize,
    /// Connects, validations and closes that have outlived their timeout and not yet returned. As
    /// many as the maximum are left out of `open`, and any more are counted there.
    pub hung: usize,
    /// Callers that are waiting.
    pub pending: usize,
    /// Calls that have timed out since the pool was built.
    pub timeouts: u64,
    /// Whether the pool is suspended.
    pub suspended: bool,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { max_size, open, opening, active, idle, hung, pending, .. } = self;
        write!(f, "{open} of {max_size} open: {active} active, {idle} idle, {opening} opening; ")?;
        if *hung > 0 {
            write!(f, "{hung} hung; ")?;
        }
        write!(f, "{pending} pending{}", if self.suspended { "; suspended" } else { "" })
    }
}

impl<M: Manager> Shared<M> {
    pub(super) fn stats(&self) -> Stats {
        let (mut in_use, mut idle) = (0, 0);
        self.bag.entries().for_each(|(_, state)| match state {
            EntryState::InUse => in_use += 1,
            EntryState::Free | EntryState::Reserved => idle += 1,
        });
        let accounts = self.ledger.with(|ledger| Stats {
            max_size: ledger.size.max,
            open: ledger.open(),
            opening: ledger.opening,
            active: ledger.borrowed(in_use),
            idle,
            hung: ledger.hung(),
            pending: 0,
            timeouts: 0,
            suspended: ledger.mode == Mode::Suspended,
        });
        Stats {
            pending: self.telemetry.pending.load(Relaxed),
            timeouts: self.telemetry.timeouts.load(Relaxed),
            ..accounts
        }
    }
}

/// Emits a `tracing` event if that feature is on. A subscriber that panics must not cost capacity.
macro_rules! event {
    ($telemetry:ident, $level:ident, $message:literal $(, $field:ident)*) => {{
        #[cfg(feature = "tracing")]
        super::shared::catch_panic(|| tracing::$level!(
            target: "concurrent_bag::pool", pool = $telemetry.name, $(?$field,)* $message
        ));
        $(let _ = &$field;)*
    }};
}

/// How the latest call of each kind failed, unless it succeeded.
struct LastFailures<E> {
    connect: Option<Arc<ConnectFailure<E>>>,
    validation: Option<Arc<ValidationFailure<E>>>,
}

pub(super) struct Telemetry<E> {
    name: String,
    meters: Meters,
    pending: crossbeam_utils::CachePadded<AtomicUsize>,
    timeouts: AtomicU64,
    last_failures: Mutex<LastFailures<E>>,
}

/// Counts a caller as pending until it is dropped.
pub(super) struct Pending<'a>(&'a AtomicUsize);

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl<E: fmt::Debug> Telemetry<E> {
    pub(super) fn new(name: String) -> Self {
        Self {
            meters: Meters::new(&name),
            name,
            pending: Default::default(),
            timeouts: AtomicU64::new(0),
            last_failures: Mutex::new(LastFailures { connect: None, validation: None }),
        }
    }

    #[inline]
    pub(super) fn start_timer(&self) -> Timer {
        Timer::start()
    }

    /// Ends the timing of a wait, and starts that of a loan.
    #[inline]
    pub(super) fn lent(&self, asked: Timer) -> Timer {
        self.meters.lent(asked)
    }

    #[inline]
    pub(super) fn returned(&self, lent: Timer) {
        self.meters.returned(lent);
    }

    pub(super) fn publish(&self, stats: impl FnOnce() -> Stats) {
        self.meters.publish(stats);
    }

    pub(super) fn pending(&self) -> Pending<'_> {
        self.pending.fetch_add(1, Relaxed);
        Pending(&self.pending)
    }

    pub(super) fn timed_out(&self, timeout: Duration, stats: Stats) -> GetError<E> {
        self.timeouts.fetch_add(1, Relaxed);
        self.meters.timed_out();
        let last_failure = self.last_failures().connect.clone();
        let last_validation_failure = self.last_failures().validation.clone();
        event!(self, warn, "timed out waiting for a connection", timeout, stats, last_failure);
        GetError::Timeout { timeout, stats, last_failure, last_validation_failure }
    }

    pub(super) fn opened(&self) {
        self.last_failures().connect = None;
        event!(self, debug, "opened a connection");
    }

    pub(super) fn connect_failed(&self, failure: ConnectFailure<E>) {
        event!(self, warn, "could not connect", failure);
        self.last_failures().connect = Some(Arc::new(failure));
    }

    pub(super) fn validated(&self) {
        self.last_failures().validation = None;
    }

    pub(super) fn validation_failed(&self, failure: ValidationFailure<E>) {
        event!(self, warn, "a validation failed", failure);
        self.last_failures().validation = Some(Arc::new(failure));
    }

    pub(super) fn hung(&self, call: Call) {
        event!(self, warn, "a driver call has outlived its timeout", call);
    }

    /// Whether a reset succeeded. `None` stands for a panic.
    #[inline]
    pub(super) fn was_reset(&self, result: Option<Result<(), E>>) -> bool {
        match result {
            Some(Ok(())) => return true,
            Some(Err(error)) => event!(self, warn, "a reset failed", error),
            None => event!(self, warn, "a reset panicked"),
        }
        false
    }

    pub(super) fn closed(&self, reason: Reason) {
        event!(self, debug, "closed a connection", reason);
    }

    pub(super) fn commanded(&self, change: Command) {
        event!(self, info, "changed the pool", change);
    }

    pub(super) fn leaked(&self, leak: &Leak) {
        #[cfg(feature = "tracing")]
        if tracing::enabled!(target: "concurrent_bag::pool", tracing::Level::WARN) {
            return tracing::warn!(target: "concurrent_bag::pool", pool = self.name, "{leak}");
        }
        let _ = writeln!(std::io::stderr(), "{}: {leak}", self.name);
    }

    fn last_failures(&self) -> MutexGuard<'_, LastFailures<E>> {
        self.last_failures.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
