//! Npgsql #1788: requite picks a waiter and leaves the delivery to another thread. If the waiter has
//! timed out by then, the entry goes nowhere.

use std::time::Duration;

use bagcheck::{Entry, Promises, Refusal, Setup, Subject, Word};
use bagcheck_sync::narrow::{Deadline, Parker};
use bagcheck_sync::{Arc, Mutex};

use super::parts::{Desk, Worker, holds};
use crate::waiters::{Queue, Task};

pub struct Pool<const FIXED: bool> {
    /// The second line is of the waiters that have been picked.
    state: Arc<Mutex<(Desk, Queue<Task, Entry>)>>,
    courier: Worker<Entry>,
}

impl<const FIXED: bool> Pool<FIXED> {
    fn wait(&self, deadline: Deadline) -> Result<Entry, Refusal> {
        let me = Task::this_thread();
        loop {
            if let Some(entry) = self.state.lock().unwrap().0.poll(&me) {
                return Ok(entry);
            }
            let is_woken = Parker::current().park(deadline);
            let (desk, picked) = &mut *self.state.lock().unwrap();
            match picked.withdraw(&me).or_else(|| desk.line.withdraw(&me)) {
                None if is_woken => {}
                sent => return sent.ok_or(Refusal::Timeout),
            }
        }
    }
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::BorrowTimeout, Word::Requite];
    // An entry can still be with the courier when its requite has returned.
    const PROMISES: Promises = Promises { linearizable: false, ..Promises::BASIC };

    fn new(setup: Setup) -> Self {
        let desk = Desk::new(setup.entries());
        let state = Arc::new(Mutex::hashed((desk, Queue::default())));
        let shared = Arc::clone(&state);
        let courier = Worker::start(move |entry| {
            let (desk, picked) = &mut *shared.lock().unwrap();
            if let Some(undelivered) = picked.serve(entry) && FIXED {
                desk.hand_over(undelivered);
            }
        });
        Self { state, courier }
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        self.wait(Deadline::NEVER)
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Entry, Refusal> {
        self.wait(Deadline::after(timeout))
    }

    fn requite(&self, entry: Entry) {
        let mut state = self.state.lock().unwrap();
        let Some(oldest) = state.0.line.pop() else { return state.0.idle.push(entry) };
        state.1.join(&oldest);
        drop(state);
        self.courier.send(entry);
    }
}
