//! Eviction, resizing, suspension and detaching.

use std::time::Duration;

use concurrent_bag::pool::Pooled;

use crate::driver::*;

#[test]
fn eviction_spares_a_borrowed_connection_until_it_is_returned() {
    let (driver, pool) = Driver::start(Driver::lazy(2));
    let (held, idle) = (pool.get().unwrap(), pool.get().unwrap().id);
    pool.evict_all();
    eventually(|| driver.closed() == [idle]);
    let waiter = (pool.get().unwrap(), waiter(&pool));
    drop(held);
    assert_eq!((served(waiter.1), driver.closed()), (3, vec![0, 1]));
}

#[test]
fn eviction_covers_a_connect_that_is_under_way() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    let hung = driver.hang_next(Call::Connect);
    let waiter = waiter(&pool);
    eventually(|| driver.calls(Call::Connect) == 1);
    pool.evict_all();
    drop(hung);
    assert_eq!((served(waiter), driver.closed()), (1, vec![0]));
}

#[test]
fn evicted_connections_are_replaced_up_to_the_minimum() {
    let (driver, pool) = Driver::start(Driver::lazy(5).min_idle(2));
    eventually(|| pool.stats().idle == 2);
    pool.evict_all();
    eventually(|| driver.closed() == [0, 1] && pool.stats().idle == 2);
    assert_eq!(driver.calls(Call::Connect), 4);
}

#[test]
fn growing_serves_a_waiter() {
    let (_, pool) = Driver::start(Driver::lazy(1));
    let _held = pool.get().unwrap();
    let waiter = waiter(&pool);
    pool.resize(2, 0).unwrap();
    assert_eq!((served(waiter), pool.stats().max_size), (1, 2));
}

#[test]
fn shrinking_closes_only_the_surplus() {
    let (driver, pool) = Driver::start(Driver::lazy(4));
    let mut held = hold(&pool, 4);
    held.pop();
    pool.resize(2, 0).unwrap();
    eventually(|| driver.open() == 3);
    drop(held);
    eventually(|| pool.stats().idle == 2);
    let _held = hold(&pool, 2);
    times_out(&pool);
    assert_eq!((driver.open(), driver.calls(Call::Connect)), (2, 4));
}

#[test]
fn a_suspended_pool_lends_nothing_until_it_is_resumed() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    let held = pool.get().unwrap();
    let queued_before = waiter(&pool);
    pool.suspend();
    drop(held);
    assert!(times_out(&pool).ends_with("1 pending; suspended)"));
    pool.resume();
    assert_eq!((served(queued_before), driver.closed()), (0, vec![]));
}

#[test]
fn a_suspended_pool_opens_nothing_until_it_is_resumed() {
    let (driver, pool) = Driver::start(Driver::lazy(1).min_idle(1));
    drop(pool.get());
    pool.suspend();
    pool.evict_all();
    let waiter = waiter(&pool);
    times_out(&pool);
    assert_eq!(driver.calls(Call::Connect), 1);
    pool.resume();
    assert_eq!(served(waiter), 1);
}

#[test]
fn eviction_returns_once_the_idle_connections_are_closed() {
    let (driver, pool) = Driver::start(Driver::lazy(4).close_timeout(LONG));
    fill(&pool, 4);
    pool.evict_all();
    assert_eq!(driver.open(), 0);
}

#[test]
fn a_detached_connection_stays_open_and_leaves_room_for_another() {
    let (driver, pool) = Driver::start(Driver::lazy(1));
    let (held, waiter) = (pool.get().unwrap(), waiter(&pool));
    let own = Pooled::detach(held);
    assert_eq!((own.id, driver.calls(Call::Reset), served(waiter)), (0, 0, 1));
    pool.close();
    assert_eq!((driver.closed(), pool.stats().open), (vec![1], 0));
}

#[test]
fn eviction_covers_a_validation_that_is_under_way() {
    let (driver, pool) = Driver::start(Driver::lazy(1).validation_bypass(Duration::ZERO));
    let (slow, waiter) = (driver.hang_next(Call::Validate), waiter(&pool));
    eventually(|| driver.calls(Call::Validate) == 1);
    pool.evict_all();
    drop(slow);
    assert_eq!((served(waiter), driver.closed()), (1, vec![0]));
}
