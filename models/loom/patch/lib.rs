//! `bagcheck-loom`, under the name of the crate that it replaces.

pub use bagcheck_loom::*;
