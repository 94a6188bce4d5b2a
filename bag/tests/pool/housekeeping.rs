//! What happens as time passes.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::pool::Pool;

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

/// Makes loans until the pool has shrunk, however long that takes.
fn shrinks_under(mut traffic: impl FnMut(&Pool<Driver>)) {
    let (_, pool) = Driver::start(Driver::housekept(40).min_idle(1).idle_timeout(SHORT * 10));
    fill(&pool, 40);
    let start = Instant::now();
    while pool.stats().open > 4 {
        assert!(start.elapsed() < LONG, "it does not shrink: {}", pool.stats());
        traffic(&pool);
    }
}

#[test]
fn the_pool_shrinks_when_guards_are_dropped_on_another_thread() {
    let (finished, to_drop) = mpsc::sync_channel(0);
    let (dropped, is_dropped) = mpsc::channel();
    thread::spawn(move || to_drop.into_iter().map(drop).try_for_each(|()| dropped.send(())));
    let mut current = None;
    shrinks_under(|pool| {
        finished.send(current.replace(pool.get().unwrap())).unwrap();
        is_dropped.recv().unwrap();
    });
}

#[test]
fn the_pool_shrinks_when_many_threads_take_turns() {
    const WORKERS: usize = 12;
    let all_hold_one = Arc::new(Barrier::new(WORKERS));
    let (done, is_done) = mpsc::channel();
    let start_worker = |pool: &Pool<Driver>| {
        let (turn, turns) = mpsc::channel::<()>();
        let (pool, done, all_hold_one) = (pool.clone(), done.clone(), Arc::clone(&all_hold_one));
        thread::spawn(move || {
            drop((pool.get().unwrap(), all_hold_one.wait()));
            turns.into_iter().try_for_each(|()| done.send(pool.get().is_ok()))
        });
        turn
    };
    let mut workers = Vec::new();
    shrinks_under(|pool| {
        workers.resize_with(WORKERS, || start_worker(pool));
        assert!(workers.iter().all(|turn| turn.send(()).is_ok() && is_done.recv().unwrap()));
    });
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
    let pool = builder.build(driver.clone()).unwrap();
    eventually(|| driver.calls(Call::Validate) >= 6 && pool.stats().hung == 1);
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
