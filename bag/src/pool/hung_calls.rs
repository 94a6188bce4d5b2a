//! Keeps a driver call that hangs from holding on to the pool's capacity and threads.
//!
//! The pool cannot interrupt a driver. But it notes when each connect, validation and close is due
//! to end, and once that time has passed it declares the call *hung* and goes on without it.
//! No thread does only that. It is done by the housekeeper, by a caller whose validation is slow,
//! and by any caller that times out.

use std::sync::Arc;
use std::time::Duration;

use super::calls::{Call, CallId};
use super::shared::Shared;
use super::time::Nanos;
use super::workers::Workers;
use super::{Manager, ValidationFailure};

/// A call that is under way. It has no id if its timeout is endless.
#[must_use]
pub(super) struct TimedCall(Option<(CallId, Nanos)>);

/// When a call returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    InTime,
    /// After its timeout, but before anybody had noticed.
    Late,
    /// After it was declared hung. A validation's connection then counts as closing.
    Hung,
}

impl<M: Manager> Shared<M> {
    pub(super) fn begin(&self, call: Call) -> TimedCall {
        let timeout = Nanos::from(self.settings.timeout_of(call));
        TimedCall((timeout != Nanos::NEVER).then(|| {
            let due = self.clock.read() + timeout;
            (self.ledger.with(|ledger| ledger.calls.begin(call, due)), due)
        }))
    }

    pub(super) fn end(&self, timed: TimedCall) -> Ending {
        let Some((id, due)) = timed.0 else { return Ending::InTime };
        let is_late = self.clock.read() >= due;
        match self.ledger.with(|ledger| ledger.end_call(id)) {
            Some(hung) => {
                self.workers_for(hung).into_iter().for_each(|workers| workers.take_back_one());
                Ending::Hung
            }
            None if is_late => Ending::Late,
            None => Ending::InTime,
        }
    }

    /// Gives up on every call that is overdue, and says how soon the next one will be.
    pub(super) fn give_up_on_overdue(self: &Arc<Self>) -> Option<Duration> {
        if !self.settings.limits_a_call() {
            return None;
        }
        let now = self.clock.read();
        let (hung, next_due) = self.ledger.with(|ledger| {
            let hung = ledger.declare_hung(now);
            // Under the lock, or the distrust could fall on the connection that fills the new room.
            if hung.iter().any(|call| call.is_validation()) {
                self.distrust_all();
            }
            (hung, ledger.calls.next_due())
        });
        for &call in &hung {
            self.telemetry.hung(call);
            if call.is_validation() {
                self.telemetry.validation_failed(ValidationFailure::TimedOut);
            }
            self.workers_for(call).into_iter().for_each(Workers::replace_one);
        }
        if !hung.is_empty() {
            self.replenish(|_| {});
        }
        next_due.map(|due| due.since(now))
    }

    fn workers_for(&self, call: Call) -> Option<&Arc<Workers>> {
        match call {
            Call::Connect => None,
            Call::Validate | Call::KeepAlive | Call::Reject => Some(&self.validators),
            Call::Close => Some(&self.closers),
        }
    }
}
