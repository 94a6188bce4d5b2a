//! The primitives do all that std allows, and order no more than it promises.

use std::cell::Cell;
use std::time::Duration;

use bagcheck_explore::Failure::{DataRace, Deadlock, Panic};
use bagcheck_explore::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use bagcheck_explore::sync::atomic::{AtomicBool, AtomicUsize, fence};
use bagcheck_explore::sync::cell::Plain;
use bagcheck_explore::sync::{self, Arc, Condvar, Mutex, Once, OnceLock, RwLock, mpsc, thread};

use crate::races::in_turn;
use crate::{OnDrop, fails, has_outcomes, passes, race};

/// One thread writes a cell and calls `first`. Later, with nothing else to order the two, another
/// calls `second`, and reads the cell if that returns true.
fn carry(first: impl FnOnce() + Send, second: impl FnOnce() -> bool) {
    let cell = Plain::new(0);
    let write = || _ = (cell.replace(1), first());
    in_turn(Relaxed, Relaxed, write, || _ = second().then(|| cell.get()));
}

fn carry_through_a_lock(first: fn(&RwLock<()>), second: fn(&RwLock<()>) -> bool) {
    let lock = RwLock::new(());
    carry(|| first(&lock), || second(&lock));
}

#[test]
fn a_writer_is_ordered_against_every_holder() {
    passes(|| carry_through_a_lock(|it| drop(it.write()), |it| it.write().is_ok()));
    passes(|| carry_through_a_lock(|it| drop(it.write()), |it| it.read().is_ok()));
    passes(|| carry_through_a_lock(|it| drop(it.read()), |it| it.write().is_ok()));
    passes(|| carry_through_a_lock(|it| drop(it.write()), |it| it.try_read().is_ok()));
    passes(|| carry_through_a_lock(|it| drop(it.read()), |it| it.try_write().is_ok()));
    passes(|| {
        let downgrade = |it: &RwLock<()>| {
            std::mem::forget(sync::RwLockWriteGuard::downgrade(it.write().unwrap()));
        };
        carry_through_a_lock(downgrade, |it| it.read().is_ok());
    });
}

#[test]
fn readers_are_not_ordered_among_themselves() {
    fails(DataRace, "cell", || carry_through_a_lock(|it| drop(it.read()), |it| it.read().is_ok()));
}

#[test]
fn taking_a_lock_releases_nothing_and_failing_to_acquires_nothing() {
    fn write_twice(lock: &RwLock<()>) {
        drop(lock.write());
        std::mem::forget(lock.write());
    }
    fails(DataRace, "cell", || carry_through_a_lock(write_twice, |it| it.try_read().is_err()));
    fails(DataRace, "cell", || carry_through_a_lock(write_twice, |it| it.try_write().is_err()));
    fails(DataRace, "cell", || {
        carry_through_a_lock(|it| std::mem::forget(it.read()), |it| it.try_read().is_ok());
    });
}

#[test]
fn a_read_lock_does_not_order_a_store_before_a_load() {
    has_outcomes(&[0, 1], || {
        let (lock, flags) = (RwLock::new(()), [false, false].map(AtomicBool::new));
        let side = |me: usize| {
            flags[me].store(true, Release);
            drop(lock.read());
            flags[1 - me].load(Acquire)
        };
        let (theirs, ours) = race(|| side(0), || side(1));
        (theirs || ours).into()
    });
}

#[test]
fn a_second_read_lock_can_deadlock_only_beside_a_writer() {
    fails(Deadlock, "waits for a lock", || {
        let lock = RwLock::new(());
        race(|| drop(lock.write()), || drop((lock.read(), lock.read())));
    });
    passes(|| {
        let lock = RwLock::new(());
        race(|| drop(lock.read()), || drop((lock.read(), lock.read())));
    });
}

#[test]
fn a_reader_that_is_shut_out_gets_in_later() {
    has_outcomes(&[0, 1], || {
        let lock = RwLock::new(0);
        let others = || race(|| drop(lock.read()), || *lock.write().unwrap() = 1);
        race(others, || *lock.read().unwrap()).1
    });
}

