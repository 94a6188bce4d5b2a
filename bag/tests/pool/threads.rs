//! However many connections need a driver call, only so many threads make them.

use std::thread;
use std::time::Duration;

use concurrent_bag::pool::{Builder, Pool};

use crate::driver::*;

const MANY: usize = 200;
const THREADS: usize = 32;

fn full(builder: Builder<Driver>) -> (Driver, Pool<Driver>) {
    let (driver, pool) = Driver::start(builder.max_size(MANY).min_idle(MANY));
    eventually(|| pool.stats().idle == MANY);
    (driver, pool)
}

#[track_caller]
fn calls_stop_at(driver: &Driver, call: Call, count: usize) {
    eventually(|| driver.calls(call) >= count);
    thread::sleep(SHORT * 2);
    assert_eq!(driver.calls(call), count);
}

#[test]
fn closes_take_turns() {
    let (driver, pool) = full(Driver::lazy(MANY).close_timeout(LONG));
    let slow = driver.hang(Call::Close, MANY);
    thread::spawn(move || drop(pool));
    calls_stop_at(&driver, Call::Close, THREADS);
    drop(slow);
    eventually(|| driver.open() == 0);
}

#[test]
fn hung_closes_give_their_turn_to_the_rest() {
    let (driver, pool) = full(Driver::housekept(MANY).close_timeout(SHORT));
    let _hung = driver.hang(Call::Close, THREADS + 1);
    pool.evict_all();
    eventually(|| driver.closed().len() == MANY - THREADS - 1);
}

#[test]
fn connects_take_turns() {
    let (driver, pool) = Driver::start(Driver::lazy(MANY));
    let slow = driver.hang(Call::Connect, MANY);
    let waiters: Vec<_> = (0..THREADS + 8).map(|_| waiter(&pool)).collect();
    calls_stop_at(&driver, Call::Connect, THREADS);
    drop(slow);
    let held: Vec<_> = waiters.into_iter().map(|waiter| waiter.join().unwrap().unwrap()).collect();
    assert_eq!(pool.stats().active, held.len());
}

#[test]
fn keepalives_take_turns_and_leave_the_rest_idle() {
    let driver = Driver::default();
    let slow = driver.hang(Call::Validate, MANY);
    let builder = Driver::housekept(MANY).min_idle(MANY).validation_timeout(LONG / 2);
    let pool = builder.keepalive(Duration::from_millis(200)).build(driver.clone()).unwrap();
    calls_stop_at(&driver, Call::Validate, THREADS / 2);
    eventually(|| pool.stats().idle == MANY - THREADS / 2);
    drop(slow);
    eventually(|| driver.calls(Call::Validate) >= MANY);
}
