//! Loops end the search with no hints, and hide no bug.

use std::time::Duration;

use bagcheck_explore::Failure::{DataRace, NoProgress, Panic};
use bagcheck_explore::Verdict;
use bagcheck_explore::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use bagcheck_explore::sync::atomic::{AtomicBool, AtomicUsize};
use bagcheck_explore::sync::cell::Plain;
use bagcheck_explore::sync::{Mutex, hint, thread};

use crate::{
    Builder, HAS_FAST_WAY, assert_failure, assert_verdict, both_ways, fails, has_outcomes, passes,
    race,
};

#[test]
fn a_spin_on_a_flag_converges() {
    passes(|| {
        let flag = AtomicBool::new(false);
        race(|| flag.store(true, Relaxed), || while !flag.load(Relaxed) {});
    });
}

#[test]
fn a_spin_on_a_mutex_converges() {
    fn spin_on(flag: Mutex<bool>) {
        race(|| *flag.lock().unwrap() = true, || while !*flag.lock().unwrap() {});
    }

    // The slow way sees into a mutex only by its hash.
    passes(|| spin_on(Mutex::hashed(false)));
    if HAS_FAST_WAY {
        let report = Builder::new().run(|| spin_on(Mutex::new(false))).unwrap();
        assert_verdict(&report, Verdict::Exhausted);
    }
    passes(|| {
        let mutex = Mutex::new(());
        race(|| drop(mutex.lock()), || while mutex.try_lock().is_err() {});
    });
}

#[test]
fn a_loop_that_sleeps_converges() {
    passes(|| {
        let flag = AtomicBool::new(false);
        let poll = || {
            while !flag.load(Acquire) {
                thread::sleep(Duration::from_millis(1));
            }
        };
        race(|| flag.store(true, Release), poll);
    });
}

fn spin_lock(unlock: Ordering) {
    let (locked, sum) = (AtomicBool::new(false), Plain::new(0));
    let add = || {
        while locked.compare_exchange_weak(false, true, Acquire, Relaxed).is_err() {
            hint::spin_loop();
        }
        sum.replace(sum.get() + 1);
        locked.store(false, unlock);
    };
    race(add, add);
    assert_eq!(sum.get(), 2);
}

#[test]
fn a_spin_lock_converges_and_is_checked() {
    passes(|| spin_lock(Release));
    fails(DataRace, "cell", || spin_lock(Relaxed));
}

#[test]
fn a_spin_that_nothing_ends_is_a_livelock() {
    fails(NoProgress, "spins", || {
        let flag = AtomicBool::new(false);
        while !flag.load(SeqCst) {}
    });
    fails(NoProgress, "spins", || {
        thread::spawn(|| {
            loop {
                thread::yield_now();
            }
        });
    });
    fails(NoProgress, "spins", || {
        loop {
            thread::sleep(Duration::from_secs(1));
        }
    });
}

#[test]
fn a_livelock_on_one_schedule_is_found() {
    fails(NoProgress, "spins", || {
        let wants = [AtomicBool::new(false), AtomicBool::new(false)];
        let enter = |me: usize| {
            wants[me].store(true, SeqCst);
            while wants[1 - me].load(SeqCst) {}
            wants[me].store(false, SeqCst);
        };
        race(|| enter(0), || enter(1));
    });
}

#[test]
fn a_loop_with_a_limit_can_end_at_every_turn() {
    has_outcomes(&Vec::from_iter(0..=40), || {
        let flag = AtomicBool::new(false);
        race(|| flag.store(true, SeqCst), || (0..40).take_while(|_| !flag.load(SeqCst)).count()).1
    });
}

#[test]
fn a_bug_after_a_long_spin_is_found() {
    fails(Panic, "gave up", || {
        let flag = AtomicBool::new(false);
        race(
            || flag.store(true, SeqCst),
            || assert!((0..300).any(|_| flag.load(SeqCst)), "gave up"),
        );
    });
}

/// How many turns a loop with no limit takes to see another thread's store.
fn turns(each_turn: fn()) -> u64 {
    let flag = AtomicBool::new(false);
    let count = || (0..).take_while(|_| !flag.load(SeqCst)).inspect(|_| each_turn()).last();
    race(|| flag.store(true, SeqCst), count).1.map_or(0, |last: u64| last + 1)
}

#[test]
fn a_loop_that_counts_for_ever_is_never_exhausted_on_trust_alone() {
    let closure = || assert_ne!(turns(|| {}), 500);
    for builder in both_ways() {
        let report = builder.run(closure).unwrap();
        assert!(!report.verdict.is_green(), "{report}");
    }
}

#[test]
fn fair_yields_end_a_loop_that_counts_and_the_verdict_says_so() {
    if HAS_FAST_WAY {
        let builder = Builder::new().fair_yields();
        let report = builder.run(|| _ = std::hint::black_box(turns(thread::yield_now))).unwrap();
        assert_verdict(&report, Verdict::Bounded);
        assert!(report.scope.contains("yields"), "{report}");
    }
}

#[test]
fn fair_yields_drop_nothing_from_a_model_that_converges() {
    for builder in both_ways().map(|builder| builder.fair_yields()) {
        assert_verdict(&builder.run(|| spin_lock(Release)).unwrap(), Verdict::Exhausted);
    }
}

#[test]
fn fair_yields_hide_neither_a_bug_nor_a_livelock() {
    for builder in both_ways().map(|builder| builder.fair_yields()) {
        let report = builder.run(|| {
            std::hint::black_box(turns(thread::yield_now));
            crate::lost_update();
        });
        assert_failure(&report.unwrap(), Panic, "an update is lost");
        let report = builder.run(|| {
            let tries = AtomicUsize::new(0);
            let for_ever = || {
                while tries.fetch_add(1, Relaxed) != usize::MAX {
                    thread::yield_now();
                }
            };
            race(|| (), for_ever);
        });
        assert!(!report.as_ref().is_ok_and(|report| report.verdict.is_green()), "{report:?}");
    }
}
