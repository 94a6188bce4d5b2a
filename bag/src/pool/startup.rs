//! The one connect that shows, before a pool is built, that the server will have it.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::shared::catch_panic;
use super::{ConnectFailure, Manager, StartError, ValidationFailure};
use crate::sync::pool::detach;
use crate::sync::{Deadline, Parker};

/// A connection that the manager closes, unless it is taken out.
pub(super) struct FirstConnection<M: Manager> {
    manager: Arc<M>,
    connection: Option<M::Connection>,
}

impl<M: Manager> FirstConnection<M> {
    /// Opens and validates a connection on another thread, which is left to itself at the timeout.
    pub(super) fn open(manager: &Arc<M>, timeout: Duration) -> Result<Self, StartError<M::Error>> {
        let (parker, deadline) = (Parker::current(), Deadline::after(timeout));
        let (answer, answered) = mpsc::channel();
        let (manager, caller) = (Arc::clone(manager), parker.waker().clone());
        let connector = move || {
            drop(answer.send(Self::open_here(manager)));
            caller.wake();
        };
        detach("pool-connect", connector)
            .map_err(|error| StartError::Connect(ConnectFailure::NoThread(error)))?;
        loop {
            let in_time = parker.park(deadline);
            match answered.try_recv() {
                Ok(result) => return result,
                Err(_) if in_time => {}
                Err(_) => return Err(StartError::Timeout(timeout)),
            }
        }
    }

    fn open_here(manager: Arc<M>) -> Result<Self, StartError<M::Error>> {
        let mut connection =
            ConnectFailure::of(catch_panic(|| manager.connect())).map_err(StartError::Connect)?;
        let validated = catch_panic(|| manager.validate(&mut connection));
        let first = Self { manager, connection: Some(connection) };
        match validated {
            Some(Ok(())) => Ok(first),
            Some(Err(error)) => Err(StartError::Validation(ValidationFailure::Driver(error))),
            None => Err(StartError::Validation(ValidationFailure::Panicked)),
        }
    }

    pub(super) fn take(mut self) -> M::Connection {
        self.connection.take().expect("the connection is here until it is taken")
    }
}

impl<M: Manager> Drop for FirstConnection<M> {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            catch_panic(|| self.manager.close(connection));
        }
    }
}
