//! A driver call that outlives its timeout gives up its room, within a bound.

use std::thread;
use std::time::Duration;

use concurrent_bag::pool::Pooled;

use crate::driver::*;

#[test]
fn hung_validations_that_fill_the_pool_are_replaced() {
    let builder = Driver::housekept(3).validation_bypass(SHORT).validation_timeout(SHORT * 4);
    let (driver, pool) = Driver::start(builder);
    fill(&pool, 3);
    thread::sleep(SHORT * 2);
    let hung = driver.hang(Call::Validate, 3);
    let held = pool.get().unwrap();
    assert!(held.id >= 3);
    eventually(|| pool.stats().hung == 3);
    assert_eq!(pool.stats().active, 1);
    drop(hung);
    eventually(|| driver.closed().starts_with(&[0, 1, 2]) && pool.stats().hung == 0);
}

#[test]
fn the_housekeeper_replaces_a_hung_close() {
    let (driver, pool) = Driver::start(Driver::housekept(1).close_timeout(SHORT));
    let (connection, _hung) = (pool.get().unwrap(), driver.hang_next(Call::Close));
    thread::spawn(move || Pooled::discard(connection));
    let held = pool.get().unwrap();
    assert_eq!(held.id, 1);
    assert_eq!(
        pool.stats().to_string(),
        "1 of 1 open: 1 active, 0 idle, 0 opening; 1 hung; 0 pending"
    );
}

#[test]
fn with_no_housekeeper_a_timeout_replaces_a_hung_connect() {
    let (driver, pool) = Driver::start(Driver::lazy(1).connection_timeout(SHORT));
    let _hung = driver.hang_next(Call::Connect);
    eventually(|| pool.get().is_ok());
    assert_eq!(pool.stats().hung, 1);
}

#[test]
fn no_more_calls_hang_than_twice_the_maximum() {
    let (driver, pool) = Driver::start(Driver::housekept(2).connection_timeout(SHORT));
    let hung = driver.hang(Call::Connect, 10);
    eventually(|| pool.get().is_err() && pool.stats().hung == 4);
    (0..4).for_each(|_| _ = times_out(&pool));
    assert_eq!((driver.calls(Call::Connect), pool.stats().open), (4, 2));
    drop(hung);
    eventually(|| pool.stats().hung == 0 && driver.open() == 2 && pool.stats().idle == 2);
    assert_eq!(driver.peak(), 4);
}

/// Otherwise a server that is slower than the timeout could never fill the pool.
#[test]
fn a_late_connection_is_kept_though_its_replacement_is_under_way() {
    let (driver, pool) = Driver::start(Driver::housekept(1).connection_timeout(SHORT));
    let (late, _replacement) = (driver.hang_next(Call::Connect), driver.hang_next(Call::Connect));
    eventually(|| pool.get().is_err() && driver.calls(Call::Connect) == 2);
    drop(late);
    assert_eq!(pool.get_timeout(Duration::MAX).unwrap().id, 0);
}

#[test]
fn with_no_housekeeper_a_caller_replaces_its_own_hung_validation() {
    let builder = Driver::lazy(1).validation_bypass(Duration::ZERO).validation_timeout(SHORT * 10);
    let (driver, pool) = Driver::start(builder);
    let _hung = driver.hang_next(Call::Validate);
    assert!(pool.get().unwrap().id > 0);
}
