//! Commons Pool POOL-336: the room for a connect is given back if it fails, but not if it panics.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bagcheck::{Driver, Entry, Fault, Refusal, Setup, Subject, Supply, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf, driver: Driver }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];
    const SUPPLY: Supply = Supply::Connects(&[Fault::Error, Fault::Panic]);

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::empty(&setup), driver: setup.driver() }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        if let Some(entry) = self.shelf.claim() {
            return Ok(entry);
        }
        let connected = catch_unwind(AssertUnwindSafe(|| self.driver.connect()));
        let connected = connected.unwrap_or_else(|panic| {
            if FIXED {
                self.shelf.free_room();
            }
            resume_unwind(panic)
        });
        connected.map_err(|_| {
            self.shelf.free_room();
            Refusal::Failed
        })
    }

    fn requite(&self, entry: Entry) {
        self.shelf.put(entry);
    }
}
