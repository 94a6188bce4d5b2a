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
        /// How the latest validation failed, unless it passed.
        last_validation_failure: Option<Arc<ValidationFailure<E>>>,
    },
    /// The pool is closed.
    Closed,
}

impl<E: fmt::Display> fmt::Display for GetError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Timeout { timeout, stats, last_failure, last_validation_failure } = self else {
            return f.write_str("the pool is closed");
        };
        write!(f, "timed out after {timeout:?} waiting for a connection ({stats})")?;
        if let Some(failure) = last_failure {
            write!(f, "; the last connect failed: {failure}")?;
        }
        if let Some(failure) = last_validation_failure {
            write!(f, "; the last validation failed: {failure}")?;
        }
        Ok(())
    }
}

/// The source of a timeout is the last failed connect, or else the last failed validation.
impl<E: fmt::Debug + fmt::Display + 'static> Error for GetError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Timeout { last_failure: Some(failure), .. } => Some(&**failure),
            Self::Timeout { last_validation_failure: Some(failure), .. } => Some(&**failure),
            Self::Timeout { .. } | Self::Closed => None,
        }
    }
}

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

impl<E> ConnectFailure<E> {
    /// Reads the result of a connect, in which `None` stands for a panic.
    pub(super) fn of<C>(result: Option<Result<C, E>>) -> Result<C, Self> {
        result.ok_or(Self::Panicked)?.map_err(Self::Driver)
    }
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

/// Why a connection did not pass its validation.
#[derive(Debug)]
pub enum ValidationFailure<E> {
    /// The manager returned this error.
    Driver(E),
    /// The manager panicked.
    Panicked,
    /// It outlived the validation timeout.
    TimedOut,
}

impl<E: fmt::Display> fmt::Display for ValidationFailure<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver(error) => error.fmt(f),
            Self::Panicked => f.write_str("the driver panicked"),
            Self::TimedOut => f.write_str("the driver did not answer within validation_timeout"),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for ValidationFailure<E> {}

/// A setting that is impossible, contradicts another, or can have no effect.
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

/// Why [`Builder::connect`](super::Builder::connect) gave no pool. `E` is the manager's error.
#[derive(Debug)]
pub enum StartError<E> {
    /// The pool could not be built.
    Build(BuildError),
    /// The first connect failed.
    Connect(ConnectFailure<E>),
    /// The first connection failed its validation.
    Validation(ValidationFailure<E>),
    /// Those two took longer than this, the connection timeout.
    Timeout(Duration),
}

impl<E> From<BuildError> for StartError<E> {
    fn from(error: BuildError) -> Self {
        Self::Build(error)
    }
}

impl<E: fmt::Display> fmt::Display for StartError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Build(error) => error.fmt(f),
            Self::Connect(failure) => write!(f, "the first connect failed: {failure}"),
            Self::Validation(failure) => write!(f, "the first validation failed: {failure}"),
            Self::Timeout(timeout) => {
                write!(f, "timed out after {timeout:?} waiting for the first connection")
            }
        }
    }
}

impl<E: fmt::Debug + fmt::Display + 'static> Error for StartError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Connect(failure) => Some(failure),
            Self::Validation(failure) => Some(failure),
            Self::Build(_) | Self::Timeout(_) => None,
        }
    }
}

/// Writes an error with its chain of causes, where some drivers keep all the detail.
#[cfg(any(feature = "r2d2", feature = "postgres"))]
pub(super) fn write_with_causes(f: &mut fmt::Formatter<'_>, error: &dyn Error) -> fmt::Result {
    write!(f, "{error}")?;
    std::iter::successors(error.source(), |&cause| cause.source())
        .try_for_each(|cause| write!(f, ": {cause}"))
}
