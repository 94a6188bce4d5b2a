//! When a connection is trusted, and what follows from a validation.
//!
//! Only the server's answer proves that a connection works: a connect, a validation, or a reset if
//! the manager says so. A return does not. A proof lasts for the bypass window, or until any of the
//! pool's connections is found dead, since connections seldom die alone.

use super::back_off::Pause;
use super::calls::Call;
use super::entry::{Closing, Entry, Held, Record};
use super::hung_calls::Ending;
use super::ledger::Reason;
use super::shared::{Shared, catch_panic};
use super::time::Nanos;
use super::{Manager, ValidationFailure};
use crate::sync::Ordering::Relaxed;
use crate::sync::pool::only_result;

/// How many of the pool's connections have been found dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct DeathCount(u64);

/// The latest sign that a connection works.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct ProofOfLife {
    /// When the driver call ended.
    pub(super) at: Nanos,
    /// The count before it began.
    pub(super) deaths: DeathCount,
}

impl<M: Manager> Shared<M> {
    #[inline(always)]
    pub(super) fn deaths(&self) -> DeathCount {
        // Relaxed: it publishes nothing, and a stale count only delays a validation.
        DeathCount(self.deaths.load(Relaxed))
    }

    /// Ends every proof so far, unless callers never validate.
    pub(super) fn distrust_all(&self) {
        if self.settings.validation_bypass != Nanos::NEVER {
            self.deaths.fetch_add(1, Relaxed);
        }
    }

    #[inline(always)]
    pub(super) fn is_proven(&self, record: &Record, now: Nanos) -> bool {
        let ProofOfLife { at, deaths } = record.proof;
        // Another thread's clock may be a little ahead of this one's.
        now.after(at) < self.settings.validation_bypass && deaths == self.deaths()
    }
}

/// Gives the connection back if it passes in time, and otherwise retires it.
pub(super) fn validate<M: Manager>(held: Held<M>, call: Call) -> Result<Held<M>, Closing<M>> {
    only_result(held, |held| judge(held, call))
}

fn judge<M: Manager>(mut held: Held<M>, call: Call) -> Result<Held<M>, Closing<M>> {
    let Entry { connection, record, manager, shared, .. } = held.entry_mut();
    if shared.bag.is_closed() {
        return Err(held.retire(Reason::PoolClosed));
    }
    let (deaths, timed) = (shared.deaths(), shared.begin(call));
    let result = catch_panic(|| manager.validate(connection));
    let failure = match (shared.end(timed), result) {
        (Ending::Hung, _) => return Err(held.take_to_close(Reason::FailedValidation)),
        (Ending::InTime, Some(Ok(()))) => {
            record.proof = ProofOfLife { at: shared.clock.now(), deaths };
            shared.telemetry.validated();
            shared.ledger.with(|ledger| ledger.pause = Pause::default());
            return Ok(held);
        }
        (Ending::Late, Some(Ok(()))) => ValidationFailure::TimedOut,
        (_, Some(Err(error))) => ValidationFailure::Driver(error),
        (_, None) => ValidationFailure::Panicked,
    };
    shared.telemetry.validation_failed(failure);
    shared.distrust_all();
    let (now, timeout) = (shared.clock.now(), shared.settings.connection_timeout);
    shared.ledger.with(|ledger| ledger.pause.after_failure(record.opened, now, timeout));
    Err(held.retire(Reason::FailedValidation))
}
