//! thread_local 1.1.3, RUSTSEC-2022-0006: a scan loads a bucket's pointer with Relaxed, so nothing
//! orders its use of the bucket after the bucket was made.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bagcheck::scenario::MAX_ADDS;
use bagcheck::{Entry, Refusal, Setup, Subject, Word};
use bagcheck_sync::atomic::{AtomicPtr, AtomicUsize};

use super::parts::{Heap, Slot, State, holds};

pub struct Pool<const FIXED: bool> {
    buckets: Vec<AtomicPtr<Slot>>,
    /// How many buckets are spoken for. It publishes nothing.
    used: AtomicUsize,
    heap: Heap<Slot>,
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Arc<Slot>, entry);
    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite, Word::Add];

    fn new(setup: Setup) -> Self {
        let buckets = (0..setup.size() + MAX_ADDS).map(|_| AtomicPtr::default()).collect();
        let pool = Self { buckets, used: AtomicUsize::new(0), heap: Heap::new() };
        setup.entries().into_iter().for_each(|entry| pool.add(entry).unwrap());
        pool
    }

    fn add(&self, entry: Entry) -> Result<(), Entry> {
        let bucket = &self.buckets[self.used.fetch_add(1, Relaxed)];
        bucket.store(self.heap.allocate(Slot::new(entry)), Release);
        Ok(())
    }

    fn try_borrow(&self) -> Result<Arc<Slot>, Refusal> {
        self.buckets[..self.used.load(Relaxed)]
            .iter()
            .map(|bucket| bucket.load(if FIXED { Acquire } else { Relaxed }))
            .filter(|pointer| !pointer.is_null())
            .map(|pointer| self.heap.follow(pointer))
            .find(|slot| slot.claim())
            .ok_or(Refusal::Empty)
    }

    fn requite(&self, slot: Arc<Slot>) {
        slot.set(State::Free);
    }
}
