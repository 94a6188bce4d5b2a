//! A solution to exercise 12.

/// How many entries the bag in `lessons/mystery.rs` starts with.
pub const ENTRIES: u8 = 2;

/// A scenario that breaks it, in the words `borrow`, `try_borrow` and `requite`.
///
/// The second requite finds the bag not empty and wakes nobody. The waiters keep their entries,
/// since a later requite would heal the lost wake-up.
pub const SCENARIO: &str = "borrow borrow requite requite | 2x borrow";
