//! Stands in for `std::sync::mpsc`. The error types are std's own.

mod channel;

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe};
use std::sync::Arc;
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};
use std::time::Duration;

use self::channel::{Channel, Patience};
use crate::engine::Site;

/// A channel that holds any number of messages.
#[must_use]
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = sync_channel(usize::MAX);
    (Sender(sender), receiver)
}

/// A channel that holds `bound` messages. At 0, each send waits to meet a receive.
#[must_use]
#[track_caller]
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let (channel, made_at) =
        (crate::engine::heap::unwatched_arc(Channel::new(bound)), Location::caller());
    let sender = SyncSender { channel: Arc::clone(&channel), made_at };
    (sender, Receiver { channel, made_at, not_sync: PhantomData })
}

/// Stands in for `std::sync::mpsc::Sender`.
pub struct Sender<T>(SyncSender<T>);

/// Stands in for `std::sync::mpsc::SyncSender`.
pub struct SyncSender<T> {
    channel: Arc<Channel<T>>,
    /// A destructor has no caller of its own, so a trace shows the channel's making instead.
    made_at: Site,
}

/// Stands in for `std::sync::mpsc::Receiver`.
pub struct Receiver<T> {
    channel: Arc<Channel<T>>,
    made_at: Site,
    not_sync: PhantomData<Cell<()>>,
}

impl<T> RefUnwindSafe for Receiver<T> {}

impl<T> Sender<T> {
    /// Queues `value`, or hands it back if the receiver has gone.
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        self.0.send(value)
    }
}

impl<T> SyncSender<T> {
    /// Waits for room and queues `value`, or hands it back if the receiver goes first.
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        let sent = self.channel.send(value, Patience::Endless, Location::caller());
        sent.map_err(|(TrySendError::Full(value) | TrySendError::Disconnected(value))| {
            SendError(value)
        })
    }

    /// Queues `value` if that needs no wait.
    #[track_caller]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.channel.send(value, Patience::None, Location::caller())
    }
}

#[allow(missing_docs)]
impl<T> Receiver<T> {
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.channel.receive(Patience::Endless, Location::caller()).map_err(|_| RecvError)
    }

    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.channel.receive(Patience::None, Location::caller()).map_err(|error| match error {
            RecvTimeoutError::Timeout => TryRecvError::Empty,
            RecvTimeoutError::Disconnected => TryRecvError::Disconnected,
        })
    }

    /// See [`crate::time`] for when a timeout expires under a model.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        let patience = if timeout.is_zero() { Patience::None } else { Patience::Until(timeout) };
        self.channel.receive(patience, Location::caller())
    }

    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

impl<T> Clone for Sender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for SyncSender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.channel.add_sender(Location::caller());
        Self { channel: Arc::clone(&self.channel), made_at: self.made_at }
    }
}

impl<T> Drop for SyncSender<T> {
    fn drop(&mut self) {
        self.channel.remove_sender(self.made_at);
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.channel.remove_receiver(self.made_at);
    }
}

/// Waits for each message, until every sender has gone.
#[derive(Debug)]
pub struct Iter<'a, T>(&'a Receiver<T>);

/// Takes messages for as long as that needs no wait.
#[derive(Debug)]
pub struct TryIter<'a, T>(&'a Receiver<T>);

/// Like [`Iter`], and owns the receiver.
#[derive(Debug)]
pub struct IntoIter<T>(Receiver<T>);

impl<T> Iterator for Iter<'_, T> {
    type Item = T;

    #[track_caller]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<T> Iterator for TryIter<'_, T> {
    type Item = T;

    #[track_caller]
    fn next(&mut self) -> Option<T> {
        self.0.try_recv().ok()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    #[track_caller]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}

macro_rules! debug_by_name {
    ($($end:ident),*) => {$(
        impl<T> fmt::Debug for $end<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($end)).finish_non_exhaustive()
            }
        }
    )*};
}

debug_by_name!(Sender, SyncSender, Receiver);
