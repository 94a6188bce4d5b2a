//! Decides, as events arrive, whether some order of the calls satisfies the reference.
//!
//! A general monitor keeps every order that is still possible. A bag allows a shortcut, because a
//! call that finds nothing is judged entry by entry: a scan is not atomic, so each entry need only
//! have been taken at *some* moment of the call.
//!
//! - Calls that get an entry always have an order, unless there is a double lease. The reference
//!   sees to that.
//! - The kindest order for a call that finds nothing has each taker take at its start, and each
//!   giver give at its end. Only in between is an entry *surely free*.
//! - So an empty answer is wrong if some entry was surely free from its start to its end, unless a
//!   call that is still running turns out to have taken it. That is a *debt*, which those calls
//!   owe until one of them returns the entry.
//!
//! An entry that is given back while somebody waits may be on its way to a waiter, which may then
//! give up and pass it on. It is not surely free until the waiters have gone.

use bagcheck_sync::engine::ThreadNo;

use super::{Caller, Monitor, Part, by};
use crate::contract::reference::Moments;
use crate::contract::{Answer, Call, EntrySet, Property, Reference, Violation};

/// The part of the monitor's state that belongs to no one thread.
#[derive(Clone, Copy, Default)]
pub(super) struct Shared {
    /// Free, but perhaps being passed on by a waiter.
    pub(super) passing: EntrySet,
    pub(super) debts: EntrySet,
}

/// The part that belongs to one running call.
#[derive(Clone, Copy, Default)]
pub(super) struct PerCall {
    /// Surely free since it began. For a giver, the entry that it gives.
    pub(super) watched: EntrySet,
    /// The debts that it could still pay.
    pub(super) owes: EntrySet,
    pub(super) began_closed: bool,
}

impl Monitor {
    pub(super) fn order_invoke(&mut self, thread: ThreadNo, call: Call) {
        let giving = self.callers().filter(|(_, caller)| caller.part == Part::Giver);
        let unsure = giving.fold(self.order.passing, |set, (_, giver)| set | giver.order.watched);
        let watched = match call.gives() {
            Some(entry) => EntrySet::of(entry),
            None if call.word.may_find_nothing() => {
                self.reference.free - unsure - self.unfit.doubted
            }
            None => EntrySet::EMPTY,
        };
        let began_closed = self.reference.closed;
        self.caller(thread).order = PerCall { watched, owes: EntrySet::EMPTY, began_closed };
    }

    /// `done` is the record of the call, which has left the table.
    pub(super) fn order_return(
        &mut self,
        thread: ThreadNo,
        done: &Caller,
        (call, answer): (Call, Answer),
    ) -> Result<(), Violation> {
        let PerCall { watched, owes, began_closed } = done.order;
        let mut unexplained = EntrySet::EMPTY;
        match answer {
            Answer::Lent(entry) => {
                let taken = EntrySet::of(entry);
                self.order.passing.remove(entry);
                self.order.debts = self.order.debts - (owes & taken);
                for other in self.takers() {
                    other.order.watched = other.order.watched - taken;
                    other.order.owes = other.order.owes - taken;
                }
            }
            Answer::Empty | Answer::Timeout => {
                let new_debts = watched - self.order.debts;
                self.order.debts = self.order.debts | new_debts;
                unexplained = watched;
                for other in self.takers() {
                    other.order.owes = other.order.owes | new_debts;
                    unexplained = EntrySet::EMPTY;
                }
            }
            _ => {}
        }
        if self.waiters().is_empty() {
            self.order.passing = EntrySet::EMPTY;
        } else if done.part == Part::Giver {
            self.order.passing = self.order.passing | (watched & self.reference.free);
        }

        let during = Moments {
            always_free: unexplained,
            ever_open: !began_closed,
            ever_closed: self.closing,
        };
        Reference::allows(call, answer, during).map_err(|violation| by(thread, violation))?;
        let payable = self.callers().fold(EntrySet::EMPTY, |set, (_, c)| set | c.order.owes);
        match (self.order.debts - payable).first() {
            Some(entry) => Err(Property::NotLinearizable
                .broken(format!("a call found nothing, but {entry} was free throughout it"))),
            None => Ok(()),
        }
    }

    /// The pool need no longer lend these, so a call that is running may miss them.
    pub(super) fn order_excuse(&mut self, entries: EntrySet) {
        self.takers().for_each(|taker| taker.order.watched = taker.order.watched - entries);
    }

    fn takers(&mut self) -> impl Iterator<Item = &mut Caller> {
        self.callers_mut().filter(|caller| matches!(caller.part, Part::Waiter | Part::Scanner))
    }
}
