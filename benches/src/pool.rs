//! What a pool can do, one trait for each ability. A peer plays the workloads that it has traits for.

use std::ops::DerefMut;
use std::sync::Arc;
use std::time::Duration;

/// What every pool lends: a count of its own uses.
pub type Entry = u64;

/// A borrowed entry, which goes back when it is dropped.
pub trait Lease: DerefMut<Target = Entry> + Send {}

impl<L: DerefMut<Target = Entry> + Send> Lease for L {}

/// Anything that lends entries.
pub trait Pool: Send + Sync + Sized + 'static {
    /// A pool of this many free entries.
    fn filled(entries: usize) -> Self;
}

/// Lends without waiting.
pub trait Trying: Pool {
    /// A free entry, if there is one.
    fn try_borrow(&self) -> Option<impl Lease>;
}

/// Makes a thread wait.
pub trait Blocking: Pool {
    /// Waits for ever.
    fn borrow(&self) -> impl Lease;
    /// Waits for at most `timeout`.
    fn borrow_timeout(&self, timeout: Duration) -> Option<impl Lease>;
}

/// Makes a task wait.
pub trait Awaiting: Pool {
    /// Waits for ever.
    fn borrow_async(&self) -> impl Future<Output = impl Lease> + Send;
}

/// Lends for `'static`.
pub trait Owning: Pool {
    /// A free entry, in a lease that does not borrow the pool.
    fn try_borrow_owned(pool: &Arc<Self>) -> Option<impl Lease + 'static>;
}

/// Gains and loses entries.
pub trait Resizing: Trying {
    /// A pool with no entries and room for `capacity`.
    fn empty(capacity: usize) -> Self;
    /// Adds a free entry.
    fn add(&self, entry: Entry);
    /// Takes a free entry out for good.
    fn try_remove(&self) -> Option<Entry>;
}

/// Says how many entries are free and how many are in use.
pub trait Counting: Pool {
    /// Whatever the pool's own call returns.
    fn counts(&self) -> impl Sized;
}

/// [`Pool::filled`] for a pool that can add.
pub fn fill<P: Resizing>(entries: usize) -> P {
    let pool = P::empty(entries);
    (0..entries).for_each(|_| pool.add(0));
    pool
}
