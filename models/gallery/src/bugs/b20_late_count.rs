//! SQLAlchemy, commit de61eb3509: a connection is counted only once it is open, so two borrowers
//! can both find room for the last one.

use bagcheck::{Driver, Entry, Refusal, Setup, Subject, Supply, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf, driver: Driver }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];
    const SUPPLY: Supply = Supply::Connects(&[]);

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::empty(&setup), driver: setup.driver() }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        let mut stock = self.shelf.wait();
        if let Some(entry) = stock.idle.pop() {
            return Ok(entry);
        }
        if FIXED {
            stock.room -= 1;
        }
        drop(stock);
        let entry = self.driver.connect().unwrap();
        if !FIXED {
            self.shelf.lock().room -= 1;
        }
        Ok(entry)
    }

    fn requite(&self, entry: Entry) {
        self.shelf.put(entry);
    }
}
