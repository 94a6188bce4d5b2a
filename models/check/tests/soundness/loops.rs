//! Spin loops, counted loops, livelocks, spurious events and the clock.

use std::time::Duration;

use bagcheck::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use bagcheck::sync::atomic::{AtomicBool, AtomicU64};
use bagcheck::sync::cell::Plain;
use bagcheck::sync::time::Instant;
use bagcheck::sync::{Arc, Condvar, Mutex, hint, thread};
use bagcheck::{Engine, Limits, Memory, Model, Property, Verdict};

use crate::{MEMORIES, explore, limits, returns, threads};

#[track_caller]
fn assert_returns(model: &Model, thread: usize, expected: &[u64]) {
    for memory in MEMORIES {
        assert_eq!(returns(&explore(model, memory), thread), expected, "{memory}");
    }
}

#[track_caller]
fn assert_livelock(model: &Model) {
    for memory in MEMORIES {
        assert_eq!(explore(model, memory).property(), Some(Property::NoProgress), "{memory}");
    }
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

#[test]
fn an_endless_loop_that_lets_its_count_out_gets_no_verdict() {
    let model = threads(2, AtomicBool::default, |ready, me| {
        if me == 0 {
            ready.store(true, Relaxed);
        }
        u64::from((0..).take_while(|_| !ready.load(Relaxed)).count() > 50)
    });
    assert!(Engine::Explore(Memory::Sc).run(&model, &limits()).is_err());
}

#[test]
fn a_long_counted_loop_is_not_taken_for_an_endless_one() {
    let gives_up = |ready: &AtomicBool, _| u64::from((0..50_000).all(|_| !ready.load(Relaxed)));
    let limits = Limits { time: Duration::from_millis(100), ..limits() };
    let report =
        Engine::Explore(Memory::Sc).run(&threads(1, AtomicBool::default, gives_up), &limits);
    assert_eq!(report.unwrap().verdict, Verdict::Incomplete);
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
fn a_weak_cas_fails_spuriously_once() {
    let model = threads(1, AtomicU64::default, |word, _| {
        let fails = |_: &u64| word.compare_exchange_weak(0, 1, Relaxed, Relaxed).is_err();
        (0..).take_while(fails).count() as u64
    });
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn park_and_wait_return_spuriously() {
    let park = threads(1, AtomicBool::default, |_, _| {
        thread::park();
        1
    });
    assert_returns(&park, 0, &[1]);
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

#[test]
fn moving_the_clock_wakes_a_helper_that_slept_before_the_race() {
    let setup = || {
        let woke = Arc::new(AtomicU64::new(0));
        let (own, (mutex, never)) = (Arc::clone(&woke), (Mutex::new(()), Condvar::new()));
        thread::spawn(move || {
            let period = Duration::from_secs(30);
            let waited = never.wait_timeout(mutex.lock().unwrap(), period).unwrap().1;
            own.store(waited.timed_out().into(), Relaxed);
        });
        woke
    };
    let model = threads(1, setup, |woke, _| {
        thread::sleep(Duration::from_secs(60));
        woke.load(Relaxed)
    });
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn time_that_passes_in_the_race_has_passed_after_it() {
    let sleep = |_: &_, _: &u8| {
        thread::sleep(Duration::from_secs(60));
        vec![]
    };
    let setup = || (Instant::now(), AtomicBool::default());
    let model = Model::program(setup, vec![0], sleep, |(start, _)| vec![start.elapsed().as_secs()]);
    assert_returns(&model, 1, &[60]);
}
