//! opool, which never waits. It is only asked for entries that it has, so it allocates none.

use std::sync::Arc;

use crate::drive;
use crate::pool::{Entry, Lease, Owning, Pool, Trying};
use crate::round::Round;
use crate::workload::Workload;

type Opool = opool::Pool<Zeroes, Entry>;

/// Plays the workloads that need no waiting.
pub fn play(workload: &Workload) -> Option<Round> {
    drive::trying::<Opool>(workload).or_else(|| drive::owning::<Opool>(workload))
}

struct Zeroes;

impl opool::PoolAllocator<Entry> for Zeroes {
    fn allocate(&self) -> Entry {
        0
    }
}

impl Pool for Opool {
    fn filled(entries: usize) -> Self {
        Self::new_prefilled(entries, Zeroes)
    }
}

impl Trying for Opool {
    #[inline(always)]
    fn try_borrow(&self) -> Option<impl Lease> {
        self.try_get()
    }
}

impl Owning for Opool {
    #[inline(always)]
    fn try_borrow_owned(pool: &Arc<Self>) -> Option<impl Lease + 'static> {
        Arc::clone(pool).try_get_rc()
    }
}
