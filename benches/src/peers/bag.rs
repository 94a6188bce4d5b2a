//! Our bag, in whichever build this is.

use std::sync::Arc;
use std::time::Duration;

use concurrent_bag::ConcurrentBag;

use crate::drive;
use crate::pool::{self, Awaiting, Blocking, Counting, Entry, Lease, Owning, Pool};
use crate::pool::{Resizing, Trying};
use crate::round::Round;
use crate::workload::{Op, Workload};

/// The bag under test.
pub type Bag = ConcurrentBag<Entry>;

const OPEN: &str = "the bag is never closed";

/// Plays any workload.
pub fn play(workload: &Workload) -> Option<Round> {
    drive::blocking::<Bag>(workload)
        .or_else(|| drive::trying::<Bag>(workload))
        .or_else(|| drive::awaiting::<Bag>(workload))
        .or_else(|| drive::owning::<Bag>(workload))
        .or_else(|| drive::resizing::<Bag>(workload))
        .or_else(|| drive::counting::<Bag>(workload))
        .or_else(|| (workload.op == Op::Reserve).then(|| reserve(workload)))
}

fn reserve(workload: &Workload) -> Round {
    let bag = Bag::filled(workload.entries);
    let (id, _) = bag.entries().next().expect("the bag has an entry");
    drive::repeat(workload, || bag.reserve(id).expect("nobody else takes the entry"))
}

impl Pool for Bag {
    fn filled(entries: usize) -> Self {
        pool::fill(entries)
    }
}

impl Trying for Bag {
    #[inline(always)]
    fn try_borrow(&self) -> Option<impl Lease> {
        self.try_borrow().ok()
    }
}

impl Blocking for Bag {
    #[inline(always)]
    fn borrow(&self) -> impl Lease {
        self.borrow().expect(OPEN)
    }

    #[inline(always)]
    fn borrow_timeout(&self, timeout: Duration) -> Option<impl Lease> {
        self.borrow_timeout(timeout).ok()
    }
}

impl Awaiting for Bag {
    async fn borrow_async(&self) -> impl Lease {
        self.borrow_async().await.expect(OPEN)
    }
}

impl Owning for Bag {
    #[inline(always)]
    fn try_borrow_owned(bag: &Arc<Self>) -> Option<impl Lease + 'static> {
        bag.try_borrow_owned().ok()
    }
}

impl Resizing for Bag {
    fn empty(_: usize) -> Self {
        Self::new()
    }

    #[inline(always)]
    fn add(&self, entry: Entry) {
        self.add(entry).expect(OPEN);
    }

    #[inline(always)]
    fn try_remove(&self) -> Option<Entry> {
        self.try_borrow().ok().map(concurrent_bag::Lease::remove)
    }
}

impl Counting for Bag {
    #[inline(always)]
    fn counts(&self) -> impl Sized {
        self.counts()
    }
}
