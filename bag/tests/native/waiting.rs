//! The queue: its order, handoffs, cancellation, timeouts and close.

use std::sync::{Arc, mpsc};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::{BorrowError, ConcurrentBag, Counts, EntryState, Lease, Tier};

use crate::support::*;

#[test]
fn requite_unreserve_and_add_each_hand_the_entry_to_a_task() {
    let bag = ConcurrentBag::new();
    let handed = |task| {
        assert_eq!(bag.counts(), Counts { in_use: 1, ..NOTHING });
        assert_eq!(bag.try_borrow().unwrap_err(), BorrowError::Empty);
        let lease = Task::finish(task).unwrap();
        assert_eq!((*lease, Lease::tier(&lease)), ('a', Tier::Handoff));
        lease
    };

    let task = Task::queued(&bag);
    let id = bag.add('a').unwrap();
    let lease = handed(task);

    let task = Task::queued(&bag);
    drop(lease);
    drop(handed(task));

    let reservation = bag.reserve(id).unwrap();
    let task = Task::queued(&bag);
    drop(reservation);
    drop(handed(task));
    assert_eq!(bag.entries().collect::<Vec<_>>(), [(id, EntryState::Free)]);
}

#[test]
fn tasks_are_served_oldest_first_however_they_come_and_go() {
    let bag = ConcurrentBag::new();
    let [a, b, mut c, d] = [(); 4].map(|()| Task::queued(&bag));
    drop((b, d));
    assert!(c.poll().is_pending());
    bag.add(0).unwrap();
    assert_eq!((a.wakes(), c.wakes(), bag.waiting()), (1, 0, 1));
    bag.add(1).unwrap();
    // These two join a queue in which everybody has been served and nobody has collected.
    let [e, f] = [(); 2].map(|()| Task::queued(&bag));
    (2..4).for_each(|value| _ = bag.add(value).unwrap());
    assert_eq!([f, e, c, a].map(|task| Lease::remove(task.finish().unwrap())), [3, 2, 1, 0]);
}

#[test]
fn a_future_does_nothing_until_it_is_polled() {
    let bag = bag_of([0]);
    let _future = bag.borrow_async();
    assert_eq!(bag.counts(), Counts { free: 1, ..NOTHING });
}

#[test]
fn only_the_latest_waker_is_woken_and_kept() {
    let bag = ConcurrentBag::new();
    let mut task = Task::queued(&bag);
    let outdated = std::mem::take(&mut task.wakes);
    assert!(task.poll().is_pending());
    assert_eq!(Arc::strong_count(&outdated), 1);
    bag.add(0).unwrap();
    assert_eq!(Arc::strong_count(&task.wakes), 1);
    assert_eq!(*task.finish().unwrap(), 0);
}

#[test]
fn a_cancelled_task_passes_on_its_entry() {
    let bag = ConcurrentBag::new();
    let [first, second] = [(); 2].map(|()| Task::queued(&bag));
    bag.add(0).unwrap();
    drop(first);
    assert_eq!((second.wakes(), bag.counts()), (1, Counts { in_use: 1, ..NOTHING }));
    drop(second);
    assert_eq!(bag.counts(), Counts { free: 1, ..NOTHING });
}

#[test]
fn a_finished_future_does_not_disturb_later_waiters_when_it_is_dropped() {
    let bag = ConcurrentBag::new();
    let mut finished = Task::queued(&bag);
    bag.add(0).unwrap();
    let lease = finished.poll();
    let next = Task::queued(&bag);
    drop((finished, lease));
    assert_eq!(*next.finish().unwrap(), 0);
}

#[test]
fn a_waker_may_use_the_bag() {
    let bag = Arc::new(ConcurrentBag::new());
    let (own, (sender, seen)) = (Arc::clone(&bag), mpsc::channel());
    let waker = waker_from(move || sender.send(own.waiting()).unwrap());
    let mut futures = [bag.borrow_async(), bag.borrow_async()];
    assert!(futures.iter_mut().all(|future| poll_with(future, &waker).is_pending()));
    bag.add(0).unwrap();
    bag.close();
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn a_timeout_is_never_early_and_leaves_no_waiter_behind() {
    let bag = Arc::new(ConcurrentBag::new());
    for timeout in [Duration::ZERO, Duration::from_nanos(1), Duration::from_millis(20)] {
        let start = Instant::now();
        assert_eq!(bag.borrow_timeout(timeout).unwrap_err(), BorrowError::Timeout);
        assert_eq!(bag.borrow_timeout_owned(timeout).unwrap_err(), BorrowError::Timeout);
        assert!(start.elapsed() >= 2 * timeout);
    }
    bag.add(0).unwrap();
    assert_eq!(bag.counts(), Counts { free: 1, ..NOTHING });
}

#[test]
fn a_long_timeout_waits_for_an_entry_through_stray_unparks() {
    let bag = ConcurrentBag::new();
    for timeout in [PATIENCE, Duration::from_secs(u64::MAX / 4), Duration::MAX] {
        thread::scope(|scope| {
            let (bag, pause) = (&bag, || thread::sleep(Duration::from_millis(5)));
            let waiter = scope.spawn(move || bag.borrow_timeout(timeout).map(Lease::remove));
            await_waiters(bag, 1);
            pause();
            waiter.thread().unpark();
            pause();
            bag.add('a').unwrap();
            assert_eq!(waiter.join().unwrap(), Ok('a'));
        });
    }
}

#[test]
fn close_wakes_every_kind_of_waiter() {
    let bag = Arc::new(ConcurrentBag::<u8>::new());
    let tasks = [(); 2].map(|()| Task::queued(&bag));
    let mut owned = Box::pin(bag.borrow_async_owned());
    assert!(poll_with(&mut owned, Waker::noop()).is_pending());
    thread::scope(|scope| {
        let threads = [
            scope.spawn(|| bag.borrow().err()),
            scope.spawn(|| bag.borrow_owned().err()),
            scope.spawn(|| bag.borrow_timeout(Duration::MAX).err()),
        ];
        await_waiters(&bag, 6);
        bag.close();
        assert_eq!(threads.map(|thread| thread.join().unwrap()), [Some(BorrowError::Closed); 3]);
    });
    assert_eq!(bag.waiting(), 0);
    assert_eq!(tasks.map(|task| task.finish().err()), [Some(BorrowError::Closed); 2]);
    let owned = poll_with(&mut owned, Waker::noop()).map(Result::err);
    assert_eq!(owned, Some(BorrowError::Closed).into());
}

#[test]
fn an_entry_that_was_handed_over_before_a_close_is_not_lost() {
    let bag = ConcurrentBag::new();
    let [collects, cancels] = [(); 2].map(|()| Task::queued(&bag));
    (0..2).for_each(|value| _ = bag.add(value).unwrap());
    bag.close();
    drop(cancels);
    assert_eq!(*collects.finish().unwrap(), 0);
    assert_eq!(bag.counts(), Counts { free: 2, ..NOTHING });
}
