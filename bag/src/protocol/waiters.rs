//! The queue of borrowers that found nothing free. Only the slow path takes its lock.
//!
//! Whoever gives up an entry while the [`Signal`] is raised serves the oldest waiter, in one of
//! two ways:
//!
//! - An **invitation** frees the entry and wakes the waiter to compete for it. The entry does not
//!   lie idle while a sleeping thread gets back onto a core.
//! - A **handoff** gives the waiter the entry itself, which nobody else ever sees free.
//!
//! A waiter that loses the race it was invited to keeps its place, and is next served by handoff.
//! So it loses at most once.
//!
//! # No handoff is lost
//!
//! Whoever finds the queue empty raises the signal and scans, both under the lock, and queues only
//! if nothing is free. The signal then stays raised until the queue is empty again. Take any entry
//! that is free meanwhile. It was freed either
//!
//! - before that scan, which would have taken it or another, so that nobody queued; or
//! - by a giver that sees the signal. That giver takes it back to serve the queue, or freed it as
//!   an invitation, and then the invited waiter takes it, passes it on, or finds it taken.
//!
//! So those who queue behind the first need neither a fence nor a scan.
//!
//! Wakers are woken and dropped only outside the lock, since that may run any code.

use std::task::Waker;

use super::slot::{Claim, DetachedClaim, Purpose};
use crate::id::Place;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex, MutexGuard};
use crate::tuning::{Line, Signal, Slots, Ticket};

/// How a waiter is to be served. The later is the surer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    Invitation,
    Handoff,
}

/// What a served waiter has yet to collect.
pub(crate) enum Offer {
    Invitation(Place),
    Handoff(DetachedClaim),
}

/// What a waiter finds when it looks at its place.
pub(crate) enum Status {
    /// It has just entered the queue, or lost a race and entered it again.
    Queued(Ticket),
    /// The same, in a bag too large to scan under the lock. It must now scan for the queue.
    QueuedToScan(Ticket),
    NotYet,
    Handed(DetachedClaim),
    /// It has claimed a free entry.
    Won(DetachedClaim),
    Closed,
}

struct Waiter {
    waker: Waker,
    service: Service,
}

/// Until the bag closes, each live ticket is in exactly one of the two lines.
#[derive(Default)]
struct Queue {
    waiting: Line<Waiter>,
    served: Line<Offer>,
}

pub(crate) struct Waiters {
    pub(crate) signal: Signal,
    /// Relaxed throughout: it publishes nothing, and waiters read it under the lock.
    closed: AtomicBool,
    queue: crossbeam_utils::CachePadded<Mutex<Queue>>,
}

impl Waiters {
    pub(crate) fn new() -> Self {
        let queue = Mutex::new(Queue::default()).into();
        Self { signal: Signal::new(), closed: AtomicBool::new(false), queue }
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// How many waiters nobody has served.
    pub(crate) fn len(&self) -> usize {
        self.queue.lock().waiting.len()
    }

    /// Orders this thread against all that others do under the queue's lock.
    pub(crate) fn lock_and_unlock(&self) {
        drop(self.queue.lock());
    }

    /// Queues a new waiter, unless it finds an entry after all.
    pub(crate) fn join<T>(&self, waker: &Waker, service: Service, slots: &Slots<T>) -> Status {
        let waiter = Waiter { waker: waker.clone(), service };
        let queue = self.queue.lock();
        if self.is_closed() {
            return Status::Closed;
        }
        let ticket = Ticket::after(queue.waiting.newest().max(queue.served.newest()));
        self.enqueue(queue, ticket, waiter, slots)
    }

    /// Serves the oldest waiter with this entry, or frees it if nobody waits after all.
    ///
    /// The entry is freed under the lock, so a waiter that comes later sees it without a fence.
    /// The waiter gets a handoff if either it or `service` asks for one.
    pub(crate) fn serve<T>(&self, claim: Claim<'_, T>, service: Service) -> Option<Waker> {
        let mut queue = self.queue.lock();
        let Some(ticket) = queue.waiting.oldest() else {
            claim.free();
            return None;
        };
        let waiter = self.dequeue(&mut queue, ticket).expect("the oldest ticket is in the line");
        let offer = match waiter.service.max(service) {
            Service::Invitation => {
                let place = claim.id().place;
                claim.free();
                Offer::Invitation(place)
            }
            Service::Handoff => {
                claim.mark_in_use();
                Offer::Handoff(claim.detach())
            }
        };
        queue.served.insert(ticket, offer);
        Some(waiter.waker)
    }

    /// Collects the waiter's offer. The ticket stays live only if it is still or again queued.
    pub(crate) fn collect<T>(&self, ticket: Ticket, waker: &Waker, slots: &Slots<T>) -> Status {
        let mut queue = self.queue.lock();
        if let Some(waiter) = queue.waiting.get_mut(ticket) {
            if !waiter.waker.will_wake(waker) {
                let _outdated = std::mem::replace(&mut waiter.waker, waker.clone());
                drop(queue);
            }
            return Status::NotYet;
        }
        match queue.served.remove(ticket) {
            Some(Offer::Handoff(claim)) => Status::Handed(claim),
            Some(Offer::Invitation(place)) if !self.is_closed() => {
                if let Some(claim) = slots.claim(place, Purpose::Borrow) {
                    return Status::Won(claim.detach());
                }
                let loser = Waiter { waker: waker.clone(), service: Service::Handoff };
                self.enqueue(queue, ticket, loser, slots)
            }
            _ => Status::Closed,
        }
    }

    /// Gives up a place, and returns the offer that the waiter must now pass on.
    pub(crate) fn leave(&self, ticket: Ticket) -> Option<Offer> {
        let mut queue = self.queue.lock();
        let _waiter = self.dequeue(&mut queue, ticket);
        let offer = queue.served.remove(ticket);
        drop(queue);
        offer
    }

    /// Refuses new waiters, and returns those to wake.
    pub(crate) fn close(&self) -> Vec<Waker> {
        let mut queue = self.queue.lock();
        self.closed.store(true, Relaxed);
        if !queue.waiting.is_empty() {
            self.signal.lower();
        }
        std::mem::take(&mut queue.waiting).into_values().map(|waiter| waiter.waker).collect()
    }

    /// The first waiter scans on behalf of all that will queue behind it.
    fn enqueue<T>(
        &self,
        mut queue: MutexGuard<'_, Queue>,
        ticket: Ticket,
        waiter: Waiter,
        slots: &Slots<T>,
    ) -> Status {
        if queue.waiting.is_empty() {
            self.signal.raise();
            if !slots.are_few() {
                queue.waiting.insert(ticket, waiter);
                return Status::QueuedToScan(ticket);
            }
            if let Some(claim) = slots.scan_few() {
                self.signal.lower();
                drop(queue);
                return Status::Won(claim.detach());
            }
        }
        queue.waiting.insert(ticket, waiter);
        Status::Queued(ticket)
    }

    fn dequeue(&self, queue: &mut Queue, ticket: Ticket) -> Option<Waiter> {
        let waiter = queue.waiting.remove(ticket)?;
        if queue.waiting.is_empty() {
            self.signal.lower();
        }
        Some(waiter)
    }
}
