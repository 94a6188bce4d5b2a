//! A manager for the `rusqlite` crate.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Error, ffi};

use super::Manager;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

type Hook = Box<dyn Fn(&mut Connection) -> Result<(), Error> + Send + Sync>;

/// Lends [`rusqlite::Connection`]s to one database file.
///
/// A return rolls back any open transaction, and runs no SQL if there is none. SQLite has no way to
/// undo the rest of a session, so `PRAGMA`s, temporary tables and attached databases stay with their
/// connection. Set them in [`on_connect`](Self::on_connect), and give a connection on which a
/// borrower has changed them to [`Pooled::discard`](super::Pooled::discard).
///
/// A connection waits 5 s for another's lock. It fails its validation if the file is gone.
pub struct Sqlite {
    path: PathBuf,
    on_connect: Option<Hook>,
}

impl Sqlite {
    /// Opens the database at `path`, which is created if it does not exist.
    ///
    /// A database in memory is refused as a failed connect, since the pool would lose it by closing
    /// a connection.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), on_connect: None }
    }

    /// Prepares each new connection. An error counts as a failed connect.
    #[must_use]
    pub fn on_connect(
        self,
        prepare: impl Fn(&mut Connection) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        Self { on_connect: Some(Box::new(prepare)), ..self }
    }
}

impl Manager for Sqlite {
    type Connection = Connection;
    type Error = Error;

    fn connect(&self) -> Result<Connection, Error> {
        let mut db = Connection::open(&self.path)?;
        if db.path() == Some("") {
            let problem = format!("{:?} names no file for the connections to share", self.path);
            return Err(failure(ffi::SQLITE_CANTOPEN, problem));
        }
        db.busy_timeout(BUSY_TIMEOUT)?;
        self.on_connect.iter().try_for_each(|prepare| prepare(&mut db))?;
        Ok(db)
    }

    /// There is no server to ask, and a query on the file could wait for a writer.
    fn validate(&self, db: &mut Connection) -> Result<(), Error> {
        // The driver gives no path that is not UTF-8.
        let file = db.path().map_or(self.path.as_path(), Path::new);
        let gone = |error| failure(ffi::SQLITE_CANTOPEN, format!("{}: {error}", file.display()));
        file.metadata().map(drop).map_err(gone)
    }

    fn reset(&self, db: &mut Connection) -> Result<(), Error> {
        if db.is_busy() {
            return Err(failure(ffi::SQLITE_MISUSE, "a statement was left running".to_owned()));
        }
        if db.is_autocommit() { Ok(()) } else { db.execute_batch("ROLLBACK") }
    }
}

fn failure(code: std::ffi::c_int, problem: String) -> Error {
    Error::SqliteFailure(ffi::Error::new(code), Some(problem))
}

impl fmt::Debug for Sqlite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sqlite").field("path", &self.path).finish_non_exhaustive()
    }
}
