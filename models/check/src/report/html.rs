//! A counterexample as one offline page.

use super::Counterexample;

/// The page.
pub fn page(_counterexample: &Counterexample) -> String {
    String::new()
}
