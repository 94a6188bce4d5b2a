//! A manager for the `postgres` crate.

use std::error::Error;
use std::time::Duration;
use std::{fmt, panic, thread};

use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres::tls::{MakeTlsConnect, TlsConnect};
use postgres::{Client, Config, Socket};

use super::Manager;
use super::error::write_with_causes;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the server's machine may leave data or keepalive probes unacknowledged.
const SILENCE: Duration = Duration::from_secs(30);
const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const PROBES: u32 = 2;

/// The driver does not say whether a transaction is open, so every return costs a round trip. The
/// `BEGIN` spares the server's log a warning each time that none is.
const ROLL_BACK: &str = "BEGIN; ROLLBACK";

/// `DISCARD ALL`, except that it keeps prepared statements, some of which are the driver's own.
const FORGET_SESSION: &str = "RESET ALL; SET SESSION AUTHORIZATION DEFAULT; CLOSE ALL; UNLISTEN *; \
    SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES";

/// Lends [`postgres::Client`]s, each as good as new.
///
/// A return rolls back any open or failed transaction. In the same round trip it undoes the session's
/// settings and role, and drops its temporary tables, cursors, advisory locks and `LISTEN`s. Only
/// prepared statements stay. A dead backend fails the reset, and its connection is closed.
///
/// A guard, and the pool, may be dropped inside a tokio runtime. Queries may not be made there: the
/// driver blocks, so use `spawn_blocking`.
#[derive(Clone)]
pub struct Postgres<T> {
    config: Config,
    tls: T,
    session: Session,
    setup: Option<String>,
}

/// What a return does about everything but the transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Session {
    Forgotten,
    Kept,
}

impl<T> Postgres<T> {
    /// Connects with `config`, and gives it these timeouts where it has none of its own:
    ///
    /// | Setting | Value |
    /// |---|---|
    /// | `connect_timeout` | 10 s |
    /// | `tcp_user_timeout` | 30 s |
    /// | `keepalives_idle`, `keepalives_interval`, `keepalives_retries` | 10 s, 10 s, 2 |
    ///
    /// So a call to a machine that has vanished ends in about 30 s. A long query is not cut short.
    pub fn new(mut config: Config, tls: T) -> Self {
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
        config.keepalives_interval(config.get_keepalives_interval().unwrap_or(PROBE_INTERVAL));
        config.keepalives_retries(config.get_keepalives_retries().unwrap_or(PROBES));
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(PROBE_INTERVAL);
        }
        Self { config, tls, session: Session::Forgotten, setup: None }
    }

    /// Runs these statements on each new connection, and again whenever a return has undone them.
    /// An error on a new connection counts as a failed connect.
    #[must_use]
    pub fn setup(self, statements: impl Into<String>) -> Self {
        Self { setup: Some(statements.into()), ..self }
    }

    /// Makes a return roll back and do no more, which is less work for the server. Settings,
    /// temporary tables and the like then reach the next borrower.
    #[must_use]
    pub fn keep_session(self) -> Self {
        Self { session: Session::Kept, ..self }
    }

    /// The driver's configuration, with the timeouts filled in.
    pub fn config(&self) -> &Config {
        &self.config
    }

    fn clean(&self, client: &mut Client) -> Result<(), postgres::Error> {
        let statements = match (self.session, &self.setup) {
            (Session::Kept, _) => ROLL_BACK.to_owned(),
            (Session::Forgotten, None) => format!("{ROLL_BACK}; {FORGET_SESSION}"),
            (Session::Forgotten, Some(setup)) => format!("{ROLL_BACK}; {FORGET_SESSION}; {setup}"),
        };
        match client.batch_execute(&statements) {
            // A failed transaction refuses even the `BEGIN`.
            Err(error) if error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION) => {
                client.batch_execute(&format!("ROLLBACK; {statements}"))?;
            }
            result => result?,
        }
        let mut notifications = client.notifications();
        if self.session == Session::Forgotten && !notifications.is_empty() {
            notifications.iter().count()?;
        }
        Ok(())
    }
}

impl<T> Manager for Postgres<T>
where
    T: MakeTlsConnect<Socket, TlsConnect: Send, Stream: Send> + Clone + Send + Sync + 'static,
    <T::TlsConnect as TlsConnect<Socket>>::Future: Send,
{
    type Connection = Client;
    type Error = PostgresError;

    fn connect(&self) -> Result<Client, PostgresError> {
        let mut client = self.config.connect(self.tls.clone())?;
        self.setup.iter().try_for_each(|setup| client.batch_execute(setup))?;
        Ok(client)
    }

    fn validate(&self, client: &mut Client) -> Result<(), PostgresError> {
        Ok(client.is_valid(SILENCE)?)
    }

    fn reset(&self, client: &mut Client) -> Result<(), PostgresError> {
        Ok(outside_tokio(|| self.clean(client))?)
    }

    fn reset_validates(&self) -> bool {
        true
    }

    fn close(&self, client: Client) {
        outside_tokio(|| drop(client));
    }
}

/// Each client runs a tokio runtime of its own, even to be dropped, and that panics on a thread that
/// is running async code. So wherever tokio is present, this waits for another thread to do it.
fn outside_tokio<R: Send>(call: impl FnOnce() -> R + Send) -> R {
    if tokio::runtime::Handle::try_current().is_err_and(|error| error.is_missing_context()) {
        return call();
    }
    let mut call = Some(call);
    let mut run = || call.take().expect("the call is made once")();
    let joined = thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, &mut run).map(|thread| thread.join())
    });
    match joined {
        Ok(result) => result.unwrap_or_else(|panic| panic::resume_unwind(panic)),
        // With no thread to be had, this at least works under `spawn_blocking`.
        Err(_) => run(),
    }
}

impl<T> fmt::Debug for Postgres<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres")
            .field("config", &self.config)
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}

/// The driver's error. Its text includes the server's message, which the driver's own leaves out.
#[derive(Debug)]
pub struct PostgresError(pub postgres::Error);

impl From<postgres::Error> for PostgresError {
    fn from(error: postgres::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for PostgresError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_with_causes(f, &self.0)
    }
}

impl Error for PostgresError {}
