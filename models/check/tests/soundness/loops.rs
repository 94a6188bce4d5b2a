//! Spin loops, counted loops, livelocks and spurious events.

use bagcheck::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use bagcheck::sync::atomic::{AtomicBool, AtomicU64};
use bagcheck::sync::cell::Plain;
use bagcheck::sync::{Condvar, Mutex, hint, thread};
use bagcheck::{Bounds, Memory, Model, Property, Verdict};

use crate::{assert_breaks, assert_returns, explore, threads};

#[track_caller]
fn assert_livelock(model: &Model) {
    assert_breaks(model, Some(Property::NoProgress));
}

#[test]
fn a_spin_on_a_load_ends() {
    let setup = || (Plain::new(0), AtomicBool::new(false));
    let model = threads(2, setup, |(data, ready), me| {
        if me == 0 {
            data.replace(7);
            ready.store(true, Release);
        }
        while !ready.load(Acquire) {
            hint::spin_loop();
        }
        data.get()
    });
    assert_returns(&model, 1, &[7]);
}

/// Three threads count under a spin lock.
fn spin_lock(try_lock: fn(&AtomicBool) -> bool) -> Model {
    let setup = || (Plain::new(0), AtomicBool::new(false));
    threads(3, setup, move |(count, locked), _| {
        while !try_lock(locked) {}
        let before = count.replace(count.get() + 1);
        locked.store(false, Release);
        before
    })
}

#[test]
fn spins_on_swap_and_weak_cas_end() {
    assert_returns(&spin_lock(|locked| !locked.swap(true, Acquire)), 0, &[0, 1, 2]);
    let weak =
        spin_lock(|locked| locked.compare_exchange_weak(false, true, Acquire, Relaxed).is_ok());
    assert_returns(&weak, 0, &[0, 1, 2]);
}

#[test]
fn a_fault_behind_a_spin_is_found() {
    let relaxed = spin_lock(|locked| !locked.swap(true, Relaxed));
    assert_eq!(explore(&relaxed, Memory::Sc).verdict, Verdict::Exhausted);
    assert_eq!(explore(&relaxed, Memory::Weak).property(), Some(Property::DataRace));
}

#[test]
fn a_spin_on_a_hashed_mutex_ends() {
    let model = threads(
        2,
        || Mutex::hashed(0),
        |mutex, me| {
            if me == 0 {
                *mutex.lock().unwrap() = 5;
            }
            std::iter::repeat_with(|| *mutex.lock().unwrap()).find(|&value| value != 0).unwrap()
        },
    );
    assert_returns(&model, 1, &[5]);
}

