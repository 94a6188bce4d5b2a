//! Entries, and sets of them that fit in a word so that states are cheap to copy.

use std::fmt;

use bagcheck_explore::bit_set;

/// The most entries that one run can make.
pub const MAX_ENTRIES: usize = 32;

/// An entry of a run, numbered in order of creation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryNo(pub u32);

impl fmt::Display for EntryNo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entry {}", self.0)
    }
}

bit_set! {
    /// A set of entries.
    EntrySet(u32) of EntryNo
}
