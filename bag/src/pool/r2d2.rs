//! Runs drivers that were written for r2d2.

use std::error::Error;
use std::fmt;

use r2d2::ManageConnection;

use super::Manager;

type Hook<M> = Box<
    dyn Fn(&mut <M as ManageConnection>::Connection) -> Result<(), <M as ManageConnection>::Error>
        + Send
        + Sync,
>;

/// A [`Manager`] made of any [`r2d2::ManageConnection`].
///
/// Validation is its `is_valid`. A returned connection is closed if it `has_broken`. r2d2's drivers
/// have no reset, so give one to [`on_reset`](Self::on_reset) if callers can leave state behind.
pub struct R2d2<M: ManageConnection> {
    driver: M,
    on_connect: Option<Hook<M>>,
    on_reset: Option<Hook<M>>,
}

impl<M: ManageConnection> R2d2<M> {
    /// Wraps a driver.
    pub fn new(driver: M) -> Self {
        Self { driver, on_connect: None, on_reset: None }
    }

    /// Prepares each new connection. An error counts as a failed connect.
    #[must_use]
    pub fn on_connect(
        self,
        prepare: impl Fn(&mut M::Connection) -> Result<(), M::Error> + Send + Sync + 'static,
    ) -> Self {
        Self { on_connect: Some(Box::new(prepare)), ..self }
    }

    /// Cleans each returned connection. An error closes it.
    #[must_use]
    pub fn on_reset(
        self,
        reset: impl Fn(&mut M::Connection) -> Result<(), M::Error> + Send + Sync + 'static,
    ) -> Self {
        Self { on_reset: Some(Box::new(reset)), ..self }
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

impl<M: ManageConnection + fmt::Debug> fmt::Debug for R2d2<M> {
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
        write!(f, "{error}")?;
        std::iter::successors(error.source(), |&cause| cause.source())
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl<E: Error> Error for R2d2Error<E> {}
