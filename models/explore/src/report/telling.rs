//! Makes a trace of a run's records.

use std::collections::{BTreeSet, HashMap};

use bagcheck_sync::engine::ThreadNo;

use super::detail::{self, Shown};
use super::names::Names;
use super::narrator::{Detail, Narrator, Part};
use super::objects::{ObjectNo, Objects};
use super::sources::Sources;
use super::trace::{Column, Row, RowKind, Trace};
use super::values::Values;
use super::wording::{Past, Wording, staleness};
use super::{missed, race};
use crate::op::Op;
use crate::schedule::Record;
use crate::sets::ThreadSet;

impl<B: Clone + Default> Trace<B> {
    /// Tells the story of a replay.
    pub fn new<N: Narrator<Board = B>>(
        narrator: &N,
        setting: &N::Setting,
        records: &[Record<N::Event>],
    ) -> Self {
        Self::with_detail(narrator, N::detail(setting), records)
    }

    /// The same, with as much detail as is asked for.
    pub fn with_detail<N: Narrator<Board = B>>(
        narrator: &N,
        detail: Detail,
        records: &[Record<N::Event>],
    ) -> Self {
        let (objects, racers) = (Objects::new(records), racers(records));
        let column = |thread: ThreadNo| Column {
            thread: thread.0,
            title: N::title(thread, part(racers, thread)),
        };
        let shown = detail::shown(detail, &objects, records);
        // A short trace numbers namesakes among those that it mentions, to keep the numbers small.
        let is_named = |object: ObjectNo| {
            !matches!(detail, Detail::Around(_))
                || shown[object] != Shown::Nothing
                || objects.all[object].uses.iter().any(|&at| records[at].is_blocked)
        };
        let mut sources = Sources::outside(N::HARNESS);
        let names = Names::new(narrator, records, &objects, is_named, &mut sources);
        let mut wording =
            Wording { objects: &objects, shown: &shown, names, column: &column, past: Past::new() };

        let (mut trace, mut board) = (Self::default(), B::default());
        let (mut has_begun, mut rows) = (false, HashMap::new());
        let mut values = Values::new::<N>(&objects, &shown, records);
        for (record, &object) in records.iter().zip(&objects.touched) {
            if !has_begun && (record.operation > 0 || matches!(record.step.op, Op::BeginRace)) {
                (has_begun, trace.start) = (true, board.clone());
                trace.values = values.take_changes();
            }
            N::update(&mut board, record);
            values.follow(record, object, &wording.names);
            let told = wording.tell(record, object).filter(|_| has_begun);
            wording.past.add(record, object, has_begun);
            // After the race, only the calls are of interest.
            let Some((kind, text)) =
                told.filter(|(kind, _)| *kind != RowKind::Step || record.operation > 0)
            else {
                continue;
            };
            let (note, place) = (staleness(record, &rows), sources.place(record.step.site));
            let (thread, board) = (record.thread.0, board.clone());
            let changes = values.take_changes();
            trace.rows.push(Row { thread, kind, text, note, place, board, changes });
            if record.operation > 0 && !record.is_blocked && object.is_some() {
                rows.insert(record.operation, trace.rows.len());
            }
        }
        let threads = trace.rows.iter().map(|row| (part(racers, ThreadNo(row.thread)), row.thread));
        let threads: BTreeSet<(Part, u32)> = threads.collect();
        trace.columns = threads.into_iter().map(|(_, thread)| column(ThreadNo(thread))).collect();
        trace.race = race::find(records, &rows, |thread| column(thread).mention());
        trace.missed = missed::find(records, &objects, &rows);
        trace.rows.iter_mut().map(|row| &mut row.board).rev().reduce(|next, board| {
            N::revise(board, next);
            board
        });
        trace
    }
}

/// The threads that a phased model starts its race with. A plain closure has no such start.
fn racers<E: Copy>(records: &[Record<E>]) -> Option<ThreadSet> {
    let start = records.iter().position(|record| matches!(record.step.op, Op::BeginRace))?;
    let spawns = records[start..]
        .iter()
        .take_while(|record| !matches!(record.step.op, Op::Rest))
        .filter(|record| record.thread == ThreadNo::MAIN && matches!(record.step.op, Op::Spawn));
    Some(spawns.filter_map(|record| Some(record.seen?.value.refs.get(0))).collect())
}

fn part(racers: Option<ThreadSet>, thread: ThreadNo) -> Part {
    match racers {
        Some(_) if thread == ThreadNo::MAIN => Part::Harness,
        Some(racers) if !racers.contains(thread) => Part::Helper,
        _ => Part::Racer,
    }
}
