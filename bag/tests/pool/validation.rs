//! When a connection is validated, and what a bad or slow validation costs the caller.

use std::thread;
use std::time::Duration;

use concurrent_bag::pool::Builder;

use crate::driver::*;

fn always(max_size: usize) -> Builder<Driver> {
    Driver::lazy(max_size).validation_bypass(Duration::ZERO)
}

#[test]
fn a_recently_used_connection_is_not_validated() {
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
fn after_the_validation_timeout_the_caller_tries_another_connection() {
    let (driver, pool) = Driver::start(always(2).validation_timeout(SHORT * 4));
    let hung = driver.hang_next(Call::Validate);
    let connection = pool.get().unwrap();
    assert_ne!(connection.id, 0);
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
