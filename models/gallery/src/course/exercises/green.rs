//! Exercise 12. Edit this file, then run `cargo run -p bagcheck-cli -- learn 12 --grade`.

/// How many entries the bag in `lessons/mystery.rs` starts with.
pub const ENTRIES: u8 = 1;

/// A scenario that breaks it, in the words `borrow`, `try_borrow` and `requite`.
pub const SCENARIO: &str = "3x borrow requite";
