//! Values that count their drops, and a borrow that is polled by hand.

use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use concurrent_bag::{Borrow, BorrowError, ConcurrentBag, Counts, EntryId, Lease};

/// Only a broken bag makes a test wait this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn bag_of<T>(values: impl IntoIterator<Item = T>) -> ConcurrentBag<T> {
    let bag = ConcurrentBag::new();
    values.into_iter().for_each(|value| _ = bag.add(value).unwrap());
    bag
}

pub fn ids<T>(bag: &ConcurrentBag<T>) -> Vec<EntryId> {
    bag.entries().map(|(id, _)| id).collect()
}

pub fn drain<T>(bag: &ConcurrentBag<T>) -> Vec<Lease<'_, T>> {
    std::iter::from_fn(|| bag.try_borrow().ok()).collect()
}

pub const NOTHING: Counts = Counts { free: 0, in_use: 0, reserved: 0, waiting: 0 };

/// Runs `f` on a thread that has no hints.
pub fn on_a_new_thread<R: Send>(f: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(f).join().unwrap())
}

#[track_caller]
pub fn await_waiters<T>(bag: &ConcurrentBag<T>, count: usize) {
    let start = Instant::now();
    while bag.waiting() != count {
        assert!(start.elapsed() < PATIENCE, "{} wait, not {count}", bag.waiting());
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Makes numbered values, and logs their drops.
#[derive(Default)]
pub struct Drops(Arc<Mutex<Vec<u32>>>);

pub struct Value {
    number: u32,
    log: Arc<Mutex<Vec<u32>>>,
    pub panics_when_dropped: bool,
}

impl Drops {
    pub fn value(&self, number: u32) -> Value {
        Value { number, log: Arc::clone(&self.0), panics_when_dropped: false }
    }

    pub fn bag(&self, size: u32) -> ConcurrentBag<Value> {
        bag_of((0..size).map(|number| self.value(number)))
    }

    /// Sorted, with repeats.
    pub fn so_far(&self) -> Vec<u32> {
        let mut dropped = self.0.lock().unwrap().clone();
        dropped.sort();
        dropped
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        self.log.lock().unwrap().push(self.number);
        assert!(!self.panics_when_dropped, "a value panics on purpose");
    }
}

/// A waker that counts.
#[derive(Default)]
pub struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// A waker that runs a closure.
pub fn waker_from(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Calls<F>(F);

    impl<F: Fn()> Wake for Calls<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }

    Arc::new(Calls(on_wake)).into()
}

pub fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// A `borrow_async` that has been polled, and found nothing.
pub struct Task<'a, T> {
    pub future: Borrow<'a, T>,
    pub wakes: Arc<Wakes>,
}

impl<'a, T> Task<'a, T> {
    #[track_caller]
    pub fn queued(bag: &'a ConcurrentBag<T>) -> Self {
        let mut task = Self { future: bag.borrow_async(), wakes: Arc::default() };
        assert!(task.poll().is_pending());
        task
    }

    pub fn poll(&mut self) -> Poll<Result<Lease<'a, T>, BorrowError>> {
        poll_with(&mut self.future, &Arc::clone(&self.wakes).into())
    }

    pub fn wakes(&self) -> usize {
        self.wakes.0.load(SeqCst)
    }

    /// Its result, which must have been announced by one wake-up.
    #[track_caller]
    pub fn finish(mut self) -> Result<Lease<'a, T>, BorrowError> {
        assert_eq!(self.wakes(), 1);
        let Poll::Ready(result) = self.poll() else { panic!("it was woken for nothing") };
        result
    }
}

#[track_caller]
pub fn assert_panics<R>(f: impl FnOnce() -> R) {
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).is_err());
}
