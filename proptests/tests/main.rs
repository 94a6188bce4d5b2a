//! Seeded property tests. Each subject's state machine is one module, built on `judge` and `runner`.
//!
//! `PROPTEST_RNG_SEED` picks other cases, and `PROPTEST_CASES` more of them.

mod bag;
mod concurrent;
mod judge;
mod linearizability;
mod runner;
