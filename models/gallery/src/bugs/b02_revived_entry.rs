//! HikariCP #664: after a failed reset has removed an entry, clean-up marks it free again.

use bagcheck::{Driver, Entry, Fault, Refusal, Setup, Subject, Supply, Word};

use super::parts::{Shelf, State, holds};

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
            self.shelf.free_room();
            Refusal::Failed
        })
    }

    fn requite(&self, entry: Entry) {
        let mut state = State::InUse;
        if self.driver.check(&entry).is_err() {
            state = State::Removed;
        }
        // The clean-up, which runs whatever became of the reset.
        if !FIXED || state == State::InUse {
            state = State::Free;
        }
        match state {
            State::Free => self.shelf.put(entry),
            _ => self.shelf.discard(entry),
        }
    }
}
