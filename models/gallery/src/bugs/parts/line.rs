//! Queues of waiters, to whom things are handed directly.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::hash::Hash;
use std::task::{Poll, Waker};

use bagcheck::Entry;
use bagcheck_sync::narrow::{Deadline, Locked, Parker, Wakeup};

/// The calling thread, as a waiter.
pub(crate) fn thread_waker() -> Wakeup {
    Wakeup(Parker::current().waker().clone())
}

/// The calling task, as a waiter. A later poll may come from another: see [`Line::follow`].
pub(crate) async fn task_waker() -> Wakeup {
    poll_fn(|context| Poll::Ready(Wakeup(context.waker().clone()))).await
}

/// Calls `poll` now and after each wake-up, until it has something.
#[track_caller]
pub(crate) fn park_until<T>(mut poll: impl FnMut(&Wakeup) -> Option<T>) -> T {
    let me = thread_waker();
    loop {
        match poll(&me) {
            Some(found) => return found,
            None => Parker::current().park(Deadline::NEVER),
        };
    }
}

/// Waiters, oldest first, and what has been sent to those who have been served.
#[derive(Hash)]
pub(crate) struct Line<T> {
    pub(crate) waiting: VecDeque<Wakeup>,
    pub(crate) parcels: Vec<(Wakeup, T)>,
}

impl<T> Line<T> {
    pub(crate) fn new() -> Self {
        Self { waiting: VecDeque::new(), parcels: Vec::new() }
    }

    pub(crate) fn has(&self, me: &Wakeup) -> bool {
        self.waiting.iter().any(|other| other.0.will_wake(&me.0))
    }

    /// Joins at the back. A waiter that is already in line keeps its place.
    pub(crate) fn join(&mut self, me: &Wakeup) {
        if !self.has(me) {
            self.waiting.push_back(me.clone());
        }
    }

    /// Has a waiter that was `me` go by the waker of its newest poll, and keep its place or parcel.
    pub(crate) fn follow(&mut self, me: &mut Wakeup, newest: &Waker) {
        let all =
            self.waiting.iter_mut().chain(self.parcels.iter_mut().map(|parcel| &mut parcel.0));
        all.filter(|other| other.0.will_wake(&me.0)).for_each(|mine| mine.0.clone_from(newest));
        me.0.clone_from(newest);
    }

    /// Leaves, with whatever has been sent.
    pub(crate) fn leave(&mut self, me: &Wakeup) -> Option<T> {
        self.waiting.retain(|other| !other.0.will_wake(&me.0));
        self.collect(me)
    }

    pub(crate) fn collect(&mut self, me: &Wakeup) -> Option<T> {
        let position = self.parcels.iter().position(|(other, _)| other.0.will_wake(&me.0))?;
        Some(self.parcels.remove(position).1)
    }

    /// Sends `parcel` to the oldest waiter and wakes it. With no waiter, hands the parcel back.
    pub(crate) fn serve(&mut self, parcel: T) -> Option<T> {
        let Some(oldest) = self.waiting.pop_front() else { return Some(parcel) };
        oldest.0.wake_by_ref();
        self.parcels.push((oldest, parcel));
        None
    }
}

/// Idle entries and a line. Waiters are sent an entry or, if `T` is `()`, only a wake-up.
#[derive(Hash)]
pub(crate) struct Desk<T = Entry> {
    pub(crate) idle: Vec<Entry>,
    pub(crate) line: Line<T>,
}

impl<T> Desk<T> {
    pub(crate) fn new(idle: Vec<Entry>) -> Self {
        Self { idle, line: Line::new() }
    }
}

impl Desk {
    /// Takes what has been sent, or else an idle entry, or else a place in the line.
    pub(crate) fn poll(&mut self, me: &Wakeup) -> Option<Entry> {
        if self.line.has(me) {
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
    pub(crate) fn compete(&mut self, me: &Wakeup) -> Option<Entry> {
        self.line.leave(me);
        if self.idle.is_empty() {
            self.line.join(me);
        }
        self.idle.pop()
    }
}

/// A first-in, first-out queue with no capacity, like Java's fair `SynchronousQueue`.
pub(crate) struct Rendezvous<T>(Locked<Line<T>>);

impl<T: Copy + Hash> Rendezvous<T> {
    #[track_caller]
    pub(crate) fn new() -> Self {
        Self(Locked::new(Line::new()))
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
        let (me, parker) = (thread_waker(), Parker::current());
        self.0.with(|line| (!needless()).then(|| line.join(&me)))?;
        let is_woken = parker.park(deadline);
        let offered = self.0.with(|line| line.leave(&me));
        if offered.is_some() && !is_woken {
            // The offer beat the timeout, so its wake-up is still to be used up.
            parker.park(Deadline::NEVER);
        }
        offered
    }
}
