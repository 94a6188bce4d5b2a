//! Things kept in the order of their tickets.
//!
//! Nearly all of them join at the back and leave at the front, which touches one cache line and
//! keeps the queue's lock short. One that leaves from the middle shifts the shorter side along.

use std::collections::VecDeque;

/// A place in the queue. Lower is older.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// The ticket after `newest`, or the first if there is none.
    #[inline]
    pub(crate) fn after(newest: Option<Self>) -> Self {
        Self(newest.map_or(0, |newest| newest.0 + 1))
    }
}

#[derive(Hash)]
pub(crate) struct Line<V>(VecDeque<(Ticket, V)>);

impl<V> Line<V> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn oldest(&self) -> Option<Ticket> {
        self.0.front().map(|&(ticket, _)| ticket)
    }

    pub(crate) fn newest(&self) -> Option<Ticket> {
        self.0.back().map(|&(ticket, _)| ticket)
    }

    #[inline]
    pub(crate) fn insert(&mut self, ticket: Ticket, value: V) {
        match self.position(ticket) {
            end if end == self.len() => self.0.push_back((ticket, value)),
            position => self.0.insert(position, (ticket, value)),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, ticket: Ticket) -> Option<&mut V> {
        let position = self.find(ticket)?;
        Some(&mut self.0[position].1)
    }

    #[inline]
    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<V> {
        let removed = match self.find(ticket)? {
            0 => self.0.pop_front(),
            position => self.0.remove(position),
        };
        removed.map(|(_, value)| value)
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = V> {
        self.0.drain(..).map(|(_, value)| value)
    }

    #[inline]
    fn find(&self, ticket: Ticket) -> Option<usize> {
        let position = self.position(ticket);
        (self.0.get(position)?.0 == ticket).then_some(position)
    }

    /// Where the ticket is, or would be.
    #[inline]
    fn position(&self, ticket: Ticket) -> usize {
        if self.newest() < Some(ticket) {
            self.len()
        } else if Some(ticket) <= self.oldest() {
            0
        } else {
            self.0.partition_point(|&(other, _)| other < ticket)
        }
    }
}

impl<V> Default for Line<V> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::{Line, Ticket};

    /// Each step adds a ticket that is absent, or removes one that is present.
    #[test]
    fn every_short_history_agrees_with_a_sorted_map() {
        const TICKETS: u64 = 4;
        const STEPS: u32 = 7;
        for history in 0..TICKETS.pow(STEPS) {
            let (mut line, mut map) = (Line::default(), BTreeMap::new());
            for step in 0..STEPS {
                let ticket = Ticket(history / TICKETS.pow(step) % TICKETS);
                assert_eq!(line.get_mut(ticket), map.get_mut(&ticket));
                let removed = map.remove(&ticket);
                assert_eq!(line.remove(ticket), removed);
                if removed.is_none() {
                    line.insert(ticket, step);
                    map.insert(ticket, step);
                }
                assert_eq!(line.oldest(), map.keys().next().copied());
                assert_eq!(line.newest(), map.keys().next_back().copied());
            }
            assert!(line.drain().eq(map.into_values()));
        }
    }
}
