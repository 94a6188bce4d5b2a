//! Ways to wait in line for something that is handed over directly.

use std::hash::Hash;

use bagcheck::Entry;
use bagcheck_sync::narrow::{Deadline, Locked, Parker};

use crate::waiters::{Queue, Task};

/// Calls `poll` now and after each wake-up, until it has something.
#[track_caller]
pub(crate) fn park_until<T>(mut poll: impl FnMut(&Task) -> Option<T>) -> T {
    let me = Task::this_thread();
    loop {
        match poll(&me) {
            Some(found) => return found,
            None => Parker::current().park(Deadline::NEVER),
        };
    }
}

/// Idle entries and a line. Waiters are sent an entry or, if `T` is `()`, only a wake-up.
#[derive(Hash)]
pub(crate) struct Desk<T = Entry> {
    pub(crate) idle: Vec<Entry>,
    pub(crate) line: Queue<Task, T>,
}

impl<T> Desk<T> {
    pub(crate) fn new(idle: Vec<Entry>) -> Self {
        Self { idle, line: Queue::default() }
    }
}

impl Desk {
    /// Takes what has been sent, or else an idle entry, or else a place in the line.
    pub(crate) fn poll(&mut self, me: &Task) -> Option<Entry> {
        if self.line.is_waiting(me) {
            return None;
        }
        let found = self.line.collect(me).or_else(|| self.idle.pop());
        if found.is_none() {
            self.line.join(me);
        }
        found
    }

    pub(crate) fn hand_over(&mut self, entry: Entry) {
        self.idle.extend(self.line.serve(entry));
    }
}

impl Desk<()> {
    /// Uses up any wake-up, and takes an idle entry or else a place in the line.
    pub(crate) fn compete(&mut self, me: &Task) -> Option<Entry> {
        self.line.withdraw(me);
        if self.idle.is_empty() {
            self.line.join(me);
        }
        self.idle.pop()
    }
}

/// A first-in, first-out queue with no capacity, like Java's fair `SynchronousQueue`.
pub(crate) struct Rendezvous<T>(Locked<Queue<Task, T>>);

impl<T: Copy + Hash> Rendezvous<T> {
    #[track_caller]
    pub(crate) fn new() -> Self {
        Self(Locked::new(Queue::default()))
    }

    /// Succeeds only if somebody is listening now.
    #[track_caller]
    pub(crate) fn offer(&self, value: T) -> bool {
        self.0.with(|line| line.serve(value).is_none())
    }

    /// Waits for an offer.
    #[track_caller]
    pub(crate) fn listen(&self, deadline: Deadline) -> Option<T> {
        self.listen_unless(deadline, || false)
    }

    /// Does so unless `needless` says true. No offer comes between that test and the wait.
    #[track_caller]
    pub(crate) fn listen_unless(
        &self,
        deadline: Deadline,
        needless: impl Fn() -> bool,
    ) -> Option<T> {
        let (me, parker) = (Task::this_thread(), Parker::current());
        self.0.with(|line| (!needless()).then(|| line.join(&me)))?;
        let is_woken = parker.park(deadline);
        let offered = self.0.with(|line| line.withdraw(&me));
        if offered.is_some() && !is_woken {
            // The offer beat the timeout, so its wake-up is still to be used up.
            parker.park(Deadline::NEVER);
        }
        offered
    }
}
