//! lockfree-object-pool 0.1.4, commit e151717: when a weak compare-and-swap fails, the page that it
//! saw is followed. After a spurious failure that is null.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use bagcheck::{Entry, Refusal, Setup, Subject, Word};
use bagcheck_sync::atomic::AtomicPtr;

use super::parts::{Heap, Slot, State, holds};

struct Page {
    slot: Arc<Slot>,
    next: AtomicPtr<Page>,
}

pub struct Pool<const FIXED: bool> {
    first: AtomicPtr<Page>,
    heap: Heap<Page>,
}

impl<const FIXED: bool> Pool<FIXED> {
    fn append(&self, link: &AtomicPtr<Page>, page: *mut Page) {
        let linked = if FIXED {
            link.compare_exchange(null_mut(), page, AcqRel, Acquire)
        } else {
            link.compare_exchange_weak(null_mut(), page, AcqRel, Acquire)
        };
        if let Err(winner) = linked {
            self.append(&self.heap.follow(winner).next, page);
        }
    }

    fn after(&self, link: &AtomicPtr<Page>) -> Option<Arc<Page>> {
        Some(link.load(Acquire)).filter(|page| !page.is_null()).map(|page| self.heap.follow(page))
    }
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Arc<Slot>, entry);
    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite, Word::Add];

    fn new(setup: Setup) -> Self {
        let pool = Self { first: AtomicPtr::new(null_mut()), heap: Heap::new() };
        setup.entries().into_iter().for_each(|entry| pool.add(entry).unwrap());
        pool
    }

    fn add(&self, entry: Entry) -> Result<(), Entry> {
        let page = Page { slot: Arc::new(Slot::new(entry)), next: AtomicPtr::new(null_mut()) };
        self.append(&self.first, self.heap.allocate(page));
        Ok(())
    }

    fn try_borrow(&self) -> Result<Arc<Slot>, Refusal> {
        let mut page = self.after(&self.first).ok_or(Refusal::Empty)?;
        while !page.slot.claim() {
            page = self.after(&page.next).ok_or(Refusal::Empty)?;
        }
        Ok(Arc::clone(&page.slot))
    }

    fn requite(&self, slot: Arc<Slot>) {
        slot.set(State::Free);
    }
}
