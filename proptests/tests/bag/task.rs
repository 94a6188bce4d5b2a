//! The things that a sequence keeps between steps: values, guards and pending borrows.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Sender;
use std::task::{Context, Poll, Wake, Waker};

use bagcheck::contract::EntryNo;
use bagcheck::sync::engine::ThreadNo;
use concurrent_bag::{BorrowError, ConcurrentBag, EntryId, Lease, OwnedLease, Reservation};

pub type Bag = Arc<ConcurrentBag<Value>>;
pub type Borrowed<'a> = Result<Guard<'a>, BorrowError>;

/// Reports its own drop.
pub struct Value {
    pub number: EntryNo,
    pub drops: Sender<EntryNo>,
}

impl Drop for Value {
    fn drop(&mut self) {
        // Nobody listens once a case has failed.
        let _ = self.drops.send(self.number);
    }
}

pub enum Guard<'a> {
    Leased(Lease<'a, Value>),
    Owned(OwnedLease<Value>),
    Reserved(Reservation<'a, Value>),
}

impl Guard<'_> {
    pub fn names(&self) -> (EntryId, EntryNo) {
        match self {
            Self::Leased(lease) => (Lease::id(lease), lease.number),
            Self::Owned(lease) => (OwnedLease::id(lease), lease.number),
            Self::Reserved(reservation) => (Reservation::id(reservation), reservation.number),
        }
    }

    pub fn remove(self) -> Value {
        match self {
            Self::Leased(lease) => Lease::remove(lease),
            Self::Owned(lease) => OwnedLease::remove(lease),
            Self::Reserved(reservation) => Reservation::remove(reservation),
        }
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// Where a pending borrow stands, going by the wake-ups that it has had.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Standing {
    Asleep,
    Handed,
    Refused,
}

pub struct Task<'a> {
    pub thread: ThreadNo,
    pub standing: Standing,
    future: Pin<Box<dyn Future<Output = Borrowed<'a>> + 'a>>,
    /// Only the waker of the latest poll counts.
    flag: Arc<Flag>,
}

impl<'a> Task<'a> {
    pub fn new(bag: &'a Bag, thread: ThreadNo, owned: bool) -> Self {
        let future = Box::pin(async move {
            match owned {
                true => bag.borrow_async_owned().await.map(Guard::Owned),
                false => bag.borrow_async().await.map(Guard::Leased),
            }
        });
        Self { thread, standing: Standing::Asleep, future, flag: Arc::default() }
    }

    pub fn is_woken(&self) -> bool {
        self.flag.0.load(Relaxed)
    }

    pub fn poll(&mut self, new_waker: bool) -> Poll<Borrowed<'a>> {
        if new_waker {
            self.flag = Arc::default();
        }
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.flag))))
    }
}