#[test]
fn a_loop_that_changes_a_mutex_which_another_changes_back_is_not_a_spin() {
    let model = threads(
        2,
        || Mutex::hashed(0),
        |mutex, me| {
            if me == 0 {
                (0..4).for_each(|_| *mutex.lock().unwrap() = 0);
                return *mutex.lock().unwrap();
            }
            while std::mem::replace(&mut *mutex.lock().unwrap(), 1) == 0 {}
            0
        },
    );
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn a_counted_loop_is_explored_to_its_end() {
    let model = threads(2, AtomicBool::default, |ready, me| {
        if me == 0 {
            ready.store(true, Relaxed);
        }
        (0..12).take_while(|_| !ready.load(Relaxed)).count() as u64
    });
    assert_returns(&model, 1, &(0..=12).collect::<Vec<_>>());
}

/// Thread 1 waits for thread 0, counts its turns with `count`, and passes the count to `then`.
fn counting_spin(count: fn(u64) -> u64, then: fn(u64)) -> Model {
    threads(2, AtomicBool::default, move |ready, me| {
        if me == 0 {
            ready.store(true, Relaxed);
        }
        let mut turns = 0;
        while !ready.load(Relaxed) {
            turns = count(turns);
        }
        then(turns);
        turns.min(5)
    })
}

#[test]
fn a_fault_that_needs_a_spin_s_count_is_found() {
    let faults: [fn(u64); 3] =
        [|turns| assert!(turns < 3), |turns| assert_ne!(turns, 9), |turns| assert!(turns < 700)];
    for fault in faults {
        assert_breaks(&counting_spin(|turns| turns + 1, fault), Some(Property::Panic));
    }
}

#[test]
fn a_count_that_stops_at_a_limit_is_exhausted() {
    assert_returns(&counting_spin(|turns| (turns + 1).min(4), drop), 1, &[0, 1, 2, 3, 4]);
}

#[test]
fn a_count_that_never_stops_is_no_pass() {
    let report = explore(&counting_spin(|turns| turns + 1, drop), Memory::Sc);
    assert_eq!(report.verdict, Verdict::Incomplete);
}

#[test]
fn a_long_counted_loop_is_not_taken_for_an_endless_one() {
    let gives_up = |ready: &AtomicBool, _| u64::from((0..50_000).all(|_| !ready.load(Relaxed)));
    assert_returns(&threads(1, AtomicBool::default, gives_up), 0, &[1]);
}

#[test]
fn waiting_for_what_never_comes_is_a_livelock() {
    assert_livelock(&threads(2, <[AtomicBool; 2]>::default, |flags, me| {
        while !flags[1 - me].load(Acquire) {}
        flags[me].store(true, Release);
        0
    }));
}

#[test]
fn a_livelock_on_only_some_schedules_is_found() {
    assert_livelock(&threads(2, <[AtomicBool; 2]>::default, |wants, me| {
        wants[me].store(true, Release);
        while wants[1 - me].load(Acquire) {}
        wants[me].store(false, Release);
        0
    }));
}

#[test]
fn missing_a_pulse_is_a_livelock() {
    assert_livelock(&threads(2, AtomicBool::default, |pulse, me| {
        if me == 0 {
            pulse.store(true, Relaxed);
            pulse.store(false, Relaxed);
        }
        while me == 1 && !pulse.load(Relaxed) {}
        0
    }));
}

#[test]
fn a_weak_cas_fails_spuriously_as_often_as_the_bound_allows() {
    let model = threads(1, AtomicU64::default, |word, _| {
        let fails = |_: &u64| word.compare_exchange_weak(0, 1, Relaxed, Relaxed).is_err();
        (0..).take_while(fails).count() as u64
    });
    assert_returns(&model, 0, &[0, 1, 2]);
    assert!(explore(&model, Memory::Sc).scope.contains("2 spurious events"));
    assert_returns(&model.within(Bounds { spurious: 3, ..Bounds::DEFAULT }), 0, &[0, 1, 2, 3]);
}

#[test]
fn a_thread_that_can_be_left_waiting_is_a_deadlock() {
    let parks = |_: &AtomicBool, _| {
        thread::park();
        0
    };
    assert_breaks(&threads(1, AtomicBool::default, parks), Some(Property::Deadlock));
}

#[test]
fn park_and_wait_return_spuriously() {
    let setup = || (AtomicBool::new(false), Mutex::new(None::<thread::Thread>));
    let park = threads(2, setup, |(done, sleeper), me| {
        if me == 0 {
            done.store(true, SeqCst);
            sleeper.lock().unwrap().iter().for_each(thread::Thread::unpark);
            return 0;
        }
        *sleeper.lock().unwrap() = Some(thread::current());
        (0..).take_while(|_| !done.load(SeqCst)).inspect(|_| thread::park()).count() as u64
    });
    assert_returns(&park, 1, &[0, 1, 2, 3]);
    let wait = threads(
        2,
        || (Mutex::new(0), Condvar::new()),
        |(mutex, changed), me| {
            let mut value = mutex.lock().unwrap();
            if me == 0 {
                *value = 1;
                changed.notify_one();
            } else if *value == 0 {
                value = changed.wait(value).unwrap();
            }
            *value
        },
    );
    assert_returns(&wait, 1, &[0, 1]);
}
