//! Go's database/sql, golang/go #10886: a failed connect frees its room, and only its caller knows.

use bagcheck::{Driver, Entry, Fault, Refusal, Setup, Subject, Supply, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf, driver: Driver }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];
    const SUPPLY: Supply = Supply::Connects(&[Fault::Error]);

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::empty(&setup), driver: setup.driver() }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        self.shelf.claim().map_or_else(|| self.driver.connect(), Ok).map_err(|_| {
            self.shelf.lock().room += 1;
            if FIXED {
                self.shelf.changed.notify_one();
            }
            Refusal::Failed
        })
    }

    fn requite(&self, entry: Entry) {
        self.shelf.put(entry);
    }
}
