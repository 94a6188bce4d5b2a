//! Things kept in the order of their tickets.
//!
//! Nearly all of them join at the back and leave at the front, which touches one cache line and
//! keeps the queue's lock short. One that leaves from the middle leaves a gap, and the gaps are
//! closed all at once when they are the majority.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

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

pub(crate) struct Line<V> {
    /// Sorted by ticket. `None` is a gap, which is never at an end.
    cells: VecDeque<(Ticket, Option<V>)>,
    len: usize,
}

impl<V> Line<V> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn oldest(&self) -> Option<Ticket> {
        self.cells.front().map(|&(ticket, _)| ticket)
    }

    pub(crate) fn newest(&self) -> Option<Ticket> {
        self.cells.back().map(|&(ticket, _)| ticket)
    }

    /// The ticket must not be in the line.
    #[inline]
    pub(crate) fn insert(&mut self, ticket: Ticket, value: V) {
        self.len += 1;
        match self.find(ticket) {
            Ok(gap) => self.cells[gap].1 = Some(value),
            Err(end) if end == self.cells.len() => self.cells.push_back((ticket, Some(value))),
            Err(position) => self.cells.insert(position, (ticket, Some(value))),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, ticket: Ticket) -> Option<&mut V> {
        let position = self.find(ticket).ok()?;
        self.cells[position].1.as_mut()
    }

    #[inline]
    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<V> {
        let position = self.find(ticket).ok()?;
        let value = self.cells[position].1.take()?;
        self.len -= 1;
        while let Some((_, None)) = self.cells.front() {
            self.cells.pop_front();
        }
        while let Some((_, None)) = self.cells.back() {
            self.cells.pop_back();
        }
        if self.cells.len() > 2 * self.len {
            self.cells.retain(|(_, value)| value.is_some());
        }
        Some(value)
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = V> {
        self.cells.into_iter().filter_map(|(_, value)| value)
    }

    /// Where the ticket is, or else where it would be.
    #[inline]
    fn find(&self, ticket: Ticket) -> Result<usize, usize> {
        if self.newest() < Some(ticket) {
            return Err(self.cells.len());
        }
        match Some(ticket).cmp(&self.oldest()) {
            Ordering::Less => Err(0),
            Ordering::Equal => Ok(0),
            Ordering::Greater => self.cells.binary_search_by_key(&ticket, |&(other, _)| other),
        }
    }
}

impl<V> Default for Line<V> {
    fn default() -> Self {
        Self { cells: VecDeque::new(), len: 0 }
    }
}

/// No caller can tell where the gaps are.
impl<V: Hash> Hash for Line<V> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len.hash(state);
        self.cells.iter().filter(|(_, value)| value.is_some()).for_each(|cell| cell.hash(state));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::{Line, Ticket};

    /// Closing them sooner would make a run of cancellations quadratic.
    #[test]
    fn gaps_are_closed_only_when_they_are_the_majority() {
        let mut line = Line::default();
        (0..100).for_each(|number| line.insert(Ticket(number), ()));
        (1..=50).for_each(|number| _ = line.remove(Ticket(number)));
        assert_eq!(line.cells.len(), 100);
        line.remove(Ticket(51));
        assert_eq!(line.cells.len(), 49);
    }

    /// Each step adds a ticket that is absent, or removes one that is present.
    #[test]
    fn every_short_history_agrees_with_a_sorted_map() {
        const TICKETS: u64 = 5;
        const STEPS: u32 = 8;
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
                assert_eq!(line.len(), map.len());
                assert!(line.cells.len() <= 2 * map.len());
                assert_eq!(line.oldest(), map.keys().next().copied());
                assert_eq!(line.newest(), map.keys().next_back().copied());
            }
            assert!(line.into_values().eq(map.into_values()));
        }
    }
}
