//! The files that a student edits. As shipped, each fails its grading.

pub mod aba;
pub mod barging;
pub mod cas;
pub mod fences;
pub mod green;
pub mod handoff;
pub mod hints;
pub mod lockup;
pub mod ordering;
pub mod stress;
pub mod timeout;
pub mod wakeup;
