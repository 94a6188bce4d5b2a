//! When a connection is validated, and what a bad or slow validation costs the caller.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::pool::Builder;

use crate::driver::*;

fn always(max_size: usize) -> Builder<Driver> {
    Driver::lazy(max_size).validation_bypass(Duration::ZERO)
}

#[test]
fn a_recently_opened_connection_is_not_validated() {
    let (driver, pool) = Driver::start(Driver::lazy(1).validation_bypass(LONG));
    (0..3).for_each(|_| drop(pool.get().unwrap()));
    assert_eq!(driver.calls(Call::Validate), 0);
}

#[test]
fn a_connection_is_validated_once_the_window_has_passed() {
    let (driver, pool) = Driver::start(Driver::lazy(1).validation_bypass(SHORT));
    drop(pool.get());
    let before = driver.calls(Call::Validate);
    thread::sleep(SHORT * 2);
    assert_eq!((pool.get().unwrap().id, driver.calls(Call::Validate)), (0, before + 1));
}

#[test]
fn a_faulty_validation_closes_the_connection_and_loses_no_capacity() {
    for fault in FAULTS {
        let (driver, pool) = Driver::start(always(1));
        driver.fail_next(Call::Validate, fault);
        assert_eq!((pool.get().unwrap().id, driver.closed()), (1, vec![0]));
    }
}

#[test]
fn a_hung_validation_cannot_overrun_the_callers_timeout() {
    let (driver, pool) = Driver::start(always(1));
    drop(pool.get());
    let hung = driver.hang_next(Call::Validate);
    times_out(&pool);
    drop(hung);
    assert_eq!(pool.get().unwrap().id, 0, "a sound connection is kept when its caller has gone");
}

#[test]
fn a_caller_looks_past_a_slow_validation_which_fails_at_its_timeout() {
    let (driver, pool) = Driver::start(always(2).validation_timeout(SHORT * 4));
    let hung = driver.hang_next(Call::Validate);
    let connection = pool.get().unwrap();
    assert_ne!(connection.id, 0);
    thread::sleep(SHORT * 5);
    drop(hung);
    eventually(|| driver.closed().contains(&0));
    assert_eq!(driver.peak(), 2);
}

#[test]
fn a_hung_close_of_a_bad_connection_does_not_hold_up_the_caller() {
    let (driver, pool) = Driver::start(always(2));
    driver.fail_next(Call::Validate, Fault::Error);
    let _hung = driver.hang_next(Call::Close);
    assert_eq!(pool.get().unwrap().id, 1);
}

#[test]
fn retries_end_with_the_callers_timeout() {
    let (driver, pool) = Driver::start(always(1));
    (0..1_000_000).for_each(|_| driver.fail_next(Call::Validate, Fault::Error));
    times_out(&pool);
}

#[test]
fn a_dead_connection_is_found_however_often_it_is_returned() {
    let (driver, pool) = Driver::start(Driver::lazy(1).validation_bypass(SHORT * 4));
    drop(pool.get());
    driver.restart();
    let start = Instant::now();
    // Counted in loans, each of which takes at least a millisecond.
    let dead = (0..1000).take_while(|_| {
        thread::sleep(Duration::from_millis(1));
        !pool.get().unwrap().is_alive()
    });
    assert!(dead.count() < 150, "still dead after {:?}", start.elapsed());
}

#[test]
fn a_failed_reset_casts_doubt_on_the_idle_connections() {
    let (driver, pool) = Driver::start(Driver::lazy(3).validation_bypass(LONG));
    fill(&pool, 3);
    driver.restart();
    driver.fail_next(Call::Reset, Fault::Error);
    assert!(!pool.get().unwrap().is_alive());
    assert!(hold(&pool, 3).iter().all(|connection| connection.is_alive()));
}

#[test]
fn a_failed_validation_casts_doubt_on_a_newer_connection() {
    let (driver, pool) = Driver::start(Driver::lazy(2).validation_bypass(SHORT * 10));
    let old = pool.get().unwrap();
    thread::sleep(SHORT * 11);
    drop((pool.get().unwrap(), old));
    driver.restart();
    assert!(hold(&pool, 2).iter().all(|connection| connection.is_alive()));
}

#[test]
fn a_sound_connection_is_doubted_once() {
    let (driver, pool) = Driver::start(Driver::lazy(2).validation_bypass(LONG));
    fill(&pool, 2);
    driver.fail_next(Call::Reset, Fault::Error);
    (0..5).for_each(|_| drop(pool.get().unwrap()));
    assert_eq!((driver.calls(Call::Validate), driver.closed().len()), (1, 1));
}

/// With no validation timeout, trying them in turn would never end.
#[test]
fn a_caller_gets_a_new_connection_beside_any_number_of_stale_ones() {
    let builder = Driver::lazy(51).validation_bypass(SHORT).validation_timeout(Duration::MAX);
    let (driver, pool) = Driver::start(builder.connection_timeout(Duration::MAX));
    fill(&pool, 50);
    thread::sleep(SHORT * 2);
    let _hung = driver.hang(Call::Validate, 50);
    assert!(pool.get_timeout(LONG).unwrap().id >= 50);
}

#[test]
fn one_hung_validation_does_not_fail_a_caller_with_a_shorter_timeout() {
    let (driver, pool) = Driver::start(always(2).validation_timeout(LONG / 2));
    fill(&pool, 2);
    let _hung = driver.hang_next(Call::Validate);
    assert!(pool.get_timeout(LONG / 4).unwrap().id < 2);
}

#[test]
fn a_slow_validation_still_serves_its_caller() {
    let (driver, pool) = Driver::start(always(1));
    let (slow, waiter) = (driver.hang_next(Call::Validate), waiter(&pool));
    thread::sleep(SHORT * 15);
    drop(slow);
    assert_eq!((served(waiter), driver.calls(Call::Validate)), (0, 1));
}

#[test]
fn failed_validations_back_off() {
    let (driver, pool) = Driver::start(always(1));
    (0..5).for_each(|_| driver.fail_next(Call::Validate, Fault::Error));
    let start = Instant::now();
    assert_eq!(pool.get().unwrap().id, 5);
    // The pool's coarse clock may end each pause a tick early.
    assert!(start.elapsed() >= Duration::from_millis(10 + 20 + 40 + 80 + 160 - 5 * 10));
}

#[test]
fn a_timeout_gives_the_last_validation_failure_until_one_passes() {
    let (driver, pool) = Driver::start(always(1));
    drop(pool.get());
    driver.restart();
    let hung = driver.hang_next(Call::Connect);
    eventually(|| {
        times_out(&pool).ends_with("the last validation failed: the server has restarted")
    });
    let error = pool.get_timeout(SHORT).err().unwrap();
    assert_eq!(error.source().unwrap().to_string(), "the server has restarted");
    drop(hung);
    let _held = pool.get().unwrap();
    assert!(pool.get_timeout(SHORT).err().unwrap().source().is_none());
}
