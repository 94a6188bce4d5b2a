//! What safe code can do to a bag: forget its guards, keep old ids, and use it as a thread ends.

use std::cell::RefCell;
use std::mem::forget;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use concurrent_bag::{BorrowError, ConcurrentBag, Counts, Lease, Reservation};

use crate::support::*;

#[test]
fn forgotten_guards_keep_their_entries_until_the_bag_drops_them() {
    let drops = Drops::default();
    let bag = drops.bag(3);
    forget(bag.reserve(ids(&bag)[0]));
    forget(bag.try_borrow());
    assert_eq!(bag.counts(), Counts { free: 1, in_use: 1, reserved: 1, waiting: 0 });
    assert_eq!((drain(&bag).len(), drops.so_far()), (1, vec![]));
    drop(bag);
    assert_eq!(drops.so_far(), [0, 1, 2]);
}

#[test]
fn a_forgotten_future_keeps_one_entry_and_no_more() {
    let drops = Drops::default();
    let bag = drops.bag(0);
    forget(Task::queued(&bag).future);
    let next = Task::queued(&bag);
    (0..2).for_each(|number| _ = bag.add(drops.value(number)).unwrap());
    drop(next.finish().unwrap());
    assert_eq!(bag.counts(), Counts { free: 1, in_use: 1, ..NOTHING });
    drop(bag);
    assert_eq!(drops.so_far(), [0, 1]);
}

#[test]
fn a_forgotten_futures_waker_is_dropped_with_the_bag() {
    let bag = ConcurrentBag::<u8>::new();
    let Task { future, wakes } = Task::queued(&bag);
    forget(future);
    drop(bag);
    assert_eq!(Arc::strong_count(&wakes), 1);
}

#[test]
fn a_stale_id_never_reserves_the_slots_next_entry() {
    let bag = ConcurrentBag::new();
    let mut stale = Vec::new();
    for generation in 0..10 {
        let id = bag.add(generation).unwrap();
        assert_eq!((id.slot(), id.generation()), (0, generation));
        assert!(stale.iter().all(|&old| old != id && bag.reserve(old).is_none()));
        assert_eq!(Reservation::remove(bag.reserve(id).unwrap()), generation);
        assert!(bag.reserve(id).is_none());
        stale.push(id);
    }
}

#[test]
fn a_foreign_id_reserves_nothing_even_after_its_bag_has_gone() {
    let foreign = ids(&bag_of(0..20));
    let bag = bag_of(0..2);
    assert!(foreign.iter().all(|&id| bag.reserve(id).is_none() && !ids(&bag).contains(&id)));
    assert_eq!(bag.counts(), Counts { free: 2, ..NOTHING });
}

/// Runs `at_exit` in a thread-local's destructor, once on each side of the bag's own.
fn as_a_thread_ends<F: FnOnce() + 'static>(at_exit: impl Fn() -> F + Sync) {
    struct AtExit(Option<Box<dyn FnOnce()>>);

    impl Drop for AtExit {
        fn drop(&mut self) {
            self.0.take().unwrap()();
        }
    }

    thread_local!(static AT_EXIT: RefCell<Option<AtExit>> = const { RefCell::new(None) });

    let wait = || assert!(ConcurrentBag::<u8>::new().borrow_timeout(Duration::ZERO).is_err());
    for bag_first in [false, true] {
        on_a_new_thread(|| {
            bag_first.then(wait);
            AT_EXIT.set(Some(AtExit(Some(Box::new(at_exit())))));
            wait();
        });
    }
}

#[test]
fn a_lease_can_be_dropped_in_a_thread_locals_destructor() {
    let bag = Arc::new(bag_of([0]));
    as_a_thread_ends(|| {
        let mut lease = bag.try_borrow_owned().unwrap();
        move || *lease += 1
    });
    assert_eq!(*bag.try_borrow().unwrap(), 2);
}

#[test]
fn a_thread_can_block_in_a_thread_locals_destructor() {
    let (bag, (sender, results)) = (Arc::new(ConcurrentBag::new()), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(|| {
            as_a_thread_ends(|| {
                let (bag, sender) = (Arc::clone(&bag), sender.clone());
                move || {
                    let nothing = ConcurrentBag::<u8>::new().borrow_timeout(Duration::ZERO).err();
                    sender.send((nothing, bag.borrow().map(Lease::remove))).unwrap();
                }
            });
        });
        for value in 0..2 {
            await_waiters(&bag, 1);
            bag.add(value).unwrap();
            assert_eq!(results.recv_timeout(PATIENCE), Ok((Some(BorrowError::Timeout), Ok(value))));
        }
    });
}

#[test]
fn a_detached_lease_cannot_be_attached_to_another_bag() {
    let [own, other] = ['a', 'b'].map(|value| {
        let bag = ConcurrentBag::new();
        bag.add(value).unwrap();
        bag
    });
    let detached = Lease::detach(own.try_borrow().unwrap());
    assert_panics(|| drop(detached.attach(&other)));
    assert_eq!(*other.try_borrow().unwrap(), 'b');
}
