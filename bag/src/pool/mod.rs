//! A blocking connection pool with HikariCP's lifecycle, built on the bag.
//!
//! ```
//! use concurrent_bag::pool::{Manager, Pool};
//!
//! struct Buffers;
//!
//! impl Manager for Buffers {
//!     type Connection = Vec<u8>;
//!     type Error = std::convert::Infallible;
//!
//!     fn connect(&self) -> Result<Vec<u8>, Self::Error> {
//!         Ok(Vec::with_capacity(4096))
//!     }
//!
//!     fn reset(&self, buffer: &mut Vec<u8>) -> Result<(), Self::Error> {
//!         buffer.clear();
//!         Ok(())
//!     }
//! }
//!
//! let pool = Pool::builder().max_size(1).build(Buffers)?;
//! pool.get()?.push(1);
//! assert!(pool.get()?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Promises
//!
//! - Open connections, with those being opened or closed, never exceed the maximum.
//! - Freed capacity always reaches a waiter, and one hung connect does not stop the others.
//! - [`Pool::get`] keeps to its timeout whatever the driver does, because connects, validations and
//!   closes run on other threads. If the system refuses a thread, the caller validates and closes.
//! - [`Pool::close`] wakes every caller, and every connection is closed exactly once.
//! - A driver that fails or panics costs no capacity.

#![forbid(unsafe_code)]

// The modules in reading order.
mod ledger;

mod entry;

mod shared;

mod supply;

mod checkout;

mod validation;

mod guard;

mod housekeeper;

mod builder;
mod error;
mod handle;
mod leaks;
#[cfg(feature = "r2d2")]
mod r2d2;
mod sleepers;
mod spare;
mod telemetry;
#[cfg(test)]
#[cfg(not(any(loom, shuttle)))]
#[path = "tests/thread_famine.rs"]
pub(crate) mod thread_famine;
mod time;

#[cfg(feature = "r2d2")]
pub use self::r2d2::{R2d2, R2d2Error};
pub use builder::Builder;
pub use error::{BuildError, ConnectFailure, GetError, SettingError};
pub use guard::Pooled;
pub use handle::Pool;
pub use leaks::Leak;
pub use telemetry::Stats;

/// How to open, check and clean one kind of connection. Dropping a connection closes it.
///
/// The pool catches a panic in any of these, and treats it as an error.
pub trait Manager: Send + Sync + 'static {
    /// What the pool lends.
    type Connection: Send + 'static;
    /// Why a call failed.
    type Error: std::fmt::Debug + Send + Sync + 'static;

    /// Opens a connection. Runs on a background thread, and several may run at once.
    fn connect(&self) -> Result<Self::Connection, Self::Error>;

    /// Checks that a connection that has lain idle still works. Runs on a background thread.
    fn validate(&self, _connection: &mut Self::Connection) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Makes a returned connection fit for its next holder. Runs wherever the guard is dropped.
    fn reset(&self, _connection: &mut Self::Connection) -> Result<(), Self::Error> {
        Ok(())
    }
}
