//! The maximum is never exceeded, and no capacity is lost or kept from a waiter.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use concurrent_bag::pool::{GetError, Pooled};

use crate::driver::*;

#[test]
fn a_returned_connection_is_reset_and_lent_again() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    assert_eq!(driver.calls(Call::Connect), 0);
    for resets in 0..3 {
        let connection = pool.get().unwrap();
        assert_eq!((connection.id, driver.calls(Call::Reset)), (0, resets));
    }
}

#[test]
fn a_timeout_gives_the_counts() {
    let (_, pool) = Driver::start(Driver::lazy(2));
    let _held = hold(&pool, 2);
    assert_eq!(
        times_out(&pool),
        "timed out after 30ms waiting for a connection \
         (2 of 2 open: 2 active, 0 idle, 0 opening; 0 pending)"
    );
    assert_eq!(pool.stats().timeouts, 1);
}

#[test]
fn a_timeout_gives_the_last_connect_failure_until_a_connect_succeeds() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    driver.set_down(true);
    eventually(|| times_out(&pool).ends_with("the last connect failed: Connect was refused"));
    driver.set_down(false);
    let _held = pool.get().unwrap();
    assert!(matches!(
        pool.get_timeout(Duration::ZERO),
        Err(GetError::Timeout { last_failure: None, .. })
    ));
}

#[test]
fn failed_connects_back_off() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    (0..4).for_each(|_| driver.fail_next(Call::Connect, Fault::Error));
    let start = std::time::Instant::now();
    assert_eq!(pool.get().unwrap().id, 0);
    assert!(start.elapsed() >= Duration::from_millis(10 + 20 + 40 + 80));
}

#[test]
fn retries_stop_when_nobody_wants_a_connection() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    driver.set_down(true);
    times_out(&pool);
    eventually(|| pool.stats().open == 0);
}

#[test]
fn a_connect_that_is_under_way_counts() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    let hung = driver.hang_next(Call::Connect);
    times_out(&pool);
    times_out(&pool);
    drop(hung);
    assert_eq!((pool.get().unwrap().id, driver.peak()), (0, 1));
}

#[test]
fn a_close_that_is_under_way_counts() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    let (connection, hung) = (pool.get().unwrap(), driver.hang_next(Call::Close));
    thread::spawn(move || Pooled::discard(connection));
    eventually(|| driver.calls(Call::Close) == 1);
    times_out(&pool);
    let waiter = waiter(&pool);
    drop(hung);
    assert_eq!((served(waiter), driver.peak()), (1, 1));
}

#[test]
fn a_discard_reaches_a_waiter_and_skips_the_reset() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    let connection = pool.get().unwrap();
    let waiter = waiter(&pool);
    Pooled::discard(connection);
    assert_eq!((driver.closed(), driver.calls(Call::Reset)), (vec![0], 0));
    assert_eq!(served(waiter), 1);
}

#[test]
fn a_hung_connect_does_not_stop_the_next_caller() {
    let (driver, pool) = Driver::start(Driver::lazy(2));
    let _hung = driver.hang_next(Call::Connect);
    times_out(&pool);
    eventually(|| driver.calls(Call::Connect) == 1);
    assert_eq!(pool.get().unwrap().id, 0);
}

#[test]
fn a_hung_connect_does_not_stop_its_own_caller() {
    let (driver, pool) = Driver::start(Driver::housekept(2).housekeeping_period(SHORT));
    let _hung = driver.hang_next(Call::Connect);
    assert_eq!(pool.get().unwrap().id, 0);
}

#[test]
fn a_hung_connect_does_not_stop_the_first_fill() {
    let driver = Driver::default();
    let _hung = driver.hang_next(Call::Connect);
    let pool = Driver::lazy(9).min_idle(9).build(driver).unwrap();
    eventually(|| pool.stats().idle == 8);
}

#[test]
fn a_faulty_connect_loses_no_capacity() {
    for fault in FAULTS {
        let (driver, pool) = Driver::start(Driver::lazy(1));
        driver.fail_next(Call::Connect, fault);
        assert_eq!((pool.get().unwrap().id, driver.calls(Call::Connect)), (0, 2));
    }
}

#[test]
fn a_faulty_reset_closes_the_connection_and_loses_no_capacity() {
    for fault in FAULTS {
        let (driver, pool) = Driver::start(Driver::lazy(1));
        let connection = pool.get().unwrap();
        let waiter = waiter(&pool);
        driver.fail_next(Call::Reset, fault);
        drop(connection);
        assert_eq!((served(waiter), driver.closed()), (1, vec![0]));
    }
}

#[test]
fn a_close_that_panics_loses_no_capacity() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    driver.fail_next(Call::Close, Fault::Panic);
    Pooled::discard(pool.get().unwrap());
    assert_eq!(pool.get().unwrap().id, 1);
}

#[test]
fn a_guard_dropped_in_a_panic_is_closed_even_if_closing_panics_too() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    driver.fail_next(Call::Close, Fault::Panic);
    let holder = std::panic::catch_unwind(|| {
        let _connection = pool.get().unwrap();
        panic!("in mid-transaction");
    });
    assert!(holder.is_err());
    assert_eq!((driver.closed(), driver.calls(Call::Reset)), (vec![0], 0));
    assert_eq!(pool.get().unwrap().id, 1);
}

#[test]
fn churn_keeps_every_promise() {
    const MAX: usize = 4;
    let builder =
        Driver::housekept(MAX).min_idle(2).max_lifetime(SHORT).validation_bypass(SHORT / 8);
    let (driver, pool) = Driver::start(builder);
    let in_use = Mutex::new(HashSet::new());
    let round = |round: usize| {
        let connection = pool.get().unwrap();
        assert!(in_use.lock().unwrap().insert(connection.id));
        thread::yield_now();
        in_use.lock().unwrap().remove(&connection.id);
        match round % 97 {
            0 => Pooled::discard(connection),
            1 => pool.evict_all(),
            2 => driver.fail_next(Call::Reset, Fault::Error),
            3 => driver.fail_next(Call::Validate, Fault::Error),
            4 => pool.resize(1, 0).unwrap(),
            5 => pool.resize(MAX, 2).unwrap(),
            _ => {}
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| (0..200).for_each(round))));
    drop(pool);
    eventually(|| driver.is_alone());
    assert!(driver.peak() <= MAX);
    assert_eq!(driver.closed(), Vec::from_iter(0..driver.calls(Call::Connect)));
}
