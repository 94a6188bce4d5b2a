//! How the bag works. Read this file, then `slot`, `signal`, `waiters` and `wait`.
//!
//! Each entry lives in a [`slot`], and whoever wins a compare-and-swap there has a [`Claim`] on it.
//! A borrower tries the slots that it used last, then every slot, and then joins the [`waiters`].
//! To *requite* an entry is to give it back. A requite learns from the [`signal`] whether anybody
//! waits, and if so serves the oldest waiter.
//!
//! All else is [`tuning`](crate::tuning), which you need not read. Take [`Slots`] for a growing
//! array of slots, `Line` for a sorted map, and `waking::wake` for `Waker::wake`.

#[allow(unsafe_code)]
pub(crate) mod slot;

#[cfg_attr(feature = "asymmetric-fence", allow(dead_code))]
pub(crate) mod signal;

pub(crate) mod waiters;

pub(crate) mod wait;

use self::slot::{Claim, Generation, Purpose, Slot};
use self::waiters::{Service, Waiters};
use crate::tuning::{Slots, waking};
use crate::{BorrowError, Tier};

/// A set of values, each lent to one holder at a time. See the [crate docs](crate).
///
/// Values that are still in the bag are dropped with it.
pub struct ConcurrentBag<T> {
    pub(crate) slots: Slots<T>,
    pub(crate) waiters: Waiters,
    pub(crate) on_demand: Option<Box<dyn Fn(usize) + Send + Sync>>,
}

/// An entry that a borrower has got, and where it found it.
pub(crate) type Found<'a, T> = (Claim<'a, T>, Tier);

impl<T> ConcurrentBag<T> {
    /// The first step of every borrow: tries where this thread last found an entry.
    #[inline(always)]
    pub(crate) fn claim_recent(&self) -> Result<Option<Claim<'_, T>>, BorrowError> {
        if self.waiters.is_closed() {
            return Err(BorrowError::Closed);
        }
        Ok(self.slots.claim_recent())
    }

    /// The second step: tries every slot. The third is a [`Wait`](wait::Wait).
    #[inline]
    pub(crate) fn look_further(&self) -> Option<Found<'_, T>> {
        match self.slots.claim_less_recent() {
            Some(claim) => Some((claim, Tier::Recent)),
            None => Some((self.slots.scan()?, Tier::Scan)),
        }
    }

    /// Gives up an entry: the last step of requite, unreserve and add, and of a cancelled wait.
    #[inline(always)]
    pub(crate) fn release(&self, claim: Claim<'_, T>) {
        if self.waiters.signal.seems_raised() {
            return self.serve(claim);
        }
        let (slot, generation) = (claim.slot(), claim.id().place.generation);
        claim.free();
        if self.waiters.signal.raised_after_freeing() {
            self.serve_latecomer(slot, generation);
        }
    }

    #[cold]
    fn serve(&self, claim: Claim<'_, T>) {
        if let Some(wakeup) = self.waiters.serve(claim, Service::Invitation) {
            waking::wake(wakeup);
        }
    }

    /// A waiter arrived as the entry was being freed, and may have missed it. If the entry is
    /// already gone, its new holder will serve the queue.
    #[cold]
    fn serve_latecomer(&self, slot: &Slot<T>, generation: Generation) {
        if let Some(claim) = slot.claim(generation, Purpose::Borrow) {
            self.serve(claim);
        }
    }

    /// Takes an entry out of the bag for good.
    pub(crate) fn remove(&self, claim: Claim<'_, T>) -> T {
        let value = self.slots.vacate(claim);
        self.report_demand();
        value
    }

    /// Tells the bag's owner, who may add entries, that borrowers wait.
    fn report_demand(&self) {
        if let Some(hook) = &self.on_demand
            && let waiting @ 1.. = self.waiters.len()
        {
            hook(waiting);
        }
    }
}
