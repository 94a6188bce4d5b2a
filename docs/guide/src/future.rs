//! A pool for async tasks.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};

pub struct Pool<T>(Mutex<(Vec<T>, Vec<Waker>)>);

impl<T> Pool<T> {
    pub fn new(values: Vec<T>) -> Self {
        Self(Mutex::new((values, Vec::new())))
    }

    pub async fn get(&self) -> T {
        poll_fn(|context| {
            let (idle, wakers) = &mut *self.0.lock().unwrap();
            let value = idle.pop();
            if value.is_none() && !wakers.iter().any(|w| w.will_wake(context.waker())) {
                wakers.push(context.waker().clone());
            }
            value.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    pub fn put(&self, value: T) {
        let mut state = self.0.lock().unwrap();
        state.0.push(value);
        let woken = std::mem::take(&mut state.1);
        drop(state);
        woken.into_iter().for_each(Waker::wake);
    }
}
