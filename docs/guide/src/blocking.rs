//! A pool behind a mutex and a condition variable.

use std::sync::{Condvar, Mutex};

pub struct Pool<T> {
    idle: Mutex<Vec<T>>,
    returned: Condvar,
}

impl<T> Pool<T> {
    pub fn new(values: Vec<T>) -> Self {
        Self { idle: Mutex::new(values), returned: Condvar::new() }
    }

    pub fn try_get(&self) -> Option<T> {
        self.idle.lock().unwrap().pop()
    }

    pub fn get(&self) -> T {
        let mut idle = self.idle.lock().unwrap();
        loop {
            if let Some(value) = idle.pop() {
                return value;
            }
            idle = self.returned.wait(idle).unwrap();
        }
    }

    pub fn put(&self, value: T) {
        let mut idle = self.idle.lock().unwrap();
        idle.push(value);
        self.returned.notify_one();
    }

    pub fn idle(&self) -> usize {
        self.idle.lock().unwrap().len()
    }
}
