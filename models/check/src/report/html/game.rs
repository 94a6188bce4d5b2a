//! "Be the scheduler": a page on which the reader picks each move of a state graph.

use std::collections::BTreeMap;

use bagcheck_explore::report::{Column, Detail, Drawing, Narrator, Reading, assemble};
use bagcheck_explore::{Error, Limits, Memory};
use itertools::Itertools;
use serde::Serialize;

use crate::adapter::Adapter;
use crate::contract::Violation;
use crate::explore::{Arrow, Record, graph};
use crate::report::{Board, Row, Trace};
use crate::scenario::Scenario;

/// One scenario to break.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Level {
    /// Its name in the menu.
    pub title: String,
    /// What the player must bring about.
    pub goal: String,
    /// What the player is told after a win.
    pub debrief: Debrief,
    /// The end of the path of the file that `listing` is from.
    pub file: String,
    /// The code to show, by line number.
    pub listing: Vec<(u32, String)>,
    scenario: String,
    entries: u8,
    memory: Memory,
    columns: Vec<Column>,
    start: Board,
    values: Vec<Reading>,
    /// Each distinct row once, for moves to refer to.
    rows: Vec<Row>,
    states: Vec<Vec<Move>>,
}

/// What a win teaches. In its sentences, and in a level's goal, backticks mark code.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Debrief {
    /// Why the program broke.
    pub why: String,
    /// The lines of the listing that are at fault.
    pub faulty_lines: Vec<u32>,
    /// The fix, as a diff.
    pub diff: String,
    /// Where the lesson is, as a path from the game's own folder.
    pub lesson_link: String,
    /// Where it explains the fix, likewise.
    pub fix_link: String,
}

#[derive(Clone, Debug, Serialize)]
struct Move {
    thread: u32,
    rows: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    violation: Option<Violation>,
}

impl Level {
    /// Explores every state of `scenario`. The level's public fields are left empty.
    pub fn new(
        subject: &Adapter,
        scenario: &Scenario,
        memory: Memory,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let states = graph(&subject.model_of(scenario), memory, limits)?.0;
        let mut level = Self {
            scenario: scenario.to_string(),
            entries: scenario.entries,
            memory,
            ..Self::default()
        };
        let mut columns = BTreeMap::new();
        // The run is not over, so any object may yet be written.
        let trace_of = |records: &[Record]| Trace::with_detail(subject, Detail::All, records);
        let mut tell = |Arrow { thread, to, replay, before }| {
            let earlier = trace_of(&replay.records[..before]).rows.len();
            let trace = trace_of(&replay.records);
            (level.start, level.values) = (trace.start, trace.values);
            columns.extend(trace.columns.into_iter().map(|c| ((c.thread == 0, c.thread), c)));
            let rows = trace.rows.into_iter().skip(earlier).map(|row| level.intern(row)).collect();
            Move { thread: thread.0, rows, to, violation: replay.violation }
        };
        let states = states.into_iter().map(|arrows| arrows.into_iter().map(&mut tell).collect());
        Ok(Self { states: states.collect_vec(), columns: columns.into_values().collect(), ..level })
    }

    fn intern(&mut self, mut row: Row) -> usize {
        // The rest of a note names a step, whose number depends on the way to this state.
        row.note = row.note.and_then(|note| note.split(':').next().map(String::from));
        self.rows.iter().position(|known| *known == row).unwrap_or_else(|| {
            self.rows.push(row);
            self.rows.len() - 1
        })
    }
}

/// The page. A link that ends in `#2` opens the second level.
pub fn game(levels: &[Level]) -> String {
    let style = concat!(include_str!("board.css"), include_str!("game.css"));
    let drawing = Drawing { style, ..Adapter::DRAWING };
    let script = concat!(include_str!("progress.js"), include_str!("game.js"));
    assemble(include_str!("game.html"), script, drawing, &levels)
}
