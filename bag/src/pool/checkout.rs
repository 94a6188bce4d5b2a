//! Finds a caller a connection that is fit to lend, and leaves driver calls to other threads.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use super::Manager;
use super::entry::{Berth, Held, Record};
use super::error::GetError;
use super::ledger::{Mode, Reason, Review, Version};
use super::shared::{Closer, Shared};
use super::time::Nanos;
use super::validation::Outcome;
use crate::sync::pool::{Instant, only_result};
use crate::{BorrowError, Lease};

type Borrowed<M> = Result<Held<M>, BorrowError>;

/// A lease that can be hashed. The pool has no use for its tier.
struct Found<'a, M: Manager>(Lease<'a, Berth<M>>);

impl<M: Manager> Hash for Found<'_, M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let id = Lease::id(&self.0);
        (id.slot(), id.generation()).hash(state);
    }
}

/// The one timeout that all of a call's waits and retries share.
struct Patience {
    timeout: Duration,
    /// `None` if the timeout is endless.
    since: Option<Instant>,
}

impl Patience {
    fn new(timeout: Duration) -> Self {
        Self { timeout, since: (timeout != Duration::MAX).then(Instant::now) }
    }

    fn left(&self) -> Duration {
        self.since.map_or(self.timeout, |since| self.timeout.saturating_sub(since.elapsed()))
    }
}

impl<M: Manager> Shared<M> {
    #[inline(always)]
    pub(super) fn check_out(&self, timeout: Duration) -> Borrowed<M> {
        let found = only_result((), |()| self.bag.try_borrow().map(Found));
        match found.map(|found| Held::borrowed(found.0)) {
            Ok(held) if self.is_ready(&held.entry().record) => Ok(held),
            first => self.keep_trying(first, timeout),
        }
    }

    #[inline(always)]
    fn is_ready(&self, record: &Record) -> bool {
        record.fit_at == self.version() && {
            let now = self.clock.now();
            now < record.expires && !self.needs_validation(record, now)
        }
    }

    #[inline(always)]
    fn needs_validation(&self, record: &Record, now: Nanos) -> bool {
        now >= record.alive + self.settings.validation_bypass
    }

    #[cold]
    pub(super) fn explain(&self, error: BorrowError, timeout: Duration) -> GetError<M::Error> {
        match error {
            BorrowError::Closed => GetError::Closed,
            BorrowError::Empty | BorrowError::Timeout => {
                self.telemetry.timed_out(timeout, self.stats())
            }
        }
    }

    #[cold]
    fn keep_trying(&self, first: Borrowed<M>, timeout: Duration) -> Borrowed<M> {
        let (_pending, patience) = (self.telemetry.pending(), &Patience::new(timeout));
        let mut candidate = match first {
            Err(BorrowError::Empty) => self.wait_for_entry(timeout)?,
            first => first?,
        };
        loop {
            if let Some(held) = self.vet(candidate, patience)? {
                return Ok(held);
            }
            candidate = match patience.left() {
                Duration::ZERO if !self.bag.is_closed() => return Err(BorrowError::Timeout),
                left => self.wait_for_entry(left)?,
            };
        }
    }

    fn wait_for_entry(&self, timeout: Duration) -> Borrowed<M> {
        let borrowed = only_result((), |()| self.bag.borrow_timeout(timeout).map(Found));
        // A waiter that leaves the queue frees any entry that was on its way to it, and that entry
        // may have missed any decree.
        if !matches!(borrowed, Err(BorrowError::Closed)) {
            self.settle(Version::FIRST, Closer::Background);
        }
        Ok(Held::borrowed(borrowed?.0))
    }

    /// Gives the connection back if it may be lent, and `None` if the caller should try another.
    fn vet(&self, mut held: Held<M>, patience: &Patience) -> Result<Option<Held<M>>, BorrowError> {
        let record = &mut held.entry_mut().record;
        match self.review(record, self.version()) {
            Review::Lend(_) => {}
            Review::Close(reason) => {
                held.written_off(reason).run(Closer::Background);
                return Ok(None);
            }
            Review::Withhold => {
                held.put_back(Closer::Background);
                let resumed = || self.ledger.with(|ledger| ledger.mode != Mode::Suspended);
                let resumed = self.sleepers.wait(patience.left(), resumed);
                return resumed.then_some(None).ok_or(BorrowError::Timeout);
            }
        }
        let now = self.clock.now();
        if now >= record.expires {
            held.retire(Reason::Expired).run(Closer::Background);
            return Ok(None);
        }
        if !self.needs_validation(record, now) {
            return Ok(Some(held));
        }
        match self.validate_for_caller(held, patience.left()) {
            Outcome::Passed(held) => Ok(Some(held)),
            Outcome::Failed => Ok(None),
            Outcome::OutOfTime => Err(BorrowError::Timeout),
        }
    }
}
