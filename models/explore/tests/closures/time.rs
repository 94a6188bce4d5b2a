//! Loops that sleep or watch the clock, and what comes after them.

use std::time::Duration;

use bagcheck_explore::sync::atomic::AtomicBool;
use bagcheck_explore::sync::time::Instant;
use bagcheck_explore::sync::{Mutex, hint};

use super::*;

const MILLISECOND: Duration = Duration::from_millis(1);

fn nap() {
    thread::sleep(MILLISECOND);
}

/// Naps and works for ever, and counts its rounds.
fn keep_house(work: impl Fn()) {
    for round in 0u64.. {
        nap();
        work();
        hint::black_box(round);
    }
}

fn poll_a_slow_worker(tries: u32) {
    let is_done = AtomicBool::new(false);
    let work = || {
        thread::sleep(500 * MILLISECOND);
        is_done.store(true, SeqCst);
    };
    race(work, || assert!((0..tries).any(|_| (nap(), is_done.load(SeqCst)).1), "it gave up"));
}

#[test]
fn a_loop_of_many_tries_can_run_out() {
    fails(Failure::Panic, "it gave up", || poll_a_slow_worker(17));
    fails(Failure::Panic, "it gave up", || poll_a_slow_worker(60));
}

#[test]
fn threads_do_not_keep_in_step_however_often_they_sleep() {
    fails(Failure::Panic, "far ahead", || {
        let made = AtomicUsize::new(0);
        let make = || (0..20).for_each(|_| _ = (nap(), made.fetch_add(1, SeqCst)));
        race(make, || assert!(made.load(SeqCst) < 19, "far ahead"));
    });
}

#[test]
fn a_housekeeper_that_shares_a_nap_cuts_no_other_loop_short() {
    fails(Failure::Panic, "it gave up", || {
        thread::spawn(|| keep_house(|| ()));
        poll_a_slow_worker(4);
    });
}

#[test]
fn a_loop_of_thousands_of_sleeps_is_no_livelock() {
    let report = Builder::new().run(|| (0..2000).for_each(|_| nap())).unwrap();
    assert_verdict(&report, Verdict::Exhausted);
}

#[test]
fn a_pass_names_a_timer_whose_later_rounds_were_not_raced() {
    let report = Builder::new().run(|| drop(thread::spawn(|| keep_house(|| ())))).unwrap();
    assert_verdict(&report, Verdict::Exhausted);
    assert!(report.scope.contains("the timer at time.rs:"), "{report}");
}

#[test]
fn what_follows_more_busy_waits_than_clock_steps_is_still_raced() {
    fails(Failure::Panic, "an update is lost", || {
        for _ in 0..4 {
            let start = Instant::now();
            while start.elapsed() < MILLISECOND {
                hint::spin_loop();
            }
        }
        lost_update();
    });
}

/// The slow way does not finish this.
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[test]
fn what_follows_a_spin_on_a_heartbeat_is_still_raced() {
    let report = Builder::new().run(|| {
        let beats = bagcheck_explore::sync::Arc::new(AtomicUsize::new(0));
        let own = beats.clone();
        thread::spawn(move || keep_house(|| _ = own.fetch_add(1, SeqCst)));
        while beats.load(SeqCst) < 20 {
            thread::yield_now();
        }
        lost_update();
    });
    assert_failure(&report.unwrap(), Failure::Panic, "an update is lost");
}

#[test]
fn sleeps_overlap_and_are_no_longer_than_they_must_be() {
    fails(Failure::Panic, "too soon", || {
        let start = Instant::now();
        race(nap, nap);
        assert!(start.elapsed() >= 2 * MILLISECOND, "too soon");
    });
    fails(Failure::Panic, "too soon", || {
        let start = Instant::now();
        (0..20).for_each(|_| nap());
        assert!(start.elapsed() >= 21 * MILLISECOND, "too soon");
    });
    passes(|| {
        let start = Instant::now();
        race(|| (nap(), nap()), nap);
        assert!(start.elapsed() > 2 * MILLISECOND);
    });
}

#[test]
fn a_wide_window_of_time_is_tried_though_it_takes_no_step_of_its_own() {
    fails(Failure::Panic, "it is stale", || {
        let made = Mutex::new(Instant::now());
        let age = made.lock().unwrap().elapsed().as_secs();
        assert!(!(1..3600).contains(&age), "it is stale");
    });
}
