//! The calls that do not wait: a start that fails at once, and `try_get`.

use std::error::Error;
use std::time::Duration;

use concurrent_bag::pool::{BuildError, Pool, StartError};

use crate::driver::*;

#[test]
fn connect_fails_at_the_first_refusal_and_leaves_nothing_behind() {
    for (call, name) in [(Call::Connect, "connect"), (Call::Validate, "validation")] {
        let driver = Driver::default();
        driver.fail_next(call, Fault::Error);
        let error = Pool::builder().connect(driver.clone()).unwrap_err();
        assert_eq!(error.to_string(), format!("the first {name} failed: {call:?} was refused"));
        assert_eq!(error.source().unwrap().to_string(), format!("{call:?} was refused"));
        assert_eq!((driver.calls(Call::Connect), driver.open()), (1, 0));
        eventually(|| driver.is_alone());
    }
}

#[test]
fn connect_keeps_to_its_timeout_and_closes_a_late_connection() {
    let driver = Driver::default();
    let hung = driver.hang_next(Call::Connect);
    let refused = Pool::builder().connection_timeout(SHORT).connect(driver.clone());
    assert!(matches!(refused, Err(StartError::Timeout(SHORT))));
    drop(hung);
    eventually(|| driver.closed() == [0]);
}

#[test]
fn connect_checks_the_settings_first_and_keeps_its_connection() {
    let driver = Driver::default();
    let refused = Pool::builder().max_size(0).connect(driver.clone());
    assert!(matches!(refused, Err(StartError::Build(BuildError::Setting(_)))));
    let pool = Driver::lazy(1).connect(driver.clone()).unwrap();
    assert_eq!((pool.try_get().unwrap().id, driver.calls(Call::Connect)), (0, 1));
}

#[test]
fn try_get_validates_and_looks_past_a_dead_or_a_hung_connection() {
    let (driver, pool) = Driver::start(Driver::lazy(3).validation_bypass(Duration::ZERO));
    fill(&pool, 3);
    let before = driver.calls(Call::Validate);
    drop(pool.try_get().unwrap());
    assert_eq!(driver.calls(Call::Validate), before + 1);
    driver.fail_next(Call::Validate, Fault::Error);
    let _hung = driver.hang_next(Call::Validate);
    drop(pool.get_timeout(Duration::ZERO).unwrap());
}

#[test]
fn try_get_waits_for_no_return_and_no_connect() {
    let (driver, pool) = Driver::start(Driver::lazy(2).connection_timeout(Duration::MAX));
    let (_held, _hung) = (pool.get().unwrap(), driver.hang_next(Call::Connect));
    assert!(pool.try_get().is_err());
}

#[test]
fn try_get_succeeds_while_the_housekeeper_keeps_the_connection_alive() {
    let (driver, pool) = Driver::start(Driver::housekept(1).keepalive(SHORT));
    fill(&pool, 1);
    let slow = driver.hang_next(Call::Validate);
    eventually(|| pool.stats().idle == 0);
    let caller = pool.clone();
    let caller = std::thread::spawn(move || caller.try_get());
    eventually(|| pool.stats().pending == 1 || caller.is_finished());
    drop(slow);
    assert_eq!(served(caller), 0);
}
