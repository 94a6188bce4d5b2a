//! Stands in for `std::thread`.

use std::num::NonZero;
use std::time::Duration;

pub use bagcheck_sync::thread::{
    AccessError, Builder, JoinHandle, LocalKey, Result, Scope, ScopedJoinHandle, Thread, ThreadId,
    current, panicking, park, park_timeout, scope, sleep, spawn, yield_now,
};
use bagcheck_sync::{Coin, engine};

/// Under a model the machine has two cores or one, and keeps them for the whole run.
#[track_caller]
pub fn available_parallelism() -> std::io::Result<NonZero<usize>> {
    static HAS_ONE_CORE: Coin = Coin::new();
    if engine::current().is_real() {
        return std::thread::available_parallelism();
    }
    Ok(NonZero::<usize>::MIN.saturating_add((!HAS_ONE_CORE.toss()).into()))
}

/// As in std.
#[deprecated = "call `sleep`"]
#[track_caller]
pub fn sleep_ms(milliseconds: u32) {
    sleep(Duration::from_millis(milliseconds.into()));
}

/// As in std.
#[deprecated = "call `park_timeout`"]
#[track_caller]
pub fn park_timeout_ms(milliseconds: u32) {
    park_timeout(Duration::from_millis(milliseconds.into()));
}
