//! What the pool needs to know about a driver.

/// How to open, check, clean and close one kind of connection.
///
/// The pool catches a panic in any of these, and treats it as an error.
///
/// `validate` and `reset` have no defaults, because doing nothing is not safe. Without the first a
/// dead connection is lent for ever. Without the second a transaction that one borrower leaves open
/// swallows the next one's writes. Where there really is nothing to do, write `Ok(())`.
///
/// ```compile_fail,E0046
/// struct Silent;
///
/// impl concurrent_bag::pool::Manager for Silent {
///     type Connection = ();
///     type Error = ();
///
///     fn connect(&self) -> Result<(), ()> {
///         Ok(())
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how to reset and validate a connection, so it is no `Manager`",
    label = "a pool needs a `Manager`",
    note = "without a reset, a transaction that one borrower leaves open swallows the next one's writes",
    note = "for PostgreSQL or SQLite, use `Postgres::new(config, tls)` or `Sqlite::file(path)`, with the Cargo feature `postgres` or `sqlite`",
    note = "for an r2d2 driver, write `R2d2::new(driver).on_reset(|connection| ...)` and roll back there, or `.on_reset(|_| Ok(()))` if its connections keep no state",
    note = "for any other driver, implement `Manager` with `connect`, `validate` and `reset`"
)]
pub trait Manager: Send + Sync + 'static {
    /// What the pool lends.
    type Connection: Send + 'static;
    /// Why a call failed.
    type Error: std::fmt::Debug + Send + Sync + 'static;

    /// Opens a connection. Runs on a background thread, and several may run at once.
    fn connect(&self) -> Result<Self::Connection, Self::Error>;

    /// Checks that the server still answers on this connection. Runs on a background thread.
    fn validate(&self, connection: &mut Self::Connection) -> Result<(), Self::Error>;

    /// Undoes whatever the last borrower may have left behind, such as an open transaction. An error
    /// closes the connection. Runs wherever the guard is dropped.
    fn reset(&self, connection: &mut Self::Connection) -> Result<(), Self::Error>;

    /// Whether a reset succeeds only if the server has answered, so that it counts as a validation.
    /// It is asked on every return, and must not panic.
    fn reset_validates(&self) -> bool {
        false
    }

    /// Closes a connection, by default by dropping it. Runs on a background thread, or wherever a
    /// guard is dropped.
    fn close(&self, connection: Self::Connection) {
        drop(connection);
    }
}
