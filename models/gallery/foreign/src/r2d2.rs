//! r2d2, with its default settings or with no minimum of idle connections.

use std::time::Duration;

use bagcheck::{DriverError, Entry, Refusal, Setup, Subject, Supply, Word};

use crate::{Connection, Manager, supply};

impl r2d2::ManageConnection for Manager {
    type Connection = Connection;
    type Error = DriverError;

    fn connect(&self) -> Result<Connection, DriverError> {
        self.open()
    }

    fn is_valid(&self, connection: &mut Connection) -> Result<(), DriverError> {
        self.0.check(&connection.entry)
    }

    fn has_broken(&self, connection: &mut Connection) -> bool {
        connection.is_broken
    }
}

pub struct Pool<const IS_LAZY: bool, const HAS_FAULTS: bool>(r2d2::Pool<Manager>);

impl<const IS_LAZY: bool, const HAS_FAULTS: bool> Subject for Pool<IS_LAZY, HAS_FAULTS> {
    type Held<'a> = r2d2::PooledConnection<Manager>;
    const WORDS: &'static [Word] =
        &[Word::Borrow, Word::TryBorrow, Word::BorrowTimeout, Word::Requite, Word::Remove];
    const SUPPLY: Supply = supply(HAS_FAULTS);

    fn new(setup: Setup) -> Self {
        let builder = r2d2::Pool::builder()
            .max_size(setup.size() as u32)
            .min_idle(IS_LAZY.then_some(0))
            // Each borrow has its own timeout, so this only shortens the pause after a failure.
            .connection_timeout(Duration::from_millis(1))
            // The reaper would keep each run's threads alive.
            .idle_timeout(None)
            .max_lifetime(None);
        Self(builder.build_unchecked(Manager::new(&setup, HAS_FAULTS)))
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        &held.entry
    }

    fn borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        self.borrow_timeout(Duration::from_secs(3600))
    }

    fn try_borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        self.0.try_get().ok_or(Refusal::Empty)
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Self::Held<'_>, Refusal> {
        self.0.get_timeout(timeout).map_err(|_| Refusal::Timeout)
    }

    fn remove(&self, mut held: Self::Held<'_>) {
        held.is_broken = true;
    }
}