/// A holder looks for work after it unlocks, and whoever leaves work tries the lock. Returns whether
/// either will do the work.
fn leave_work(between: fn(), hold: impl FnOnce() + Send, attempt: impl FnOnce() -> bool) -> usize {
    let has_work = AtomicBool::new(false);
    let holder = || (hold(), between(), has_work.load(SeqCst)).2;
    let (theirs, ours) = race(holder, || (has_work.store(true, SeqCst), between(), attempt()).2);
    (theirs || ours).into()
}

#[test]
fn an_attempt_may_miss_an_unlock_unless_fences_forbid_it() {
    fn read(between: fn()) -> usize {
        let lock = RwLock::new(());
        leave_work(between, || drop(lock.write()), || lock.try_read().is_ok())
    }
    fn write(between: fn()) -> usize {
        let lock = RwLock::new(());
        leave_work(between, || drop(lock.read()), || lock.try_write().is_ok())
    }
    has_outcomes(&[0, 1], || read(|| ()));
    has_outcomes(&[1], || read(|| fence(SeqCst)));
    has_outcomes(&[0, 1], || write(|| ()));
    has_outcomes(&[1], || write(|| fence(SeqCst)));
}

#[test]
fn an_attempt_sees_an_unlock_that_happens_before_it_and_in_the_end_any() {
    passes(|| {
        let lock = RwLock::new(());
        in_turn(Release, Acquire, || drop(lock.write()), || assert!(lock.try_write().is_ok()));
    });
    passes(|| {
        let lock = RwLock::new(());
        race(|| drop(lock.write()), || while lock.try_read().is_err() {});
    });
}

/// One waiter has a timeout and one has none. Whoever takes the token passes it on.
fn pass_a_token(looks_again: bool) {
    let (token, freed) = (Mutex::new(false), Condvar::new());
    let patient = || {
        drop(freed.wait_while(token.lock().unwrap(), |is_free| !*is_free));
        freed.notify_one();
    };
    let hasty = || {
        let waited = freed.wait_timeout(token.lock().unwrap(), Duration::from_secs(1));
        let (is_free, result) = waited.unwrap();
        if *is_free && (looks_again || !result.timed_out()) {
            freed.notify_one();
        }
    };
    let free = || {
        let mut is_free = token.lock().unwrap();
        *is_free = true;
        freed.notify_one();
    };
    race(|| race(patient, hasty), free);
}

#[test]
fn a_wait_that_times_out_may_have_used_up_a_notification() {
    fails(Deadlock, "sleeps", || pass_a_token(false));
    passes(|| pass_a_token(true));
}

#[test]
fn a_wait_for_a_condition_lets_go_of_the_lock_even_with_no_time_left() {
    has_outcomes(&[0, 1], || {
        let (is_set, changed) = (Mutex::new(false), Condvar::new());
        let guard = is_set.lock().unwrap();
        let wait = || changed.wait_timeout_while(guard, Duration::ZERO, |is_set| !*is_set);
        race(|| *is_set.lock().unwrap() = true, || *wait().unwrap().0).1.into()
    });
    passes(|| {
        let (mutex, changed, timeout) = (Mutex::new(()), Condvar::new(), Duration::from_secs(1));
        let waited = changed.wait_timeout_while(mutex.lock().unwrap(), timeout, |()| true);
        assert!(waited.unwrap().1.timed_out());
    });
}

#[test]
fn a_condvar_is_for_one_mutex() {
    fn wait_with(mutexes: [&Mutex<()>; 2]) {
        let condvar = Condvar::new();
        for mutex in mutexes {
            drop(condvar.wait_timeout(mutex.lock().unwrap(), Duration::from_secs(1)));
        }
    }
    passes(|| wait_with([&Mutex::new(()); 2]));
    fails(Panic, "two mutexes", || wait_with([&Mutex::new(()), &Mutex::new(())]));
}

