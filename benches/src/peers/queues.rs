//! The designs that HikariCP replaced: the free entries in one shared container.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use crossbeam_queue::ArrayQueue;
use parking_lot::{Condvar, Mutex};

use crate::drive;
use crate::pool::{self, Blocking, Entry, Lease, Owning, Pool, Resizing, Trying};
use crate::round::Round;
use crate::workload::Workload;

/// A container of free entries.
pub trait Store: Send + Sync + 'static {
    /// An empty one.
    fn with_capacity(capacity: usize) -> Self;
    /// Puts an entry in. There is always room.
    fn put(&self, entry: Entry);
    /// Takes an entry out, if there is one.
    fn try_take(&self) -> Option<Entry>;
}

/// A container that a thread can wait on.
pub trait WaitingStore: Store {
    /// Waits for an entry, for ever if there is no timeout.
    fn take(&self, timeout: Option<Duration>) -> Option<Entry>;
}

/// The pool that a container makes.
pub struct Queued<S>(S);

/// Plays the workloads that need no waiting.
pub fn play<S: Store>(workload: &Workload) -> Option<Round> {
    drive::trying::<Queued<S>>(workload)
        .or_else(|| drive::owning::<Queued<S>>(workload))
        .or_else(|| drive::resizing::<Queued<S>>(workload))
}

/// Plays those too in which threads wait.
pub fn play_waiting<S: WaitingStore>(workload: &Workload) -> Option<Round> {
    drive::blocking::<Queued<S>>(workload).or_else(|| play::<S>(workload))
}

/// A blocking queue. The bounded flavour never allocates.
pub struct Channel(Sender<Entry>, Receiver<Entry>);

impl Store for Channel {
    fn with_capacity(capacity: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(capacity);
        Self(sender, receiver)
    }

    #[inline(always)]
    fn put(&self, entry: Entry) {
        self.0.send(entry).expect("the pool keeps the receiver");
    }

    #[inline(always)]
    fn try_take(&self) -> Option<Entry> {
        self.1.try_recv().ok()
    }
}

impl WaitingStore for Channel {
    #[inline(always)]
    fn take(&self, timeout: Option<Duration>) -> Option<Entry> {
        match timeout {
            None => self.1.recv().ok(),
            // Trying first spares a look at the clock.
            Some(timeout) => self.try_take().or_else(|| self.1.recv_timeout(timeout).ok()),
        }
    }
}

/// A lock-free queue.
pub type LockFree = ArrayQueue<Entry>;

impl Store for LockFree {
    fn with_capacity(capacity: usize) -> Self {
        Self::new(capacity)
    }

    #[inline(always)]
    fn put(&self, entry: Entry) {
        self.push(entry).expect("the queue has room for every entry");
    }

    #[inline(always)]
    fn try_take(&self) -> Option<Entry> {
        self.pop()
    }
}

/// A stack under a mutex. parking_lot's condvar makes no system call while nobody waits.
pub struct Monitor(Mutex<Vec<Entry>>, Condvar);

impl Store for Monitor {
    fn with_capacity(capacity: usize) -> Self {
        Self(Mutex::new(Vec::with_capacity(capacity)), Condvar::new())
    }

    #[inline(always)]
    fn put(&self, entry: Entry) {
        self.0.lock().push(entry);
        self.1.notify_one();
    }

    #[inline(always)]
    fn try_take(&self) -> Option<Entry> {
        self.0.lock().pop()
    }
}

impl WaitingStore for Monitor {
    #[inline(always)]
    fn take(&self, timeout: Option<Duration>) -> Option<Entry> {
        let mut free = self.0.lock();
        if free.is_empty() {
            let empty = |free: &mut Vec<Entry>| free.is_empty();
            match timeout {
                None => self.1.wait_while(&mut free, empty),
                Some(left) => _ = self.1.wait_while_until(&mut free, empty, Instant::now() + left),
            }
        }
        free.pop()
    }
}

/// An entry and the way back, which is a reference or an `Arc`.
struct Guard<S: Store, H: Deref<Target = Queued<S>>>(Entry, H);

impl<S: Store, H: Deref<Target = Queued<S>>> Deref for Guard<S, H> {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl<S: Store, H: Deref<Target = Queued<S>>> DerefMut for Guard<S, H> {
    fn deref_mut(&mut self) -> &mut Entry {
        &mut self.0
    }
}

impl<S: Store, H: Deref<Target = Queued<S>>> Drop for Guard<S, H> {
    #[inline(always)]
    fn drop(&mut self) {
        self.1.0.put(self.0);
    }
}

impl<S: Store> Pool for Queued<S> {
    fn filled(entries: usize) -> Self {
        pool::fill(entries)
    }
}

impl<S: Store> Trying for Queued<S> {
    #[inline(always)]
    fn try_borrow(&self) -> Option<impl Lease> {
        Some(Guard(self.0.try_take()?, self))
    }
}

impl<S: WaitingStore> Blocking for Queued<S> {
    #[inline(always)]
    fn borrow(&self) -> impl Lease {
        Guard(self.0.take(None).expect("a wait with no timeout gets an entry"), self)
    }

    #[inline(always)]
    fn borrow_timeout(&self, timeout: Duration) -> Option<impl Lease> {
        Some(Guard(self.0.take(Some(timeout))?, self))
    }
}

impl<S: Store> Owning for Queued<S> {
    #[inline(always)]
    fn try_borrow_owned(pool: &Arc<Self>) -> Option<impl Lease + 'static> {
        Some(Guard(pool.0.try_take()?, Arc::clone(pool)))
    }
}

impl<S: Store> Resizing for Queued<S> {
    fn empty(capacity: usize) -> Self {
        Self(S::with_capacity(capacity))
    }

    #[inline(always)]
    fn add(&self, entry: Entry) {
        self.0.put(entry);
    }

    #[inline(always)]
    fn try_remove(&self) -> Option<Entry> {
        self.0.try_take()
    }
}
