//! The ways in which the pool can refuse.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::Stats;

/// Why a caller got no connection. `E` is the manager's error.
#[derive(Debug)]
pub enum GetError<E> {
    /// No connection came in time.
    #[non_exhaustive]
    Timeout {
        /// How long the caller was willing to wait.
        timeout: Duration,
        /// The pool's counts just afterwards.
        stats: Stats,
        /// How the latest connect failed, unless it succeeded.
        last_failure: Option<Arc<ConnectFailure<E>>>,
    },
    /// The pool is closed.
    Closed,
}

impl<E: fmt::Display> fmt::Display for GetError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Timeout { timeout, stats, last_failure } = self else {
            return f.write_str("the pool is closed");
        };
        write!(f, "timed out after {timeout:?} waiting for a connection ({stats})")?;
        last_failure
            .iter()
            .try_for_each(|failure| write!(f, "; the last connect failed: {failure}"))
    }
}

impl<E: fmt::Debug + fmt::Display> Error for GetError<E> {}

/// Why a connection could not be opened.
#[derive(Debug)]
pub enum ConnectFailure<E> {
    /// The manager returned this error.
    Driver(E),
    /// The manager panicked.
    Panicked,
    /// The system refused a thread to connect on.
    NoThread(io::Error),
}

impl<E: fmt::Display> fmt::Display for ConnectFailure<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver(error) => error.fmt(f),
            Self::Panicked => f.write_str("the driver panicked"),
            Self::NoThread(error) => write!(f, "cannot start a thread: {error}"),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for ConnectFailure<E> {}

/// A setting that is impossible, or contradicts another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingError {
    pub(super) setting: &'static str,
    pub(super) problem: String,
}

impl SettingError {
    /// The name of the [`Builder`](super::Builder) method at fault.
    pub fn setting(&self) -> &'static str {
        self.setting
    }
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.setting, self.problem)
    }
}

impl Error for SettingError {}

/// Why a pool could not be built.
#[derive(Debug)]
pub enum BuildError {
    /// A setting was refused.
    Setting(SettingError),
    /// The system refused a thread for the housekeeper.
    NoThread(io::Error),
}

impl From<SettingError> for BuildError {
    fn from(error: SettingError) -> Self {
        Self::Setting(error)
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(error) => error.fmt(f),
            Self::NoThread(error) => write!(f, "cannot start the housekeeper: {error}"),
        }
    }
}

impl Error for BuildError {}
