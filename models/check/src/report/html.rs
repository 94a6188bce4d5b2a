//! Traces for the eye: a page to step through, a picture, and a game.
//!
//! A page is one file that fetches nothing. Its data is JSON, which its script shows only through
//! text nodes, so nothing in a name or a message can become markup.

mod game;

pub use game::{Debrief, Level, game};

use super::Counterexample;

/// A page that steps forward and back through a counterexample.
pub fn page(counterexample: &Counterexample) -> String {
    counterexample.story().page()
}

/// A still picture of a counterexample, as SVG.
pub fn picture(counterexample: &Counterexample) -> String {
    counterexample.story().picture()
}
