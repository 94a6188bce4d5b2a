//! Whatever panics, each value is dropped exactly once and the bag goes on working.

use std::sync::Arc;
use std::task::{Poll, RawWaker, RawWakerVTable, Waker};

use concurrent_bag::{BorrowError, ConcurrentBag, Counts, Lease};

use crate::support::*;

#[test]
fn each_value_is_dropped_once_by_whoever_has_it_last() {
    let drops = Drops::default();
    let bag = drops.bag(3);
    let removed = concurrent_bag::Reservation::remove(bag.reserve(ids(&bag)[1]).unwrap());
    bag.add(drops.value(3)).unwrap();
    bag.close();
    let refused = bag.add(drops.value(4));
    assert_eq!(drops.so_far(), []);
    drop(bag);
    assert_eq!(drops.so_far(), [0, 2, 3]);
    drop((removed, refused));
    assert_eq!(drops.so_far(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_holder_that_panics_gives_its_entries_back() {
    let drops = Drops::default();
    let bag = Arc::new(drops.bag(3));
    let held = (bag.reserve(ids(&bag)[0]), bag.borrow(), bag.borrow_owned());
    let task = Task::queued(&bag);
    assert_panics(move || {
        let _held = held;
        panic!("a holder panics on purpose");
    });
    drop(task.finish().unwrap());
    assert_eq!((bag.counts(), drops.so_far()), (Counts { free: 3, ..NOTHING }, vec![]));
}

#[test]
fn a_value_that_panics_as_the_bag_drops_it_does_not_spare_the_rest() {
    for faulty in 0..7 {
        let drops = Drops::default();
        let bag = drops.bag(7);
        bag.reserve(ids(&bag)[faulty]).unwrap().panics_when_dropped = true;
        assert_panics(|| drop(bag));
        assert_eq!(drops.so_far(), [0, 1, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn a_hook_that_panics_leaves_no_waiter_and_loses_no_value() {
    let drops = Drops::default();
    let bag = ConcurrentBag::with_demand_hook(|_| panic!("the hook panics on purpose"));
    bag.add(drops.value(0)).unwrap();
    let lease = bag.borrow().unwrap();
    assert_panics(|| bag.borrow());
    assert_eq!(bag.waiting(), 0);

    let mut future = bag.borrow_async();
    assert_panics(|| poll_with(&mut future, Waker::noop()));
    assert_panics(|| Lease::remove(lease));
    assert_eq!(drops.so_far(), [0]);

    drop(future);
    assert_eq!(bag.add(drops.value(1)).unwrap().slot(), 0);
    assert_eq!(bag.counts(), Counts { free: 1, ..NOTHING });
    drop(bag);
    assert_eq!(drops.so_far(), [0, 1]);
}

#[test]
fn a_waker_that_panics_when_woken_still_gets_its_entry() {
    let drops = Drops::default();
    let (bag, waker) = (drops.bag(1), waker_from(|| panic!("a waker panics on purpose")));
    let (lease, mut futures) = (bag.borrow(), [bag.borrow_async(), bag.borrow_async()]);
    assert!(futures.iter_mut().all(|future| poll_with(future, &waker).is_pending()));
    assert_panics(|| drop(lease));
    assert_panics(|| bag.add(drops.value(1)));
    for mut future in futures {
        assert!(matches!(poll_with(&mut future, &waker), Poll::Ready(Ok(_))));
    }
    assert_eq!(bag.counts(), Counts { free: 2, ..NOTHING });
    drop(bag);
    assert_eq!(drops.so_far(), [0, 1]);
}

#[test]
fn a_waker_that_panics_during_close_leaves_the_bag_closed() {
    let bag = ConcurrentBag::<u8>::new();
    let mut faulty = bag.borrow_async();
    assert!(poll_with(&mut faulty, &waker_from(|| panic!("on purpose"))).is_pending());
    let mut other = Task::queued(&bag);
    assert_panics(|| bag.close());
    assert!(bag.is_closed());
    assert_eq!(other.wakes(), 1);
    assert_eq!(other.poll().map(Result::err), Poll::Ready(Some(BorrowError::Closed)));
}

#[test]
#[allow(unsafe_code)]
fn a_waker_that_panics_when_cloned_does_not_poison_the_queue() {
    static VTABLE: RawWakerVTable =
        RawWakerVTable::new(|_| panic!("a waker panics on purpose"), drop, drop, drop);
    // SAFETY: the vtable's functions never look at the data.
    let waker = unsafe { Waker::from_raw(RawWaker::new(std::ptr::null(), &VTABLE)) };

    // On a thread of its own, so that a deadlock on the poisoned lock fails the test.
    let (sender, result) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let bag = ConcurrentBag::new();
        let mut task = Task::queued(&bag);
        assert_panics(|| poll_with(&mut bag.borrow_async(), &waker));
        assert_panics(|| poll_with(&mut task.future, &waker));
        assert_eq!(bag.waiting(), 1);
        bag.add('a').unwrap();
        sender.send(*task.finish().unwrap())
    });
    assert_eq!(result.recv_timeout(PATIENCE), Ok('a'));
}
