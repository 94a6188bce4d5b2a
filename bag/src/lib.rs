//! A bag of reusable values, such as connections, that threads and tasks borrow and give back.
//!
//! ```
//! use concurrent_bag::{BorrowError, ConcurrentBag, Lease};
//!
//! let bag = ConcurrentBag::new();
//! bag.add(String::from("connection")).unwrap();
//!
//! let mut lease = bag.borrow()?;
//! lease.push_str(", used once");
//! assert_eq!(bag.try_borrow().unwrap_err(), BorrowError::Empty);
//!
//! Lease::requite(lease); // or just drop it
//! assert_eq!(*bag.borrow()?, "connection, used once");
//! # Ok::<(), BorrowError>(())
//! ```
//!
//! # Trade-offs
//!
//! - A borrow looks in three [tiers](Tier): the entries that this thread used last, a scan of all
//!   entries, and a queue of waiters. The first two take no lock and allocate nothing.
//! - It is not first come, first served: a newcomer may take a free entry ahead of a waiter. But a
//!   waiter loses at most one such race, and is then handed an entry that is never seen free.
//! - Finding the bag empty costs a look at every slot.
//! - Slots are reused and never freed, so memory follows the peak number of entries.
//! - A lease passed to [`std::mem::forget`] keeps its entry in use, and a forgotten [`Borrow`]
//!   keeps the next entry that it is handed. The values are still dropped with the bag.
//!
//! # Cargo features
//!
//! - `asymmetric-fence`: while nobody waits, a requite skips its memory fence, and the first waiter
//!   pays for that with `membarrier(2)`. This lies outside Rust's memory model, so it is opt-in.
//!   Off Linux, or where the system call is refused, the bag uses full fences.
//! - `pool`: a blocking connection pool, in the module of that name. `r2d2`, `metrics` and
//!   `tracing` add to it.
//!
//! # Model checking
//!
//! Built with `--cfg loom` or `--cfg shuttle`, the bag uses that engine's primitives inside a
//! model, so your own models see inside it.

// The modules in reading order. `bag` ties them together.
mod state;

#[allow(unsafe_code)]
mod slot;

mod slots;

mod hints;

mod signal;

mod line;

mod waiters;

mod wait;

mod bag;

mod error;
mod lease;
mod owned;
mod sync;

pub use bag::{ConcurrentBag, Counts};
pub use error::{AddError, BorrowError};
pub use lease::{Lease, Reservation, Tier};
pub use owned::OwnedLease;
pub use state::{EntryId, EntryState};
pub use wait::Borrow;

#[cfg(feature = "pool")]
pub mod pool;

/// A [`Lease`] parted from its bag, for a guard that keeps the bag alive in its own way.
///
/// ```
/// use concurrent_bag::{ConcurrentBag, Lease};
///
/// let bag = ConcurrentBag::new();
/// bag.add('a').unwrap();
/// let detached = Lease::detach(bag.borrow().unwrap());
/// assert!(bag.try_borrow().is_err());
/// assert_eq!(*detached.attach(&bag), 'a');
/// ```
#[must_use = "the entry stays in use until its lease is attached again"]
pub struct Detached(slot::Deed, Tier);

impl<T> Lease<'_, T> {
    /// Keeps the entry in use without borrowing the bag.
    #[inline]
    pub fn detach(lease: Self) -> Detached {
        let (claim, tier) = lease.into_parts();
        Detached(claim.into_deed(), tier)
    }
}

impl<T> ConcurrentBag<T> {
    /// Orders this thread against every requite, unreserve and add, at no cost to them.
    ///
    /// For each of those calls, either this thread afterwards sees the entry given up, or the call's
    /// thread afterwards sees what this one stored before the barrier, even with Relaxed atomics.
    pub fn barrier(&self) {
        // An entry is given up either before a fence, which pairs with one of these,
        sync::fence(sync::Ordering::SeqCst);
        if cfg!(feature = "asymmetric-fence") && sync::asymmetric::available() {
            sync::asymmetric::heavy_fence();
        }
        // or under the queue's lock, which this takes.
        self.waiting();
    }
}

impl Detached {
    /// The id of the entry.
    pub fn id(&self) -> EntryId {
        self.0.id()
    }

    /// The lease again.
    ///
    /// # Panics
    /// If it came from another bag.
    #[inline]
    pub fn attach<T>(self, bag: &ConcurrentBag<T>) -> Lease<'_, T> {
        Lease::new(bag, bag.slots.redeem(self.0), self.1)
    }
}
