//! Keeps a driver call that hangs from holding on to the pool's capacity and threads.
//!
//! The pool cannot interrupt a driver. But it notes when each connect, validation and close is due
//! to end, and once that time has passed it declares the call *hung* and goes on without it.
//! No thread does only that. It is done by the housekeeper, by a caller whose validation is slow,
//! and by any caller that times out.

use std::sync::Arc;
use std::time::Duration;

use super::calls::{Call, CallId};
use super::crew::Crew;
use super::shared::Shared;
use super::time::Nanos;
use super::{Manager, ValidationFailure};

/// A call that is under way. It has no id if its timeout is endless.
#[must_use]
pub(super) struct Watched(Option<(CallId, Nanos)>);

/// When a call returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    InTime,
    /// After its timeout, but before anybody had noticed.
    Late,
    /// After it was declared hung. A validation's connection has then been written off.
    Hung,
}

impl<M: Manager> Shared<M> {
    pub(super) fn begin(&self, call: Call) -> Watched {
        let timeout = Nanos::from(self.settings.timeout_of(call));
        Watched((timeout != Nanos::NEVER).then(|| {
            let due = self.clock.read() + timeout;
            (self.ledger.with(|ledger| ledger.calls.begin(call, due)), due)
        }))
    }

    pub(super) fn end(&self, watched: Watched) -> Ending {
        let Some((id, due)) = watched.0 else { return Ending::InTime };
        let is_late = self.clock.read() >= due;
        match self.ledger.with(|ledger| ledger.end_call(id)) {
            Some(hung) => {
                self.crew_for(hung).into_iter().for_each(|crew| crew.take_back_one());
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
            // Under the lock, or the doubt could fall on the connection that fills the new room.
            if hung.iter().any(|call| call.is_validation()) {
                self.cast_doubt();
            }
            (hung, ledger.calls.next_due())
        });
        for &call in &hung {
            self.telemetry.hung(call);
            if call.is_validation() {
                self.telemetry.validation_failed(ValidationFailure::TimedOut);
            }
            self.crew_for(call).into_iter().for_each(Crew::replace_one);
        }
        if !hung.is_empty() {
            self.replenish(|_| {});
        }
        next_due.map(|due| due.since(now))
    }

    fn crew_for(&self, call: Call) -> Option<&Arc<Crew>> {
        match call {
            Call::Connect => None,
            Call::Validate | Call::KeepAlive | Call::Reject => Some(&self.validators),
            Call::Close => Some(&self.closers),
        }
    }
}
