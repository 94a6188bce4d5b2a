//! The waiters, oldest first. This is plain data, which the bag keeps under a lock.

use std::task::Waker;

use bagcheck_sync::narrow::Wakeup;

use super::bag::SlotNo;

/// Names a waiter for as long as it is queued.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ticket(usize);

#[derive(Hash)]
pub(super) struct Waiter {
    ticket: Ticket,
    pub(super) wakeup: Wakeup,
    /// The entry that it has been served with.
    pub(super) gift: Option<SlotNo>,
}

#[derive(Default, Hash)]
pub(super) struct Queue(Vec<Waiter>);

impl Queue {
    pub(super) fn join(&mut self, waker: &Waker) -> Ticket {
        let ticket = Ticket(self.0.last().map_or(0, |newest| newest.ticket.0 + 1));
        self.0.push(Waiter { ticket, wakeup: Wakeup(waker.clone()), gift: None });
        ticket
    }

    /// Returns the waiter's gift.
    pub(super) fn leave(&mut self, ticket: Ticket) -> Option<SlotNo> {
        self.0.extract_if(.., |waiter| waiter.ticket == ticket).next()?.gift
    }

    pub(super) fn unserved(&mut self) -> impl DoubleEndedIterator<Item = &mut Waiter> {
        self.0.iter_mut().filter(|waiter| waiter.gift.is_none())
    }

    pub(super) fn is_served(&mut self, ticket: Ticket) -> bool {
        self.unserved().all(|waiter| waiter.ticket != ticket)
    }

    pub(super) fn has_gift(&self, slot: SlotNo) -> bool {
        self.0.iter().any(|waiter| waiter.gift == Some(slot))
    }
}
