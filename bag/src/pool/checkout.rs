//! Finds a caller a connection that is fit to lend, and leaves driver calls to other threads.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use super::Manager;
use super::entry::{Berth, Held, Record};
use super::error::GetError;
use super::ledger::{Mode, Reason, Review, Version};
use super::patience::Patience;
use super::shared::{Closer, Shared};
use crate::sync::pool::only_result;
use crate::{BorrowError, Lease};

pub(super) type Borrowed<M> = Result<Held<M>, BorrowError>;

/// A lease that can be hashed. The pool has no use for its tier.
pub(super) struct Found<'a, M: Manager>(pub(super) Lease<'a, Berth<M>>);

impl<M: Manager> Hash for Found<'_, M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let id = Lease::id(&self.0);
        (id.slot(), id.generation()).hash(state);
    }
}

/// What has become of a connection that a caller drew from the bag.
pub(super) enum Vetted<M: Manager> {
    Fit(Held<M>),
    /// It may be lent if it passes a validation.
    Unproven(Held<M>),
    /// The caller should try another.
    Gone,
}

impl<M: Manager> Shared<M> {
    #[inline(always)]
    pub(super) fn check_out(self: &Arc<Self>, timeout: Duration) -> Borrowed<M> {
        match only_result((), |()| self.bag.try_borrow().map(Found)) {
            Ok(Found(lease)) if self.working_set.contains(Lease::id(&lease)) => {
                match Held::borrowed(lease) {
                    held if self.is_ready(&held.entry().record) => Ok(held),
                    held => self.keep_trying(Ok(held), timeout),
                }
            }
            Ok(Found(lease)) => self.trade_for_first(Held::borrowed(lease), timeout),
            Err(error) => self.keep_trying(Err(error), timeout),
        }
    }

    #[inline(always)]
    fn is_ready(&self, record: &Record) -> bool {
        record.fit_at == self.version() && {
            let now = self.clock.now();
            now < record.expires && self.is_proven(record, now)
        }
    }

    #[cold]
    pub(super) fn explain(
        self: &Arc<Self>,
        error: BorrowError,
        timeout: Duration,
    ) -> GetError<M::Error> {
        match error {
            BorrowError::Closed => GetError::Closed,
            BorrowError::Empty | BorrowError::Timeout => {
                only_result((), |()| _ = self.give_up_on_overdue());
                self.telemetry.timed_out(timeout, self.stats())
            }
        }
    }

    /// Gives back a connection from outside the [working set](super::working_set), unused.
    #[cold]
    fn trade_for_first(self: &Arc<Self>, mut held: Held<M>, timeout: Duration) -> Borrowed<M> {
        held.put_back(Closer::Background);
        let first = only_result((), |()| self.bag.try_borrow_first().map(Found));
        first.iter().for_each(|first| self.working_set.extend_to(Lease::id(&first.0)));
        match first.map(|first| Held::borrowed(first.0)) {
            Ok(held) if self.is_ready(&held.entry().record) => Ok(held),
            first => self.keep_trying(first, timeout),
        }
    }

    #[cold]
    fn keep_trying(self: &Arc<Self>, first: Borrowed<M>, timeout: Duration) -> Borrowed<M> {
        let (_pending, patience) = (self.telemetry.pending(), &Patience::new(timeout));
        let mut candidate = match first {
            Err(BorrowError::Empty) => self.wait_for_entry(timeout, patience)?,
            first => first?,
        };
        loop {
            candidate = match self.vet(candidate, patience)? {
                Vetted::Fit(held) => return Ok(held),
                Vetted::Unproven(held) => return self.race_validations(held, patience),
                Vetted::Gone => self.wait_for_another(patience)?,
            };
        }
    }

    pub(super) fn wait_for_another(&self, patience: &Patience) -> Borrowed<M> {
        match patience.left_for_idle() {
            Duration::ZERO if !self.bag.is_closed() => Err(BorrowError::Timeout),
            _ if patience.is_a_try() => self.wait_for_entry(Duration::ZERO, patience),
            left => self.wait_for_entry(left, patience),
        }
    }

    fn wait_for_entry(&self, timeout: Duration, patience: &Patience) -> Borrowed<M> {
        let borrowed = only_result((), |()| {
            let idle = if patience.is_a_try() { self.wait_for_idle(patience) } else { None };
            idle.map_or_else(|| self.bag.borrow_timeout(timeout), Ok).map(Found)
        });
        if !matches!(borrowed, Err(BorrowError::Closed)) {
            self.settle_after_waiting();
        }
        Ok(Held::borrowed(borrowed?.0))
    }

    /// A try must not fail only because the pool itself has an idle connection in hand. It stays out
    /// of the queue, which it could not leave promptly if somebody else got that connection.
    fn wait_for_idle(&self, patience: &Patience) -> Option<Lease<'_, Berth<M>>> {
        let mut step = Duration::from_millis(1);
        while self.has_unborrowed() {
            if let Ok(lease) = self.bag.try_borrow() {
                return Some(lease);
            }
            let left = patience.left_for_idle();
            if left.is_zero() || !self.nap(step.min(left)) {
                break;
            }
            step *= 4;
        }
        None
    }

    /// A waiter that leaves the queue frees any entry that was on its way to it, and that entry may
    /// have missed any decree.
    pub(super) fn settle_after_waiting(&self) {
        self.settle(Version::FIRST);
    }

    fn has_unborrowed(&self) -> bool {
        only_result((), |()| {
            let listed_in_use = self.listed_in_use();
            self.ledger.with(|ledger| ledger.live > ledger.borrowed(listed_in_use))
        })
    }

    pub(super) fn vet(
        &self,
        mut held: Held<M>,
        patience: &Patience,
    ) -> Result<Vetted<M>, BorrowError> {
        let record = &mut held.entry_mut().record;
        match self.review(record, self.version()) {
            Review::Lend(_) => {}
            Review::Close(reason) => {
                held.written_off(reason).run(Closer::Background);
                return Ok(Vetted::Gone);
            }
            Review::Withhold => {
                held.put_back(Closer::Background);
                let resumed = || self.ledger.with(|ledger| ledger.mode != Mode::Suspended);
                let resumed = self.sleepers.wait(patience.left(), resumed);
                return resumed.then_some(Vetted::Gone).ok_or(BorrowError::Timeout);
            }
        }
        let now = self.clock.now();
        if now >= record.expires {
            held.retire(Reason::Expired).run(Closer::Background);
            return Ok(Vetted::Gone);
        }
        Ok(if self.is_proven(record, now) { Vetted::Fit(held) } else { Vetted::Unproven(held) })
    }
}
