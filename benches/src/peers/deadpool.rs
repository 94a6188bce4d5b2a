//! deadpool's unmanaged pool, its fastest: no manager, no recycling and no timeouts.

use std::sync::Arc;

use crate::drive;
use crate::pool::{self, Awaiting, Counting, Entry, Lease, Owning, Pool, Resizing, Trying};
use crate::round::Round;
use crate::workload::Workload;

type Deadpool = deadpool::unmanaged::Pool<Entry>;

/// Plays all but timed borrows and reservations.
pub fn play(workload: &Workload) -> Option<Round> {
    drive::awaiting::<Deadpool>(workload)
        .or_else(|| drive::trying::<Deadpool>(workload))
        .or_else(|| drive::owning::<Deadpool>(workload))
        .or_else(|| drive::resizing::<Deadpool>(workload))
        .or_else(|| drive::counting::<Deadpool>(workload))
}

impl Pool for Deadpool {
    fn filled(entries: usize) -> Self {
        pool::fill(entries)
    }
}

impl Trying for Deadpool {
    #[inline(always)]
    fn try_borrow(&self) -> Option<impl Lease> {
        self.try_get().ok()
    }
}

impl Awaiting for Deadpool {
    async fn borrow_async(&self) -> impl Lease {
        self.get().await.expect("the pool is never closed")
    }
}

impl Owning for Deadpool {
    #[inline(always)]
    fn try_borrow_owned(pool: &Arc<Self>) -> Option<impl Lease + 'static> {
        pool.try_get().ok()
    }
}

impl Resizing for Deadpool {
    fn empty(capacity: usize) -> Self {
        Self::new(capacity)
    }

    #[inline(always)]
    fn add(&self, entry: Entry) {
        self.try_add(entry).expect("the pool has room for every entry");
    }

    #[inline(always)]
    fn try_remove(&self) -> Option<Entry> {
        self.try_remove().ok()
    }
}

impl Counting for Deadpool {
    #[inline(always)]
    fn counts(&self) -> impl Sized {
        self.status()
    }
}
