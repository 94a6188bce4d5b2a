//! Commons Pool POOL-263: close empties the pool between a requite's test and its push, so that
//! entry stays open.

use bagcheck::{Entry, Promises, Refusal, Setup, Subject, Word};

use super::parts::{Shelf, holds};

pub struct Pool<const FIXED: bool> { shelf: Shelf }

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite, Word::Close];
    const PROMISES: Promises = Promises { close_drops_idle: true, ..Promises::BASIC };

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::full(&setup) }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        let mut stock = self.shelf.wait();
        if stock.closed { Err(Refusal::Closed) } else { stock.idle.pop().ok_or(Refusal::Empty) }
    }

    fn requite(&self, entry: Entry) {
        if self.shelf.lock().closed {
            return drop(entry);
        }
        self.shelf.put(entry);
        if FIXED && self.shelf.lock().closed {
            self.close();
        }
    }

    fn close(&self) {
        let mut stock = self.shelf.lock();
        stock.closed = true;
        stock.idle.clear();
        self.shelf.changed.notify_all();
    }
}
