//! Every thread races, from the closure's first operation to the last destructor.

use std::cell::RefCell;
use std::time::Duration;

use bagcheck_explore::Failure::{DataRace, Deadlock, Panic};
use bagcheck_explore::sync::atomic::Ordering::{Relaxed, SeqCst};
use bagcheck_explore::sync::atomic::{AtomicBool, AtomicUsize};
use bagcheck_explore::sync::cell::Plain;
use bagcheck_explore::sync::{self, Arc, Barrier, Condvar, Mutex, RwLock, mpsc, thread};

use crate::{OnDrop, fails, has_outcomes, lost_update, passes, race};

#[test]
fn the_closure_s_own_thread_races() {
    fails(Panic, "an update is lost", lost_update);
}

#[test]
fn a_closure_with_no_operation_is_still_run() {
    passes(|| {});
    fails(Panic, "at once", || panic!("at once"));
}

#[test]
fn three_threads_take_a_lock_in_every_order() {
    has_outcomes(&[123, 132, 213, 231, 312, 321], || {
        let order = Mutex::new(0);
        let append = |digit| {
            let mut order = order.lock().unwrap();
            *order = *order * 10 + digit;
        };
        race(|| race(|| append(1), || append(2)), || append(3));
        order.into_inner().unwrap()
    });
}

#[test]
fn a_try_lock_can_meet_a_holder_that_does_nothing() {
    has_outcomes(&[0, 1], || {
        let mutex = Mutex::new(());
        race(|| drop(mutex.lock()), || mutex.try_lock().is_ok()).1.into()
    });
}

#[test]
fn an_atomic_that_is_shared_only_on_a_rare_schedule_still_races() {
    fails(Panic, "it was seen", || {
        let (clock, flag) = (AtomicUsize::new(0), AtomicBool::new(false));
        let watch = || {
            if [3, 11, 12, 20].iter().all(|&time| clock.load(SeqCst) == time) {
                assert!(!flag.load(SeqCst), "it was seen");
            }
        };
        let tick = || (1..=24).for_each(|time| clock.store(time, SeqCst));
        race(watch, || race(tick, || [true, false].map(|value| flag.store(value, SeqCst))));
    });
}

#[test]
fn sleeping_for_ever_is_a_deadlock() {
    fails(Deadlock, "sleeps", thread::park);
    fails(Deadlock, "sleeps", || {
        let (_sender, receiver) = mpsc::channel::<()>();
        receiver.recv().unwrap();
    });
    fails(Deadlock, "sleeps", || _ = Barrier::new(2).wait());
}

#[test]
fn a_detached_thread_must_end_too() {
    fails(Deadlock, "sleeps", || drop(thread::spawn(thread::park)));
    passes(|| thread::spawn(thread::park).thread().unpark());
}

#[test]
fn a_detached_thread_is_explored_after_the_closure_returns() {
    fails(Panic, "an update is lost", || drop(thread::spawn(lost_update)));
}

#[test]
fn locks_that_are_taken_in_two_orders_deadlock() {
    fails(Deadlock, "waits for a lock", || {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        race(|| drop((a.lock(), b.lock())), || drop((b.lock(), a.lock())));
    });
    fails(Deadlock, "waits for a lock", || {
        let (a, b) = (RwLock::new(()), RwLock::new(()));
        race(|| drop((a.read(), b.write())), || drop((b.read(), a.write())));
    });
}

#[test]
fn a_spurious_wake_up_does_not_excuse_a_lost_one() {
    fails(Deadlock, "sleeps", || {
        let (ready, mutex, condvar) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
        let notify = || {
            ready.store(true, SeqCst);
            condvar.notify_one();
        };
        race(notify, || drop(condvar.wait_while(mutex.lock().unwrap(), |()| !ready.load(SeqCst))));
    });
}

#[test]
fn a_wait_can_end_for_no_reason() {
    has_outcomes(&[0, 1], || {
        let (ready, condvar) = (Mutex::new(false), Condvar::new());
        let notify = || {
            *ready.lock().unwrap() = true;
            condvar.notify_one();
        };
        let wait_once = || match ready.lock().unwrap() {
            ready if *ready => true,
            ready => *condvar.wait(ready).unwrap(),
        };
        race(notify, wait_once).1.into()
    });
}

#[test]
fn a_weak_compare_exchange_can_fail_for_no_reason() {
    has_outcomes(&[0, 1], || {
        AtomicUsize::new(0).compare_exchange_weak(0, 1, SeqCst, SeqCst).is_ok().into()
    });
}

#[test]
fn a_timed_wait_can_end_either_way() {
    has_outcomes(&[0, 1], || {
        let (sender, receiver) = mpsc::channel();
        let receive = || receiver.recv_timeout(Duration::from_secs(3600)).is_ok();
        race(|| sender.send(()).unwrap(), receive).1.into()
    });
}

#[test]
fn sleep_orders_nothing() {
    has_outcomes(&[0, 1], || {
        let flag = AtomicUsize::new(0);
        let look_later = || {
            thread::sleep(Duration::from_secs(1));
            flag.load(SeqCst)
        };
        race(|| flag.store(1, SeqCst), look_later).1
    });
}

#[test]
fn either_thread_may_drop_the_last_arc() {
    has_outcomes(&[0, 1], || {
        let (main, by_main) = (thread::current().id(), AtomicBool::new(false));
        let ours = Arc::new(OnDrop(|| by_main.store(thread::current().id() == main, Relaxed)));
        let theirs = Arc::clone(&ours);
        race(|| drop(theirs), || drop(ours));
        by_main.into_inner().into()
    });
}

#[test]
fn the_closure_s_destructors_race() {
    fails(DataRace, "cell", || {
        let cell = Arc::new(Plain::new(0));
        let theirs = Arc::clone(&cell);
        thread::spawn(move || theirs.get());
        let _teardown = OnDrop(|| _ = cell.replace(1));
    });
}

fn at_thread_s_end(action: impl FnMut() + 'static) {
    type Action = Box<dyn FnMut()>;
    sync::thread_local!(static ACTION: RefCell<Option<OnDrop<Action>>> = RefCell::new(None));
    ACTION.set(Some(OnDrop(Box::new(action))));
}

#[test]
fn thread_local_destructors_race() {
    has_outcomes(&[1, 2], || {
        let sum = Arc::new(AtomicUsize::new(0));
        let adder = |sum: Arc<AtomicUsize>| {
            thread::spawn(|| at_thread_s_end(move || sum.store(sum.load(SeqCst) + 1, SeqCst)))
        };
        for thread in [adder(Arc::clone(&sum)), adder(Arc::clone(&sum))] {
            thread.join().unwrap();
        }
        sum.load(SeqCst)
    });
}

#[test]
fn those_of_the_closure_s_own_thread_race_too() {
    fails(DataRace, "cell", || {
        let cell = Arc::new(Plain::new(0));
        let theirs = Arc::clone(&cell);
        thread::spawn(move || theirs.get());
        at_thread_s_end(move || _ = cell.replace(1));
    });
}
