//! Things that the search assumes never happen, until it sees them happen.
//!
//! It starts by assuming that the race writes to nothing, tries no lock and ignores the clock. Each
//! assumption lets it take more operations as one step. When an operation would break one, the
//! search drops that assumption and starts again, keeping its memo.
//!
//! A search that ends has therefore earned its assumptions: up to the first operation to break one,
//! the reduced search covers every behaviour, and so it would have reached that operation.

use foldhash::HashSet;

use super::op::Name;
use super::{Halt, Reduction, Tuning};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    /// This object from before the race is written.
    Written(Name),
    /// A lock is tried, which shows other threads that it is held.
    LocksAreTried,
    ClockIsRead,
    ClockMoves,
}

#[derive(Clone)]
pub(super) struct Facts {
    /// `None` if everything is taken to be written.
    written: Option<HashSet<Name>>,
    pub(super) locks_are_tried: bool,
    pub(super) clock_is_read: bool,
    pub(super) clock_moves: bool,
}

impl Facts {
    /// Assumes nothing.
    pub(super) const ALL: Self =
        Self { written: None, locks_are_tried: true, clock_is_read: true, clock_moves: true };

    pub(super) fn assumed(tuning: &Tuning) -> Self {
        if !tuning.uses(Reduction::Constants) {
            return Self { locks_are_tried: false, ..Self::ALL };
        }
        let written = Some(HashSet::default());
        Self { written, locks_are_tried: false, clock_is_read: false, clock_moves: false }
    }

    pub(super) fn holds(&self, fact: Fact) -> bool {
        match fact {
            Fact::Written(object) => self.written.as_ref().is_none_or(|set| set.contains(&object)),
            Fact::LocksAreTried => self.locks_are_tried,
            Fact::ClockIsRead => self.clock_is_read,
            Fact::ClockMoves => self.clock_moves,
        }
    }

    pub(super) fn require(&self, fact: Fact) -> Result<(), Halt> {
        if self.holds(fact) { Ok(()) } else { Err(Halt::Learnt(fact)) }
    }

    pub(super) fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Written(object) => self.written.iter_mut().for_each(|set| set.extend([object])),
            Fact::LocksAreTried => self.locks_are_tried = true,
            Fact::ClockIsRead => self.clock_is_read = true,
            Fact::ClockMoves => self.clock_moves = true,
        }
    }
}
