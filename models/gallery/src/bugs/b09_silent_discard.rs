//! bb8 #167: discarding a broken connection makes room for another, and no waiter is told.

use bagcheck::{Driver, Entry, Refusal, Setup, Subject, Supply, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf, driver: Driver }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite, Word::Remove];
    const SUPPLY: Supply = Supply::Connects(&[]);

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::empty(&setup), driver: setup.driver() }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        Ok(self.shelf.claim().unwrap_or_else(|| self.driver.connect().unwrap()))
    }

    fn requite(&self, entry: Entry) {
        self.shelf.put(entry);
    }

    fn remove(&self, broken: Entry) {
        drop(broken);
        self.shelf.lock().room += 1;
        if FIXED {
            self.shelf.changed.notify_one();
        }
    }
}
