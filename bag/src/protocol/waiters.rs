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
//! Wakers are returned to the caller, to be woken or dropped outside the lock.

use std::task::Waker;

use super::slot::{Claim, DetachedClaim, Purpose};
use crate::id::Place;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Locked, Wakeup};
use crate::tuning::{Line, Signal, Slots, Ticket};

/// How a waiter is to be served. The later is the surer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Service {
    Invitation,
    Handoff,
}

/// What a served waiter has yet to collect.
#[derive(Hash)]
pub(crate) enum Offer {
    Invitation(Place),
    Handoff(DetachedClaim),
}

/// What a waiter finds when it looks at its place.
#[derive(Hash)]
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

#[derive(Hash)]
struct Waiter {
    wakeup: Wakeup,
    service: Service,
}

/// Until the bag closes, each live ticket is in exactly one of the two lines.
#[derive(Default, Hash)]
struct Queue {
    waiting: Line<Waiter>,
    served: Line<Offer>,
}

pub(crate) struct Waiters {
    pub(crate) signal: Signal,
    /// Relaxed throughout: it publishes nothing, and waiters read it under the lock.
    closed: AtomicBool,
    queue: crossbeam_utils::CachePadded<Locked<Queue>>,
}

impl Waiters {
    pub(crate) fn new() -> Self {
        let queue = Locked::new(Queue::default()).into();
        Self { signal: Signal::new(), closed: AtomicBool::new(false), queue }
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// How many waiters nobody has served.
    pub(crate) fn len(&self) -> usize {
        self.queue.with(|queue| queue.waiting.len())
    }

    /// Orders this thread against all that others do under the queue's lock.
    pub(crate) fn lock_and_unlock(&self) {
        self.queue.with(|_| ());
    }

    /// Queues a new waiter, unless it finds an entry after all.
    pub(crate) fn join<T>(&self, waker: &Waker, service: Service, slots: &Slots<T>) -> Status {
        let waiter = Waiter { wakeup: Wakeup(waker.clone()), service };
        let (status, _dropped_after_unlock) = self.queue.with_given(waiter, |queue, waiter| {
            if self.is_closed() {
                return (Status::Closed, Some(waiter.wakeup));
            }
            let ticket = Ticket::after(queue.waiting.newest().max(queue.served.newest()));
            self.enqueue(queue, ticket, waiter, slots)
        });
        status
    }

    /// Serves the oldest waiter with this entry, or frees it if nobody waits after all.
    ///
    /// The entry is freed under the lock, so a waiter that comes later sees it without a fence.
    /// The waiter gets a handoff if either it or `service` asks for one.
    pub(crate) fn serve<T>(&self, claim: Claim<'_, T>, service: Service) -> Option<Wakeup> {
        self.queue.with_given(claim, |queue, claim| {
            let Some(ticket) = queue.waiting.oldest() else {
                claim.free();
                return None;
            };
            let waiter = self.dequeue(queue, ticket).expect("the oldest ticket is in the line");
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
            Some(waiter.wakeup)
        })
    }

    /// Collects the waiter's offer. The ticket stays live only if it is still or again queued.
    pub(crate) fn collect<T>(&self, ticket: Ticket, waker: &Waker, slots: &Slots<T>) -> Status {
        let (status, _dropped_after_unlock) = self.queue.with(|queue| {
            if let Some(waiter) = queue.waiting.get_mut(ticket) {
                let outdated = !waiter.wakeup.0.will_wake(waker);
                let replace = || std::mem::replace(&mut waiter.wakeup, Wakeup(waker.clone()));
                return (Status::NotYet, outdated.then(replace));
            }
            match queue.served.remove(ticket) {
                Some(Offer::Handoff(claim)) => (Status::Handed(claim), None),
                Some(Offer::Invitation(place)) if !self.is_closed() => {
                    if let Some(claim) = slots.claim(place, Purpose::Borrow) {
                        return (Status::Won(claim.detach()), None);
                    }
                    let loser = Waiter { wakeup: Wakeup(waker.clone()), service: Service::Handoff };
                    self.enqueue(queue, ticket, loser, slots)
                }
                _ => (Status::Closed, None),
            }
        });
        status
    }

    /// Gives up a place, and returns the offer that the waiter must now pass on.
    pub(crate) fn leave(&self, ticket: Ticket) -> Option<Offer> {
        let (_waiter, offer) =
            self.queue.with(|queue| (self.dequeue(queue, ticket), queue.served.remove(ticket)));
        offer
    }

    /// Refuses new waiters, and returns those to wake.
    pub(crate) fn close(&self) -> Vec<Wakeup> {
        self.queue.with(|queue| {
            self.closed.store(true, Relaxed);
            if !queue.waiting.is_empty() {
                self.signal.lower();
            }
            std::mem::take(&mut queue.waiting).into_values().map(|waiter| waiter.wakeup).collect()
        })
    }

    /// The first waiter scans on behalf of all that will queue behind it.
    fn enqueue<T>(
        &self,
        queue: &mut Queue,
        ticket: Ticket,
        waiter: Waiter,
        slots: &Slots<T>,
    ) -> (Status, Option<Wakeup>) {
        if queue.waiting.is_empty() {
            self.signal.raise();
            if !slots.are_few() {
                queue.waiting.insert(ticket, waiter);
                return (Status::QueuedToScan(ticket), None);
            }
            if let Some(claim) = slots.scan_few() {
                self.signal.lower();
                return (Status::Won(claim.detach()), Some(waiter.wakeup));
            }
        }
        queue.waiting.insert(ticket, waiter);
        (Status::Queued(ticket), None)
    }

    fn dequeue(&self, queue: &mut Queue, ticket: Ticket) -> Option<Waiter> {
        let waiter = queue.waiting.remove(ticket)?;
        if queue.waiting.is_empty() {
            self.signal.lower();
        }
        Some(waiter)
    }
}
