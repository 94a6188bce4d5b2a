//! The guard that a caller holds, and the way back into the pool.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::panic::Location;

use super::Manager;
use super::entry::{Entry, Held};
use super::leaks::LoanId;
use super::ledger::Reason;
use super::shared::{CloseOn, catch_panic};
use super::telemetry::Timer;
use super::validation::ProofOfLife;
use crate::sync::pool::panicking;

/// A borrowed connection. It may move to another thread, and may outlive its pool's handles.
///
/// Dropping it resets the connection and returns it. If the reset fails, or the thread is
/// panicking, the connection is closed instead. Either happens on the thread that drops it.
#[must_use = "dropping the guard returns the connection at once"]
pub struct Pooled<M: Manager> {
    held: Held<M>,
    loan: Option<LoanId>,
    in_use: Timer,
    discarded: bool,
}

impl<M: Manager> Pooled<M> {
    #[inline(always)]
    pub(super) fn new(held: Held<M>, location: &'static Location<'static>, asked: Timer) -> Self {
        let shared = held.shared();
        let loan = shared.leaks.as_ref().map(|leaks| leaks.lend(location, shared.clock.now()));
        Self { in_use: shared.telemetry.lent(asked), held, loan, discarded: false }
    }

    /// Closes the connection, without a reset, so that it is never lent again.
    pub fn discard(mut connection: Self) {
        connection.discarded = true;
    }

    /// Takes the connection out of the pool for good, open and without a reset. It no longer counts
    /// against the maximum, so the pool may open another.
    pub fn detach(mut connection: Self) -> M::Connection {
        connection.end_loan();
        connection.held.retire(Reason::Detached).leave_open()
    }

    /// Hashes all that the guard holds but its connection, for a model checker.
    #[doc(hidden)]
    pub fn hash_state(connection: &Self, state: &mut impl Hasher) {
        (connection.held.entry(), connection.loan).hash(state);
    }

    #[inline(always)]
    fn end_loan(&self) {
        let shared = self.held.shared();
        shared.telemetry.returned(self.in_use);
        if let (Some(loan), Some(leaks)) = (self.loan, &shared.leaks) {
            leaks.end(loan);
        }
    }

    /// Readies the connection for its next holder, or says why it cannot have one.
    #[inline(always)]
    fn recycle(&mut self) -> Result<(), Reason> {
        if self.discarded {
            return Err(Reason::Discarded);
        }
        if panicking() {
            return Err(Reason::HolderPanicked);
        }
        let Entry { connection, record, manager, shared, .. } = self.held.entry_mut();
        let deaths = manager.reset_validates().then(|| shared.deaths());
        let result = catch_panic(|| manager.reset(connection));
        if !shared.telemetry.was_reset(result) {
            shared.distrust_all();
            return Err(Reason::FailedReset);
        }
        let now = shared.clock.now();
        record.used = now;
        if let Some(deaths) = deaths {
            record.proof = ProofOfLife { at: now, deaths };
        }
        if now < record.expires { Ok(()) } else { Err(Reason::Expired) }
    }
}

impl<M: Manager> Drop for Pooled<M> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.held.is_spent() {
            return;
        }
        self.end_loan();
        match self.recycle() {
            Ok(()) => self.held.put_back(CloseOn::ThisThread),
            Err(reason) => self.held.retire(reason).run(CloseOn::ThisThread),
        }
    }
}

impl<M: Manager> Deref for Pooled<M> {
    type Target = M::Connection;

    #[inline(always)]
    fn deref(&self) -> &M::Connection {
        &self.held.entry().connection
    }
}

impl<M: Manager> DerefMut for Pooled<M> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut M::Connection {
        &mut self.held.entry_mut().connection
    }
}

impl<M: Manager<Connection: fmt::Debug>> fmt::Debug for Pooled<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pooled").field(&**self).finish()
    }
}
