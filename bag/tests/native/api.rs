//! Each public call's result, with nobody waiting.

use std::cell::Cell;
use std::error::Error;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use concurrent_bag::EntryState::{Free, InUse, Reserved};
use concurrent_bag::{
    AddError, Borrow, BorrowError, ConcurrentBag, Counts, Lease, OwnedLease, Reservation, Tier,
};

use crate::support::*;

#[test]
fn a_new_bag_is_open_and_empty() {
    for bag in [ConcurrentBag::<u8>::new(), ConcurrentBag::default()] {
        assert!(!bag.is_closed());
        assert_eq!(bag.counts(), NOTHING);
        assert_eq!(bag.entries().count(), 0);
        assert_eq!(bag.try_borrow().unwrap_err(), BorrowError::Empty);
    }
}

#[test]
fn each_kind_of_borrow_lends_the_value_as_its_last_holder_left_it() {
    let bag = Arc::new(bag_of([0]));
    let count = |value: &mut u32| std::mem::replace(value, *value + 1);
    let Poll::Ready(first) = poll_with(&mut bag.borrow_async(), Waker::noop()) else { panic!() };
    assert_eq!(count(&mut first.unwrap()), 0);
    assert_eq!(count(&mut bag.try_borrow().unwrap()), 1);
    assert_eq!(count(&mut bag.borrow().unwrap()), 2);
    assert_eq!(count(&mut bag.borrow_timeout(Duration::ZERO).unwrap()), 3);
    assert_eq!(count(&mut bag.try_borrow_owned().unwrap()), 4);
    assert_eq!(count(&mut bag.borrow_owned().unwrap()), 5);
    assert_eq!(count(&mut bag.borrow_timeout_owned(Duration::ZERO).unwrap()), 6);
    assert_eq!(count(&mut bag.reserve(ids(&bag)[0]).unwrap()), 7);
    let last = poll_with(&mut Box::pin(bag.borrow_async_owned()), Waker::noop());
    assert_eq!(last.map(|lease| *lease.unwrap()), Poll::Ready(8));
}

#[test]
fn an_entry_has_one_holder_until_it_is_given_back() {
    let bag = Arc::new(ConcurrentBag::new());
    let id = bag.add('a').unwrap();
    let assert_held = |state| {
        assert_eq!(bag.entries().collect::<Vec<_>>(), [(id, state)]);
        assert_eq!(bag.try_borrow().unwrap_err(), BorrowError::Empty);
        assert_eq!(bag.try_borrow_owned().unwrap_err(), BorrowError::Empty);
        assert!(bag.reserve(id).is_none());
    };

    let lease = bag.try_borrow().unwrap();
    assert_eq!((*lease, Lease::id(&lease)), ('a', id));
    assert_held(InUse);
    Lease::requite(lease);

    let reservation = bag.reserve(id).unwrap();
    assert_eq!((*reservation, Reservation::id(&reservation)), ('a', id));
    assert_held(Reserved);
    Reservation::unreserve(reservation);

    let owned = bag.try_borrow_owned().unwrap();
    assert_eq!((*owned, OwnedLease::id(&owned)), ('a', id));
    assert_held(InUse);
    OwnedLease::requite(owned);

    assert_eq!(bag.entries().collect::<Vec<_>>(), [(id, Free)]);
}

#[test]
fn each_kind_of_holder_can_remove_its_entry() {
    let bag = Arc::new(ConcurrentBag::new());
    bag.add('a').unwrap();
    assert_eq!(Lease::remove(bag.try_borrow().unwrap()), 'a');
    let id = bag.add('b').unwrap();
    assert_eq!(Reservation::remove(bag.reserve(id).unwrap()), 'b');
    bag.add('c').unwrap();
    assert_eq!(OwnedLease::remove(bag.try_borrow_owned().unwrap()), 'c');
    assert_eq!(bag.counts(), NOTHING);
    assert_eq!(bag.try_borrow().unwrap_err(), BorrowError::Empty);
}

#[test]
fn counts_tell_the_states_apart() {
    let bag = bag_of(0..9);
    let _reserved: Vec<_> = ids(&bag)[..2].iter().map(|&id| bag.reserve(id).unwrap()).collect();
    let mut leases = drain(&bag);
    let task = Task::queued(&bag);
    assert_eq!(bag.counts(), Counts { free: 0, in_use: 7, reserved: 2, waiting: 1 });
    drop(task);
    leases.truncate(3);
    assert_eq!(bag.counts(), Counts { free: 4, in_use: 3, reserved: 2, waiting: 0 });
}

#[test]
fn a_bag_grows_without_moving_or_losing_an_entry() {
    let bag = bag_of([0]);
    let first = bag.try_borrow().unwrap();
    let added: Vec<_> = (1..300).map(|value| bag.add(value).unwrap()).collect();
    assert_eq!(*first, 0);
    assert_eq!(ids(&bag)[1..], added);
    for (id, value) in added.into_iter().zip(1..) {
        assert_eq!((id.slot(), id.generation(), *bag.reserve(id).unwrap()), (value, 0, value));
    }
    assert_eq!(drain(&bag).len(), 299);
}

