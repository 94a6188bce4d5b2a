//! Seeded property tests. They are for the bag; the pool's are in `pool/`.
//!
//! `PROPTEST_RNG_SEED` picks other cases, and `PROPTEST_CASES` more of them.

mod bag;
mod concurrent;
mod judge;
mod linearizability;
mod runner;
