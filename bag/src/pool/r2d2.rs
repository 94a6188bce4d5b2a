//! Runs drivers that were written for r2d2.

use std::error::Error;
use std::fmt;
use std::marker::PhantomData;

use r2d2::ManageConnection;

use super::Manager;
use super::error::write_with_causes;

type Hook<M> = Box<
    dyn Fn(&mut <M as ManageConnection>::Connection) -> Result<(), <M as ManageConnection>::Error>
        + Send
        + Sync,
>;

/// A [`Manager`] made of any [`r2d2::ManageConnection`].
///
/// Validation is its `is_valid`. A returned connection is closed if it `has_broken`. r2d2's drivers
/// have no reset, so this is a manager only once [`on_reset`](Self::on_reset) has given it one:
///
/// ```
/// # use concurrent_bag::pool::{Pool, R2d2};
/// fn start<M: r2d2::ManageConnection<Error: Send + Sync>>(driver: M) {
///     let pool = Pool::builder().build(R2d2::new(driver).on_reset(|_| Ok(())));
/// }
/// ```
///
/// ```compile_fail,E0277
/// # use concurrent_bag::pool::{Pool, R2d2};
/// fn start<M: r2d2::ManageConnection<Error: Send + Sync>>(driver: M) {
///     let pool = Pool::builder().build(R2d2::new(driver));
/// }
/// ```
pub struct R2d2<M: ManageConnection, R = HasReset> {
    driver: M,
    on_connect: Option<Hook<M>>,
    on_reset: Option<Hook<M>>,
    _reset: PhantomData<R>,
}

/// Marks an [`R2d2`] that has a reset, and so is a [`Manager`].
#[derive(Debug)]
pub enum HasReset {}

/// Marks an [`R2d2`] that is no [`Manager`] until [`on_reset`](R2d2::on_reset) is called.
#[derive(Debug)]
pub enum NeedsOnReset {}

impl<M: ManageConnection> R2d2<M> {
    /// Wraps a driver. Call [`on_reset`](Self::on_reset) next.
    pub fn new(driver: M) -> R2d2<M, NeedsOnReset> {
        R2d2 { driver, on_connect: None, on_reset: None, _reset: PhantomData }
    }
}

impl<M: ManageConnection, R> R2d2<M, R> {
    /// Prepares each new connection. An error counts as a failed connect.
    #[must_use]
    pub fn on_connect(
        self,
        prepare: impl Fn(&mut M::Connection) -> Result<(), M::Error> + Send + Sync + 'static,
    ) -> Self {
        Self { on_connect: Some(Box::new(prepare)), ..self }
    }

    /// Cleans each returned connection. An error closes it. For a driver whose connections keep
    /// nothing from one borrower to the next, pass `|_| Ok(())`.
    #[must_use]
    pub fn on_reset(
        self,
        reset: impl Fn(&mut M::Connection) -> Result<(), M::Error> + Send + Sync + 'static,
    ) -> R2d2<M> {
        let Self { driver, on_connect, .. } = self;
        R2d2 { driver, on_connect, on_reset: Some(Box::new(reset)), _reset: PhantomData }
    }
}

impl<M: ManageConnection<Error: Send + Sync>> Manager for R2d2<M> {
    type Connection = M::Connection;
    type Error = R2d2Error<M::Error>;

    fn connect(&self) -> Result<M::Connection, Self::Error> {
        let mut connection = self.driver.connect()?;
        self.on_connect.iter().try_for_each(|prepare| prepare(&mut connection))?;
        Ok(connection)
    }

    fn validate(&self, connection: &mut M::Connection) -> Result<(), Self::Error> {
        Ok(self.driver.is_valid(connection)?)
    }

    #[inline]
    fn reset(&self, connection: &mut M::Connection) -> Result<(), Self::Error> {
        if self.driver.has_broken(connection) {
            return Err(R2d2Error::Broken);
        }
        Ok(self.on_reset.iter().try_for_each(|reset| reset(connection))?)
    }
}

impl<M: ManageConnection + fmt::Debug, R> fmt::Debug for R2d2<M, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("R2d2").field("driver", &self.driver).finish_non_exhaustive()
    }
}

/// Why a call to an r2d2 driver failed.
#[derive(Debug)]
pub enum R2d2Error<E> {
    /// The driver, or a hook, returned this error.
    Driver(E),
    /// The driver says that the connection has broken.
    Broken,
}

impl<E> From<E> for R2d2Error<E> {
    fn from(error: E) -> Self {
        Self::Driver(error)
    }
}

/// Includes the driver's chain of causes, where some drivers keep all the detail.
impl<E: Error> fmt::Display for R2d2Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Driver(error) = self else {
            return f.write_str("the connection has broken");
        };
        write_with_causes(f, error)
    }
}

impl<E: Error> Error for R2d2Error<E> {}
