//! The bag's public calls. How they work is in [`protocol`](crate::protocol).

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use crate::protocol::slot::{Purpose, Slot};
use crate::protocol::wait::Wait;
use crate::protocol::waiters::Waiters;
use crate::sync::Deadline;
use crate::tuning::{Slots, waking};
use crate::{
    AddError, Borrow, BorrowError, ConcurrentBag, EntryId, EntryState, Lease, Reservation, Tier,
};

/// How many entries are in each state. The entries are read one by one, not at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Entries that anyone may take.
    pub free: usize,
    /// Entries that are lent, or on their way to a waiter.
    pub in_use: usize,
    /// Entries set aside for housekeeping, or still being added.
    pub reserved: usize,
    /// Queued borrowers that no entry has been offered to.
    pub waiting: usize,
}

impl<T> ConcurrentBag<T> {
    /// An empty bag.
    pub fn new() -> Self {
        Self { slots: Slots::new(), waiters: Waiters::new(), on_demand: None }
    }

    /// An empty bag that calls `hook`, with the number of waiters, when it needs more entries.
    ///
    /// That is each time a borrower is about to sleep, and when an entry is removed while
    /// borrowers wait. The hook runs on that caller's thread with no lock held, so it may use the
    /// bag. A newcomer can take the entry that was meant for a waiter, so an owner should go on
    /// adding while [`waiting`](Self::waiting) is above zero and it has room.
    ///
    /// ```
    /// use concurrent_bag::ConcurrentBag;
    ///
    /// let (orders, ordered) = std::sync::mpsc::channel();
    /// let bag = &ConcurrentBag::with_demand_hook(move |waiting| orders.send(waiting).unwrap());
    /// std::thread::scope(|scope| {
    ///     scope.spawn(|| assert_eq!(*bag.borrow().unwrap(), "made to order"));
    ///     assert_eq!(ordered.recv(), Ok(1));
    ///     bag.add("made to order").unwrap();
    /// });
    /// ```
    pub fn with_demand_hook(hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { on_demand: Some(Box::new(hook)), ..Self::new() }
    }

    /// Adds an entry, and offers it to the oldest waiter. A closed bag hands the value back.
    ///
    /// # Panics
    /// If the bag would need more than 2^31 slots.
    #[inline]
    pub fn add(&self, value: T) -> Result<EntryId, AddError<T>> {
        if self.is_closed() {
            return Err(AddError(value));
        }
        let claim = self.slots.vacancy().fill(value);
        let id = claim.id();
        self.release(claim);
        Ok(id)
    }

