//! One borrower's wait. Threads and tasks run the same code, and a timeout is a cancellation.
//!
//! A served waiter either collects its gift, or leaves and passes the gift on as a requite would.
//! The argument in [`waiters`](crate::waiters) that no handoff is lost rests on that.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use crate::bag::ConcurrentBag;
use crate::error::BorrowError;
use crate::lease::{Lease, Tier};
use crate::line::Ticket;
use crate::state::EntryState;
use crate::sync::{Deadline, Parker};
use crate::waiters::{Gift, Service, Turn};

type Borrowed<'a, T> = Result<Lease<'a, T>, BorrowError>;

/// The future of [`ConcurrentBag::borrow_async`].
///
/// It is cancel-safe: dropping it gives up its place in the queue and passes on any entry that was
/// on its way.
#[must_use = "a borrow does nothing until it is awaited"]
pub struct Borrow<'a, T> {
    bag: &'a ConcurrentBag<T>,
    /// Its place, while it has one.
    ticket: Option<Ticket>,
}

impl<'a, T> Borrow<'a, T> {
    pub(crate) fn new(bag: &'a ConcurrentBag<T>) -> Self {
        Self { bag, ticket: None }
    }

    /// Waits on this thread, for a caller that has just found the bag empty.
    #[cold]
    pub(crate) fn block(mut self, deadline: Deadline) -> Borrowed<'a, T> {
        let parker = Parker::current();
        let mut poll = self.join(parker.waker(), Service::Invitation);
        loop {
            match poll {
                Poll::Ready(result) => return result,
                Poll::Pending if !parker.park(deadline) => return Err(BorrowError::Timeout),
                Poll::Pending => poll = self.collect(parker.waker()),
            }
        }
    }

    #[cold]
    fn poll_slowly(&mut self, waker: &Waker) -> Poll<Borrowed<'a, T>> {
        if self.ticket.is_some() {
            return self.collect(waker);
        }
        // While others wait, whatever is free is on its way to them.
        if !self.bag.waiters.signal.seems_raised()
            && let Some(lease) = self.bag.look_further()
        {
            return Poll::Ready(Ok(lease));
        }
        // A task resumes far sooner than a thread, so it is not worth making it compete.
        self.join(waker, Service::Handoff)
    }

    fn join(&mut self, waker: &Waker, service: Service) -> Poll<Borrowed<'a, T>> {
        self.act_on(self.bag.waiters.join(waker, service, &self.bag.slots))
    }

    fn collect(&mut self, waker: &Waker) -> Poll<Borrowed<'a, T>> {
        let ticket = self.ticket.expect("a pending borrow is queued");
        self.act_on(self.bag.waiters.collect(ticket, waker, &self.bag.slots))
    }

    fn act_on(&mut self, turn: Turn) -> Poll<Borrowed<'a, T>> {
        let bag = self.bag;
        let result = match turn {
            Turn::Queued(ticket) | Turn::QueuedToScan(ticket) => {
                self.ticket = Some(ticket);
                if matches!(turn, Turn::QueuedToScan(_)) {
                    bag.scan_for_queue();
                }
                bag.report_demand();
                return Poll::Pending;
            }
            Turn::NotYet => return Poll::Pending,
            Turn::Won(deed) => Ok(bag.lend_afresh(bag.slots.redeem(deed), Tier::Scan)),
            Turn::Handed(deed) => Ok(bag.lend_afresh(bag.slots.redeem(deed), Tier::Handoff)),
            Turn::Closed => Err(BorrowError::Closed),
        };
        self.ticket = None;
        Poll::Ready(result)
    }

    #[cold]
    fn leave(&mut self) {
        let bag = self.bag;
        let unused = match self.ticket.take().and_then(|ticket| bag.waiters.leave(ticket)) {
            Some(Gift::Handoff(deed)) => Some(bag.slots.redeem(deed)),
            Some(Gift::Invitation(place)) => bag.slots.claim(place, EntryState::InUse),
            None => None,
        };
        if let Some(claim) = unused {
            bag.release(claim);
        }
    }
}

impl<'a, T> Future for Borrow<'a, T> {
    type Output = Borrowed<'a, T>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let recent = if this.ticket.is_none() { this.bag.claim_recent()? } else { None };
        let (claim, tier) = match recent {
            Some(claim) => (claim, Tier::Recent),
            None => ready!(this.poll_slowly(context.waker()))?.into_parts(),
        };
        Poll::Ready(Ok(Lease::new(this.bag, claim, tier)))
    }
}

impl<T> Drop for Borrow<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.leave();
        }
    }
}

impl<T> fmt::Debug for Borrow<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Borrow").field("queued", &self.ticket.is_some()).finish()
    }
}
