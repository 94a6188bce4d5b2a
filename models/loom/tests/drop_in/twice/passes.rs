//! Correct models, which both must pass.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::task::Poll;

use super::loom;
use super::loom::cell::UnsafeCell;
use super::loom::future::{AtomicWaker, block_on};
use super::loom::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use super::loom::sync::atomic::{AtomicBool, AtomicUsize, fence};
use super::loom::sync::{Mutex, Notify, RwLock, mpsc};
use super::loom::thread;
use super::support::{race, read, write};

#[test]
fn a_spin_that_yields_and_fences() {
    loom::model(|| {
        let publish = |(cell, ready): &(UnsafeCell<u8>, AtomicBool)| {
            write(cell);
            fence(Release);
            ready.store(true, Relaxed);
        };
        race((UnsafeCell::new(0), AtomicBool::new(false)), publish, |(cell, ready)| {
            while !ready.load(Relaxed) {
                thread::yield_now();
            }
            fence(Acquire);
            assert_eq!(read(cell), 1);
        });
    });
}

#[test]
fn a_spin_that_counts_its_turns() {
    loom::model(|| {
        let count = |ready: &AtomicBool| {
            let mut turns = 0u64;
            while !ready.load(Acquire) {
                turns += 1;
                thread::yield_now();
            }
            turns
        };
        let ((), turns) = race(AtomicBool::new(false), |ready| ready.store(true, Release), count);
        assert!(turns < 1000);
    });
}

#[test]
fn a_release_that_is_the_last_thing_in_an_access() {
    loom::model(|| {
        let publish = |(cell, ready): &(UnsafeCell<u8>, AtomicBool)| {
            cell.with_mut(|_| _ = (ready.load(Relaxed), ready.store(true, Release)));
        };
        let state = (UnsafeCell::new(0), AtomicBool::new(false));
        race(state, publish, |(cell, ready)| ready.load(Acquire).then(|| read(cell)));
    });
}

#[test]
fn locks_guard_cells() {
    loom::model(|| {
        let add = |mutex: &Mutex<UnsafeCell<u8>>| write(&mutex.lock().unwrap());
        race(Mutex::new(UnsafeCell::new(0)), add, add);
        let lock = RwLock::new(UnsafeCell::new(0));
        let ((), seen) =
            race(lock, |it| write(&it.write().unwrap()), |it| read(&it.read().unwrap()));
        assert!(seen <= 1);
    });
}

#[test]
fn a_message_orders_what_came_before_it() {
    loom::model(|| {
        let (sender, receiver) = mpsc::channel();
        let send = move |cell: &_| _ = (write(cell), sender.send(()));
        race(UnsafeCell::new(0), send, |cell| {
            assert_eq!(receiver.recv().map(|()| read(cell)), Ok(1))
        });
    });
}

#[test]
fn park_does_not_wake_for_no_reason() {
    loom::model(|| {
        let main = thread::current();
        race(
            UnsafeCell::new(0),
            move |cell| _ = (write(cell), main.unpark()),
            |cell| {
                thread::park();
                assert_eq!(read(cell), 1);
            },
        );
    });
}

#[test]
fn a_notification_is_kept() {
    loom::model(|| {
        let state = (AtomicBool::new(false), Notify::new());
        race(
            state,
            |(ready, notify)| _ = (ready.store(true, Release), notify.notify()),
            |(ready, notify)| {
                while !ready.load(Acquire) {
                    notify.wait();
                }
            },
        );
    });
}

#[test]
fn a_future_that_registers_before_it_looks() {
    loom::model(|| {
        let state = (AtomicBool::new(false), AtomicWaker::new());
        race(
            state,
            |(ready, waker)| _ = (ready.store(true, Release), waker.wake()),
            |(ready, waker)| {
                block_on(poll_fn(|context| {
                    waker.register_by_ref(context.waker());
                    if ready.load(Acquire) { Poll::Ready(()) } else { Poll::Pending }
                }));
            },
        );
    });
}

#[test]
fn a_lazy_static_starts_afresh_and_what_it_owns_is_no_leak() {
    loom::lazy_static! {
        static ref SUM: loom::sync::Arc<AtomicUsize> = Default::default();
    }
    loom::model(|| {
        let (theirs, ours) = race((), |()| SUM.fetch_add(1, SeqCst), |()| SUM.fetch_add(1, SeqCst));
        assert_eq!(theirs + ours, 1);
    });
}

#[test]
fn outcomes_are_collected_outside_the_model() {
    static OUTCOMES: std::sync::Mutex<BTreeSet<usize>> = std::sync::Mutex::new(BTreeSet::new());
    loom::model(|| {
        let count = |value: &AtomicUsize| (1..=3).for_each(|next| value.store(next, Relaxed));
        let (seen, ()) = race(AtomicUsize::new(0), |value| value.load(Relaxed), count);
        OUTCOMES.lock().unwrap().insert(seen);
    });
    assert_eq!(*OUTCOMES.lock().unwrap(), [0, 1, 2, 3].into());
}

#[test]
fn an_attempt_misses_no_unlock() {
    loom::model(|| {
        let hold = |(lock, is_done): &(Mutex<()>, AtomicBool)| {
            drop(lock.lock());
            is_done.store(true, Relaxed);
        };
        race((Mutex::new(()), AtomicBool::new(false)), hold, |(lock, is_done)| {
            assert!(!is_done.load(Relaxed) || lock.try_lock().is_ok());
        });
    });
}

#[test]
fn the_last_owner_of_std_s_arc_may_drop_what_others_used() {
    loom::model(|| {
        let ours = std::sync::Arc::new((AtomicUsize::new(0), Mutex::new(())));
        let theirs = std::sync::Arc::clone(&ours);
        thread::spawn(move || (theirs.0.load(Relaxed), drop(theirs.1.lock())));
        ours.0.store(1, Relaxed);
    });
}