    /// Borrows a free entry, or fails with `Empty` or `Closed`. Takes no lock and never allocates.
    ///
    /// `Empty` means that each entry was taken at some moment of the call.
    #[inline(always)]
    pub fn try_borrow(&self) -> Result<Lease<'_, T>, BorrowError> {
        self.recent_or(|| self.lend_from_further().ok_or(BorrowError::Empty))
    }

    /// Like [`try_borrow`](Self::try_borrow), but ignores this thread's hints and takes the free
    /// entry in the lowest slot. That is slower, and leaves the later entries unused for longest.
    pub fn try_borrow_first(&self) -> Result<Lease<'_, T>, BorrowError> {
        if self.is_closed() {
            return Err(BorrowError::Closed);
        }
        let claim = self.slots.iter().find_map(Slot::claim_any).ok_or(BorrowError::Empty)?;
        Ok(Lease::off_trail(self, (claim, Tier::Scan)))
    }

    /// Borrows an entry, and blocks this thread until there is one. Fails only with `Closed`.
    #[inline(always)]
    pub fn borrow(&self) -> Result<Lease<'_, T>, BorrowError> {
        self.recent_or(|| self.lend_from_further_or_wait(None))
    }

    /// Like [`borrow`](Self::borrow), but fails with `Timeout` after waiting for `timeout`.
    ///
    /// A timeout too long for the clock, such as `Duration::MAX`, never expires.
    ///
    /// ```
    /// use concurrent_bag::{BorrowError, ConcurrentBag};
    /// use std::time::Duration;
    ///
    /// let bag = ConcurrentBag::<u8>::new();
    /// assert_eq!(bag.borrow_timeout(Duration::from_millis(1)).unwrap_err(), BorrowError::Timeout);
    /// ```
    #[inline(always)]
    pub fn borrow_timeout(&self, timeout: Duration) -> Result<Lease<'_, T>, BorrowError> {
        self.recent_or(|| self.lend_from_further_or_wait(Some(timeout)))
    }

    /// Like [`borrow`](Self::borrow), as a cancel-safe future that runs on any executor.
    ///
    /// ```
    /// use concurrent_bag::{BorrowError, ConcurrentBag};
    ///
    /// async fn count_a_use(bag: &ConcurrentBag<u32>) -> Result<(), BorrowError> {
    ///     *bag.borrow_async().await? += 1;
    ///     Ok(())
    /// }
    /// ```
    #[inline]
    pub fn borrow_async(&self) -> Borrow<'_, T> {
        Borrow::new(self)
    }

    /// Sets a free entry aside, so that nobody can borrow it. Takes no lock and never allocates.
    ///
    /// Returns `None` for an entry that is busy, removed or another bag's. It works on a closed
    /// bag too, which is how an owner empties one:
    ///
    /// ```
    /// use concurrent_bag::{ConcurrentBag, Reservation};
    ///
    /// let bag = ConcurrentBag::new();
    /// bag.add('a').unwrap();
    /// bag.close();
    /// let idle = bag.entries().filter_map(|(id, _)| bag.reserve(id));
    /// assert_eq!(idle.map(Reservation::remove).collect::<String>(), "a");
    /// ```
    #[inline]
    pub fn reserve(&self, id: EntryId) -> Option<Reservation<'_, T>> {
        if id.bag != self.slots.bag() {
            return None;
        }
        Some(Reservation::new(self, self.slots.claim(id.place, Purpose::Reserve)?))
    }

    /// Refuses all later borrows and adds, and wakes every waiter.
    ///
    /// Leases stay good, and entries stay in the bag. A borrow or an add that is already under way
    /// may still succeed.
    pub fn close(&self) {
        // By reference, which tells a thread's waker not to yield the core to it.
        waking::despite_panics(self.waiters.close(), |wakeup| wakeup.0.wake_by_ref());
    }

    /// Whether [`close`](Self::close) has been called.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.waiters.is_closed()
    }

    /// Lists the entries in slot order. Each state is read as the iterator reaches it.
    pub fn entries(&self) -> impl Iterator<Item = (EntryId, EntryState)> {
        self.slots.iter().filter_map(Slot::peek)
    }

    /// Counts the entries in each state, and the waiters.
    #[inline]
    pub fn counts(&self) -> Counts {
        let waiting = if self.waiters.signal.seems_raised() { self.waiting() } else { 0 };
        let none = Counts { waiting, ..Counts::default() };
        self.slots.fold(none, |counts, slot| match slot.peek() {
            Some((_, EntryState::Free)) => Counts { free: counts.free + 1, ..counts },
            Some((_, EntryState::InUse)) => Counts { in_use: counts.in_use + 1, ..counts },
            Some((_, EntryState::Reserved)) => Counts { reserved: counts.reserved + 1, ..counts },
            None => counts,
        })
    }

    /// [`Counts::waiting`] alone, without a look at every entry.
    pub fn waiting(&self) -> usize {
        self.waiters.len()
    }

    /// Orders this thread against every requite, unreserve and add, at no cost to them.
    ///
    /// For each of those calls, either this thread afterwards sees the entry given up, or the call's
    /// thread afterwards sees what this one stored before the barrier, even with Relaxed atomics.
    pub fn barrier(&self) {
        // An entry is given up either before a fence, which pairs with this,
        self.waiters.signal.fence_against_requites();
        // or under the queue's lock, which this takes.
        self.waiters.lock_and_unlock();
    }

    /// The fast path of every borrow. It is inlined whole and builds the lease in one place,
    /// because copying a new lease through memory takes longer than the borrow did.
    #[inline(always)]
    fn recent_or<'a>(
        &'a self,
        slow_path: impl FnOnce() -> Result<Lease<'a, T>, BorrowError>,
    ) -> Result<Lease<'a, T>, BorrowError> {
        let (claim, tier) = match self.claim_recent()? {
            Some(claim) => (claim, Tier::Recent),
            None => slow_path()?.into_parts(),
        };
        Ok(Lease::new(self, claim, tier))
    }

    #[cold]
    fn lend_from_further(&self) -> Option<Lease<'_, T>> {
        Some(Lease::off_trail(self, self.look_further()?))
    }

    #[cold]
    fn lend_from_further_or_wait(
        &self,
        timeout: Option<Duration>,
    ) -> Result<Lease<'_, T>, BorrowError> {
        if let Some(lease) = self.lend_from_further() {
            return Ok(lease);
        }
        let found = Wait::new(self).block(timeout.map_or(Deadline::NEVER, Deadline::after))?;
        Ok(Lease::off_trail(self, found))
    }
}

impl<T> Default for ConcurrentBag<T> {
    fn default() -> Self {
        Self::new()
    }
}

// A panic in a holder or in the hook leaves the bag itself in order.
impl<T: UnwindSafe> UnwindSafe for ConcurrentBag<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for ConcurrentBag<T> {}

impl<T> fmt::Debug for ConcurrentBag<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConcurrentBag")
            .field("counts", &self.counts())
            .field("closed", &self.is_closed())
            .finish()
    }
}
