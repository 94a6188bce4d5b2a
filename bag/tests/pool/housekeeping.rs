//! What happens as time passes.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::driver::*;

#[test]
fn the_pool_fills_to_its_minimum_and_no_further() {
    let (driver, pool) = Driver::start(Driver::lazy(20).min_idle(7));
    eventually(|| pool.stats().idle == 7);
    assert_eq!((pool.stats().open, driver.calls(Call::Connect)), (7, 7));
}

#[test]
fn the_housekeeper_restores_the_minimum_beside_borrowed_connections() {
    let (_, pool) = Driver::start(Driver::housekept(9).min_idle(2).housekeeping_period(SHORT));
    eventually(|| pool.stats().idle == 2);
    let _held = hold(&pool, 2);
    eventually(|| pool.stats().idle >= 2);
}

#[test]
fn idle_connections_are_closed_down_to_the_minimum() {
    let (driver, pool) = Driver::start(Driver::housekept(4).min_idle(1).idle_timeout(SHORT));
    let held = hold(&pool, 4);
    drop(held);
    eventually(|| driver.open() == 1);
    let closed = driver.closed();
    thread::sleep(SHORT * 3);
    assert_eq!((driver.closed(), driver.open()), (closed, 1));
}

#[test]
fn an_old_idle_connection_is_replaced() {
    let (driver, _pool) = Driver::start(Driver::housekept(1).min_idle(1).max_lifetime(SHORT));
    eventually(|| driver.closed().starts_with(&[0, 1]));
    assert_eq!(driver.peak(), 1);
}

#[test]
fn an_old_borrowed_connection_goes_when_it_is_returned() {
    let (driver, pool) = Driver::start(Driver::lazy(1).max_lifetime(SHORT * 4));
    let held = pool.get().unwrap();
    let id = held.id;
    thread::sleep(SHORT * 5);
    assert!(!driver.closed().contains(&id));
    drop(held);
    assert!(driver.closed().contains(&id));
}

#[test]
fn an_old_connection_is_not_lent_or_closed_by_a_caller() {
    let (driver, pool) = Driver::start(Driver::lazy(2).min_idle(1).max_lifetime(SHORT * 4));
    eventually(|| pool.stats().idle == 1);
    let hung = driver.hang_next(Call::Close);
    thread::sleep(SHORT * 5);
    let connection = pool.get().unwrap();
    drop(hung);
    assert_ne!(connection.id, 0);
}

#[test]
fn keepalive_keeps_a_sound_connection_and_replaces_a_faulty_one() {
    for fault in FAULTS {
        let (driver, pool) = Driver::start(Driver::housekept(1).min_idle(1).keepalive(SHORT));
        eventually(|| driver.calls(Call::Validate) >= 2);
        assert_eq!(driver.closed(), []);
        driver.fail_next(Call::Validate, fault);
        eventually(|| driver.closed() == [0]);
        assert_eq!(pool.get().unwrap().id, 1);
    }
}

#[test]
fn a_hung_keepalive_does_not_stop_the_housekeeper_and_counts_as_failed() {
    let driver = Driver::default();
    let hung = driver.hang_next(Call::Validate);
    let builder = Driver::housekept(2).min_idle(2).keepalive(SHORT).validation_timeout(SHORT * 2);
    let _pool = builder.build(driver.clone()).unwrap();
    eventually(|| driver.calls(Call::Validate) >= 6);
    let closed = driver.closed().len();
    drop(hung);
    eventually(|| driver.closed().len() > closed);
}

#[test]
fn a_leak_is_reported_once_with_the_line_that_borrowed_it() {
    let (reports, reported) = mpsc::channel();
    let (_, pool) =
        Driver::start(Driver::housekept(2).leak_threshold(SHORT).on_leak(move |leak| {
            reports.send(*leak).unwrap();
            panic!("the housekeeper must survive this");
        }));
    let mut held = Vec::new();
    for _ in 0..2 {
        let (connection, line) = (pool.get().unwrap(), line!());
        held.push(connection);
        let leak = reported.recv_timeout(LONG).unwrap();
        assert_eq!((leak.location.file(), leak.location.line()), (file!(), line));
        assert!(leak.held_for >= SHORT && leak.to_string().contains(&format!(":{line}:")));
    }
    assert!(reported.recv_timeout(SHORT * 2).is_err());
}

#[test]
fn a_returned_connection_is_no_leak() {
    let (reports, reported) = mpsc::channel();
    let builder = Driver::housekept(1).leak_threshold(Duration::from_millis(500));
    let (_, pool) = Driver::start(builder.on_leak(move |leak| _ = reports.send(leak.location)));
    drop(pool.get());
    let (_held, line) = (pool.get().unwrap(), line!());
    assert_eq!(reported.recv_timeout(LONG).unwrap().line(), line);
}