fn look_when_finished(joins: bool) {
    let cell = Plain::new(0);
    thread::scope(|scope| {
        let writer = scope.spawn(|| cell.replace(1));
        if writer.is_finished() {
            joins.then(|| writer.join());
            cell.get();
        }
    });
}

#[test]
fn is_finished_orders_nothing() {
    fails(DataRace, "cell", || look_when_finished(false));
    passes(|| look_when_finished(true));
}

fn look_after_a_scope(joins: bool) {
    sync::thread_local!(static LAST: Cell<Option<OnDrop<Box<dyn FnMut()>>>> = Cell::new(None));
    let ours = Arc::new(Plain::new(0));
    let theirs = Arc::clone(&ours);
    thread::scope(|scope| {
        let other = scope.spawn(|| LAST.set(Some(OnDrop(Box::new(move || _ = theirs.replace(1))))));
        joins.then(|| other.join());
    });
    ours.get();
}

#[test]
fn a_join_waits_for_destructors_and_a_scope_does_not() {
    fails(DataRace, "cell", || look_after_a_scope(false));
    passes(|| look_after_a_scope(true));
}

#[test]
fn a_bounded_channel_orders_only_a_send_before_its_receive() {
    passes(|| {
        let (sender, receiver) = mpsc::sync_channel(1);
        carry(|| sender.send(()).unwrap(), || receiver.recv().is_ok());
    });
    fails(DataRace, "cell", || {
        let (sender, _receiver) = mpsc::sync_channel(2);
        carry(|| sender.send(()).unwrap(), || sender.send(()).is_ok());
    });
    fails(DataRace, "cell", || {
        let (sender, _receiver) = mpsc::sync_channel(1);
        carry(|| sender.send(()).unwrap(), || sender.try_send(()).is_err());
    });
}

#[test]
fn finding_the_other_end_gone_orders_nothing() {
    fails(DataRace, "cell", || {
        let (sender, receiver) = mpsc::channel::<()>();
        carry(|| drop(sender), || receiver.recv().is_err());
    });
    fails(DataRace, "cell", || {
        let (sender, receiver) = mpsc::sync_channel(1);
        carry(|| drop(receiver), || sender.send(()).is_err());
    });
}

#[test]
fn waiting_for_a_message_may_use_up_an_unpark() {
    fn receive_then(wait: fn(&AtomicBool)) {
        let (me, is_ready, (sender, receiver)) =
            (thread::current(), AtomicBool::new(false), mpsc::channel());
        let wake = || (sender.send(()), is_ready.store(true, Relaxed), me.unpark());
        let _ = race(wake, || (receiver.recv(), wait(&is_ready)));
    }
    fails(Deadlock, "sleeps", || receive_then(|_| thread::park()));
    passes(|| {
        receive_then(|is_ready| {
            while !is_ready.load(Relaxed) {
                thread::park();
            }
        });
    });
}

#[test]
fn a_thread_that_waits_for_an_initialiser_is_blocked() {
    fails(Deadlock, "initialised", || _ = OnceLock::<u8>::new().wait());
    fails(Deadlock, "initialised", || Once::new().wait());
    fails(Deadlock, "initialised", || {
        let (once, lock) = (OnceLock::new(), Mutex::new(()));
        let under_lock = || drop((lock.lock(), once.get_or_init(|| ())));
        race(|| once.get_or_init(|| drop(lock.lock())), under_lock);
    });
    passes(|| {
        let (once, runs) = (Once::new(), AtomicUsize::new(0));
        let call = || once.call_once(|| _ = runs.fetch_add(1, Relaxed));
        race(|| race(call, call), || (once.wait(), assert_eq!(runs.load(Relaxed), 1)));
    });
}

#[test]
fn a_waiter_hears_that_a_once_is_poisoned() {
    passes(|| {
        let once = Once::new();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| once.wait());
            assert!(scope.spawn(|| once.call_once(|| panic!("it fails"))).join().is_err());
            assert!(waiter.join().is_err());
        });
    });
}
