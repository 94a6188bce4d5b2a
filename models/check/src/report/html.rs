//! Traces for the eye: a page to step through, a picture, and a game.
//!
//! A page is one file that fetches nothing. Its data is JSON, which its script shows only through
//! text nodes, so nothing in a name or a message can become markup.

mod game;
mod picture;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

pub use game::{Level, game};
pub use picture::picture;

use super::{Counterexample, Place};

/// How many lines of source stand on each side of a step's own.
const CONTEXT: u32 = 4;

/// A page that steps forward and back through a counterexample.
pub fn page(counterexample: &Counterexample) -> String {
    let Counterexample { saved, trace } = counterexample;
    let mut sources: BTreeMap<&str, BTreeMap<u32, String>> = BTreeMap::new();
    let places = trace.rows.iter().filter_map(|row| row.place.as_ref());
    for place in places.unique_by(|place| (&place.file, place.line)) {
        let near = place.line.saturating_sub(CONTEXT)..=place.line + CONTEXT;
        let lines = near.filter_map(|line| Some((line, Place { line, ..place.clone() }.text()?)));
        sources.entry(&place.file).or_default().extend(lines);
    }
    let data = json!({
        "violation": saved.violation,
        "subject": saved.subject,
        "scenario": saved.scenario,
        "entries": saved.entries,
        "memory": saved.memory,
        "weakening": saved.weakening.as_ref().map(ToString::to_string),
        "trace": trace,
        "sources": sources,
        "context": CONTEXT,
    });
    assemble(include_str!("html/viewer.html"), include_str!("html/viewer.js"), &data)
}

/// Puts a body and its script together with the style and the drawing that every page has.
fn assemble(body: &str, script: &str, data: &impl Serialize) -> String {
    // With no `<` in it, the data can neither end its element nor open a comment.
    let data = serde_json::to_string(data).expect("a page's data is JSON").replace('<', "\\u003c");
    let (style, draw) = (include_str!("html/style.css"), include_str!("html/draw.js"));
    format!(
        include_str!("html/page.html"),
        style = style,
        body = body,
        data = data,
        draw = draw,
        script = script
    )
}
