//! bb8's published source, compiled against shuttle's wrappers.
//!
//! To that source this crate is `tokio`. All of it is shuttle's but `spawn`: the harness has to know
//! of every task, or it would take the pool to be at rest while a connect is under way.

#![allow(clippy::all)]

extern crate self as tokio;

use std::future::Future;
use std::task::{Context, Poll};

use bagcheck_sync::thread;
use shuttle_tokio::{sync, time};

include!(concat!(env!("OUT_DIR"), "/lib.rs"));

fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    thread::spawn(|| block_on(task));
}

/// Runs a future on the calling thread, which sleeps where the harness can see it.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, waker) = (std::pin::pin!(future), thread::current().waker());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
