//! HikariCP, commit 590dbf18: only requite reads the evict mark, so a mark that is set just after
//! that read is never seen.

use std::sync::atomic::Ordering::SeqCst;

use bagcheck::{Driver, Entry, Refusal, Setup, Subject, Supply, Word};
use bagcheck_sync::atomic::AtomicUsize;

use super::parts::{Shelf, holds};

#[derive(Hash)]
pub struct Connection {
    entry: Entry,
    /// It is marked once there have been more evictions than this.
    born: usize,
}

pub struct Pool<const FIXED: bool> {
    shelf: Shelf<Connection>,
    evictions: AtomicUsize,
    driver: Driver,
}

impl<const FIXED: bool> Pool<FIXED> {
    fn is_marked(&self, connection: &Connection) -> bool {
        connection.born < self.evictions.load(SeqCst)
    }
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Connection, entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite, Word::Evict];
    const SUPPLY: Supply = Supply::Connects(&[]);

    fn new(setup: Setup) -> Self {
        Self { shelf: Shelf::empty(&setup), evictions: AtomicUsize::new(0), driver: setup.driver() }
    }

    fn borrow(&self) -> Result<Connection, Refusal> {
        let idle = self.shelf.claim().filter(|idle| !(FIXED && self.is_marked(idle)));
        Ok(idle.unwrap_or_else(|| {
            let born = self.evictions.load(SeqCst);
            Connection { entry: self.driver.connect().unwrap(), born }
        }))
    }

    fn requite(&self, connection: Connection) {
        if self.is_marked(&connection) {
            self.shelf.discard(connection);
        } else {
            self.shelf.put(connection);
        }
    }

    /// The lifetime timer: it closes what is idle, and marks what is not.
    fn evict(&self) {
        let mut stock = self.shelf.lock();
        stock.room += stock.idle.drain(..).count();
        self.evictions.fetch_add(1, SeqCst);
        self.shelf.changed.notify_all();
    }
}
