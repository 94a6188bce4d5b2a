//! Commons Pool POOL-184: a borrower waits while the evictor has the entry, and is
//! not told when it is back.

use bagcheck::{Entry, Refusal, Setup, Subject, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite, Word::Reserve, Word::Unreserve];

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::full(&setup) }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        self.shelf.wait().idle.pop().ok_or(Refusal::Empty)
    }

    fn requite(&self, entry: Entry) {
        self.shelf.put(entry);
    }

    fn reserve(&self) -> Option<Entry> {
        self.shelf.lock().idle.pop()
    }

    fn unreserve(&self, entry: Entry) {
        self.shelf.lock().idle.push(entry);
        if FIXED {
            self.shelf.changed.notify_one();
        }
    }
}
