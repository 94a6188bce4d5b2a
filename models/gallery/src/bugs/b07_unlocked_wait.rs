//! r2d2 0.7.2, commit f9f6bec: a borrower lets go of the lock between finding nothing and waiting.

use bagcheck::{Entry, Refusal, Setup, Subject, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::full(&setup) }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        let mut stock = self.shelf.lock();
        loop {
            if let Some(entry) = stock.idle.pop() {
                return Ok(entry);
            }
            if !FIXED {
                drop(stock);
                stock = self.shelf.lock();
            }
            stock = self.shelf.changed.wait(stock).unwrap();
        }
    }

    fn requite(&self, entry: Entry) {
        self.shelf.put(entry);
    }
}
