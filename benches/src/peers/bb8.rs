//! bb8, with every connection open beforehand, no check on checkout and no reaper.

use std::convert::Infallible;

use crate::drive::{self, TOKIO};
use crate::pool::{Awaiting, Counting, Entry, Lease, Pool};
use crate::round::Round;
use crate::workload::Workload;

type Bb8 = bb8::Pool<Zeroes>;

/// Plays waiting borrows and counts.
pub fn play(workload: &Workload) -> Option<Round> {
    drive::awaiting::<Bb8>(workload).or_else(|| drive::counting::<Bb8>(workload))
}

struct Zeroes;

impl bb8::ManageConnection for Zeroes {
    type Connection = Entry;
    type Error = Infallible;

    async fn connect(&self) -> Result<Entry, Infallible> {
        Ok(0)
    }

    async fn is_valid(&self, _: &mut Entry) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut Entry) -> bool {
        false
    }
}

impl Pool for Bb8 {
    fn filled(entries: usize) -> Self {
        let size = entries.try_into().expect("bb8 counts in u32");
        let builder = Self::builder()
            .max_size(size)
            .min_idle(size)
            .test_on_check_out(false)
            .max_lifetime(None)
            .idle_timeout(None)
            .queue_strategy(bb8::QueueStrategy::Lifo);
        let Ok(pool) = TOKIO.block_on(builder.build(Zeroes));
        pool
    }
}

impl Awaiting for Bb8 {
    async fn borrow_async(&self) -> impl Lease {
        self.get().await.expect("no borrow takes so long")
    }
}

impl Counting for Bb8 {
    #[inline(always)]
    fn counts(&self) -> impl Sized {
        self.state()
    }
}