#[test]
fn a_closed_bag_refuses_borrows_and_hands_values_back() {
    let bag = Arc::new(bag_of([1, 2]));
    let lease = bag.try_borrow().unwrap();
    bag.close();
    bag.close();
    assert!(bag.is_closed());
    let closed = Some(BorrowError::Closed);
    assert_eq!(bag.try_borrow().err(), closed);
    assert_eq!(bag.borrow().err(), closed);
    assert_eq!(bag.borrow_timeout(Duration::MAX).err(), closed);
    assert_eq!(bag.try_borrow_owned().err(), closed);
    assert_eq!(bag.borrow_owned().err(), closed);
    assert_eq!(bag.borrow_timeout_owned(Duration::ZERO).err(), closed);
    let polled = poll_with(&mut bag.borrow_async(), Waker::noop());
    assert_eq!(polled.map(Result::err), Poll::Ready(closed));
    assert_eq!(bag.add(3), Err(AddError(3)));
    assert_eq!(bag.add(4).unwrap_err().into_inner(), 4);

    drop(lease);
    let left = ids(&bag).into_iter().map(|id| Reservation::remove(bag.reserve(id).unwrap()));
    assert_eq!(left.collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn an_owned_lease_keeps_its_bag_alive() {
    let drops = Drops::default();
    let lease = Arc::new(drops.bag(2)).borrow_owned().unwrap();
    assert_eq!(drops.so_far(), []);
    std::thread::spawn(move || drop(lease)).join().unwrap();
    assert_eq!(drops.so_far(), [0, 1]);
}

#[test]
fn an_owned_lease_knows_its_tier() {
    let bag = Arc::new(bag_of([0]));
    let tier = || OwnedLease::tier(&bag.try_borrow_owned().unwrap());
    assert_eq!(on_a_new_thread(|| [tier(), tier()]), [Tier::Scan, Tier::Recent]);
}

#[test]
fn errors_say_what_happened() {
    struct NotDebug;

    let shown = |error: &dyn Error| format!("{error:?}: {error}");
    assert_eq!(shown(&BorrowError::Empty), "Empty: no entry is free");
    assert_eq!(shown(&BorrowError::Timeout), "Timeout: timed out waiting for an entry");
    assert_eq!(shown(&BorrowError::Closed), "Closed: the bag is closed");
    assert_eq!(shown(&AddError(NotDebug)), "AddError(..): the bag is closed");
}

#[test]
fn debug_shows_ids_values_and_counts() {
    let bag = Arc::new(bag_of(['a', 'b']));
    let _first = bag.reserve(ids(&bag)[0]);
    Lease::remove(bag.try_borrow().unwrap());
    bag.add('c').unwrap();
    Lease::remove(bag.try_borrow().unwrap());
    let id = bag.add('d').unwrap();
    assert_eq!(format!("{:?}", bag.try_borrow().unwrap()), "Lease(EntryId(1.2), 'd')");
    assert_eq!(format!("{:?}", bag.try_borrow_owned().unwrap()), "OwnedLease(EntryId(1.2), 'd')");
    assert_eq!(format!("{:?}", bag.reserve(id).unwrap()), "Reservation(EntryId(1.2), 'd')");
    assert_eq!(
        format!("{bag:?}"),
        "ConcurrentBag { counts: Counts { free: 1, in_use: 0, reserved: 1, waiting: 0 }, closed: false }"
    );
    let empty = ConcurrentBag::<u8>::new();
    assert_eq!(format!("{:?}", empty.borrow_async()), "Borrow { queued: false }");
    assert_eq!(format!("{:?}", Task::queued(&empty).future), "Borrow { queued: true }");
}

/// Whether a type meets a bound: an inherent constant hides the trait's only where it applies.
macro_rules! is {
    ($type:ty: $($bound:tt)+) => {{
        struct Probe<T>(T);
        #[allow(dead_code)]
        trait Otherwise { const IS: bool = false; }
        impl<T> Otherwise for Probe<T> {}
        #[allow(dead_code)]
        impl<T: $($bound)+> Probe<T> { const IS: bool = true; }
        <Probe<$type>>::IS
    }};
}

#[test]
fn the_bag_is_shared_like_a_mutex_and_its_guards_like_references() {
    /// Sync, and not Send.
    type Guard = std::sync::MutexGuard<'static, u8>;

    macro_rules! send_and_sync {
        ($($type:tt)+) => {
            [
                (is!($($type)+ u8>: Send), is!($($type)+ u8>: Sync)),
                (is!($($type)+ Cell<u8>>: Send), is!($($type)+ Cell<u8>>: Sync)),
                (is!($($type)+ Guard>: Send), is!($($type)+ Guard>: Sync)),
            ]
        };
    }
    let hides_its_values = [(true, true), (true, true), (false, false)];
    assert_eq!(send_and_sync!(ConcurrentBag<), hides_its_values);
    assert_eq!(send_and_sync!(Borrow<'static,), hides_its_values);
    let shows_its_value = [(true, true), (true, false), (false, false)];
    assert_eq!(send_and_sync!(Lease<'static,), shows_its_value);
    assert_eq!(send_and_sync!(Reservation<'static,), shows_its_value);
    assert_eq!(send_and_sync!(OwnedLease<), shows_its_value);

    const { assert!(is!(ConcurrentBag<u8>: UnwindSafe + RefUnwindSafe)) };
    const { assert!(is!(Borrow<'static, std::marker::PhantomPinned>: Unpin)) };
}
