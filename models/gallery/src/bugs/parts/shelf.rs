//! The textbook pool: a vector, a mutex and a condition variable.

use std::hash::Hash;

use bagcheck::{Entry, Setup};
use bagcheck_sync::{Condvar, Mutex, MutexGuard};

#[derive(Hash)]
pub(crate) struct Stock<T> {
    pub(crate) idle: Vec<T>,
    /// How many more connections may be opened.
    pub(crate) room: usize,
    pub(crate) closed: bool,
}

pub(crate) struct Shelf<T = Entry> {
    stock: Mutex<Stock<T>>,
    pub(crate) changed: Condvar,
}

impl Shelf {
    /// For a pool that is given its entries.
    pub(crate) fn full(setup: &Setup) -> Self {
        Self::new(setup.entries(), 0)
    }
}

impl<T: Hash> Shelf<T> {
    /// For a pool that makes its own.
    pub(crate) fn empty(setup: &Setup) -> Self {
        Self::new(Vec::new(), setup.size())
    }

    fn new(idle: Vec<T>, room: usize) -> Self {
        Self { stock: Mutex::hashed(Stock { idle, room, closed: false }), changed: Condvar::new() }
    }

    #[track_caller]
    pub(crate) fn lock(&self) -> MutexGuard<'_, Stock<T>> {
        self.stock.lock().unwrap()
    }

    /// Takes the lock once there is an idle entry or room for one, or the shelf is closed.
    #[track_caller]
    pub(crate) fn wait(&self) -> MutexGuard<'_, Stock<T>> {
        let is_bare =
            |stock: &mut Stock<T>| stock.idle.is_empty() && stock.room == 0 && !stock.closed;
        self.changed.wait_while(self.lock(), is_bare).unwrap()
    }

    /// Waits for an idle entry, or else takes up the room for one and returns `None`.
    #[track_caller]
    pub(crate) fn claim(&self) -> Option<T> {
        let mut stock = self.wait();
        let idle = stock.idle.pop();
        stock.room -= usize::from(idle.is_none());
        idle
    }

    #[track_caller]
    pub(crate) fn put(&self, value: T) {
        self.lock().idle.push(value);
        self.changed.notify_one();
    }

    #[track_caller]
    pub(crate) fn free_room(&self) {
        self.lock().room += 1;
        self.changed.notify_one();
    }

    /// Closes a connection, and only then frees its room.
    #[track_caller]
    pub(crate) fn discard(&self, value: T) {
        drop(value);
        self.free_room();
    }
}
