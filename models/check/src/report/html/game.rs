//! "Be the scheduler": a page on which the reader picks each move of a state graph.

use std::collections::BTreeMap;

use bagcheck_explore::report::{Column, Detail, Drawing, Narrator, assemble};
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
    /// The end of the path of the file that `listing` is from.
    pub file: String,
    /// The code to show, by line number.
    pub listing: Vec<(u32, String)>,
    scenario: String,
    entries: u8,
    memory: Memory,
    columns: Vec<Column>,
    start: Board,
    /// Each distinct row once, for moves to refer to.
    rows: Vec<Row>,
    states: Vec<Vec<Move>>,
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
    /// Explores every state of `scenario`. The level has no title or listing yet.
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
            level.start = trace.start;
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
    assemble(include_str!("game.html"), include_str!("game.js"), drawing, &levels)
}
