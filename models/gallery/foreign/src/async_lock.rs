//! async-lock's semaphore, with one permit for each entry of a locked vector.

use std::sync::Mutex;

use async_lock::{Semaphore, SemaphoreGuard};
use bagcheck::{Entry, Promises, Refusal, Setup, Subject, Word};

/// `borrow` is `acquire_blocking` if `BLOCKS`, and otherwise runs the future from `acquire`.
pub struct Pool<const BLOCKS: bool> {
    permits: Semaphore,
    idle: Mutex<Vec<Entry>>,
}

impl<const BLOCKS: bool> Subject for Pool<BLOCKS> {
    type Held<'a> = (Entry, SemaphoreGuard<'a>);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];
    const PROMISES: Promises = Promises { linearizable: false, ..Promises::BASIC };

    fn new(setup: Setup) -> Self {
        Self { permits: Semaphore::new(setup.size()), idle: Mutex::new(setup.entries()) }
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        &held.0
    }

    fn borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        let permit = if BLOCKS {
            self.permits.acquire_blocking()
        } else {
            bb8_shuttle::block_on(self.permits.acquire())
        };
        Ok((self.idle.lock().unwrap().pop().expect("each permit has an entry"), permit))
    }

    fn requite(&self, (entry, permit): Self::Held<'_>) {
        self.idle.lock().unwrap().push(entry);
        drop(permit);
    }
}
