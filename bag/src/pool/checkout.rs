//! Finds a caller a connection that is fit to lend, and leaves driver calls to other threads.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use super::Manager;
use super::entry::{EntryCell, Held, Record};
use super::error::GetError;
use super::ledger::{Mode, Reason, Review, Version};
use super::shared::{CloseOn, Shared};
use super::time_limit::TimeLimit;
use crate::sync::pool::only_result;
use crate::{BorrowError, Lease};

pub(super) type Borrowed<M> = Result<Held<M>, BorrowError>;

/// A lease that can be hashed. The pool has no use for its tier.
pub(super) struct Found<'a, M: Manager>(pub(super) Lease<'a, EntryCell<M>>);

impl<M: Manager> Hash for Found<'_, M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let id = Lease::id(&self.0);
        (id.slot(), id.generation()).hash(state);
    }
}

/// What has become of a connection that a caller drew from the bag.
pub(super) enum Inspected<M: Manager> {
    Ready(Held<M>),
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
        record.reviewed_under == self.version() && {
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
        held.put_back(CloseOn::Background);
        let first = only_result((), |()| self.bag.try_borrow_first().map(Found));
        first.iter().for_each(|first| self.working_set.extend_to(Lease::id(&first.0)));
        match first.map(|first| Held::borrowed(first.0)) {
            Ok(held) if self.is_ready(&held.entry().record) => Ok(held),
            first => self.keep_trying(first, timeout),
        }
    }

    #[cold]
    fn keep_trying(self: &Arc<Self>, first: Borrowed<M>, timeout: Duration) -> Borrowed<M> {
        let (_pending, limit) = (self.telemetry.pending(), &TimeLimit::new(timeout));
        let mut candidate = match first {
            Err(BorrowError::Empty) => self.wait_for_entry(timeout, limit)?,
            first => first?,
        };
        loop {
            candidate = match self.inspect(candidate, limit)? {
                Inspected::Ready(held) => return Ok(held),
                Inspected::Unproven(held) => return self.race_validations(held, limit),
                Inspected::Gone => self.wait_for_another(limit)?,
            };
        }
    }

    pub(super) fn wait_for_another(&self, limit: &TimeLimit) -> Borrowed<M> {
        match limit.left_for_idle() {
            Duration::ZERO if !self.bag.is_closed() => Err(BorrowError::Timeout),
            _ if limit.is_a_try() => self.wait_for_entry(Duration::ZERO, limit),
            left => self.wait_for_entry(left, limit),
        }
    }

    fn wait_for_entry(&self, timeout: Duration, limit: &TimeLimit) -> Borrowed<M> {
        let borrowed = only_result((), |()| {
            let idle = if limit.is_a_try() { self.wait_for_idle(limit) } else { None };
            idle.map_or_else(|| self.bag.borrow_timeout(timeout), Ok).map(Found)
        });
        if !matches!(borrowed, Err(BorrowError::Closed)) {
            self.sweep_after_waiting();
        }
        Ok(Held::borrowed(borrowed?.0))
    }

    /// A try must not fail only because the pool itself has an idle connection in hand. It stays out
    /// of the queue, which it could not leave promptly if somebody else got that connection.
    fn wait_for_idle(&self, limit: &TimeLimit) -> Option<Lease<'_, EntryCell<M>>> {
        let mut step = Duration::from_millis(1);
        while self.has_unborrowed() {
            if let Ok(lease) = self.bag.try_borrow() {
                return Some(lease);
            }
            let left = limit.left_for_idle();
            if left.is_zero() || !self.sleep_while_open(step.min(left)) {
                break;
            }
            step *= 4;
        }
        None
    }

    /// A waiter that leaves the queue frees any entry that was on its way to it, and that entry may
    /// have missed any command.
    pub(super) fn sweep_after_waiting(&self) {
        self.sweep_if_outdated(Version::FIRST);
    }

    fn has_unborrowed(&self) -> bool {
        only_result((), |()| {
            let listed_in_use = self.listed_in_use();
            self.ledger.with(|ledger| ledger.live > ledger.borrowed(listed_in_use))
        })
    }

    pub(super) fn inspect(
        &self,
        mut held: Held<M>,
        limit: &TimeLimit,
    ) -> Result<Inspected<M>, BorrowError> {
        let record = &mut held.entry_mut().record;
        match self.review(record, self.version()) {
            Review::Lend(_) => {}
            Review::Close(reason) => {
                held.take_to_close(reason).run(CloseOn::Background);
                return Ok(Inspected::Gone);
            }
            Review::Withhold => {
                held.put_back(CloseOn::Background);
                let resumed = || self.ledger.with(|ledger| ledger.mode != Mode::Suspended);
                let resumed = self.sleepers.wait(limit.left(), resumed);
                return resumed.then_some(Inspected::Gone).ok_or(BorrowError::Timeout);
            }
        }
        let now = self.clock.now();
        if now >= record.expires {
            held.retire(Reason::Expired).run(CloseOn::Background);
            return Ok(Inspected::Gone);
        }
        Ok(if self.is_proven(record, now) {
            Inspected::Ready(held)
        } else {
            Inspected::Unproven(held)
        })
    }
}
