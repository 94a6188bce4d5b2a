//! A replayed run as rows of plain words, which the text and the page both draw.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bagcheck_sync::engine::{Action, AtomicOp, Bell, Fence, Kind, ThreadNo, Value, Waking};
use itertools::Itertools;
use serde::Serialize;

use super::objects::Objects;
use super::{Board, Place, Race};
use crate::contract::{Answer, EntryNo, Event};
use crate::explore::{Name, Op, Record, Seen};
use crate::scenario::Scenario;
use crate::subject::Adapter;

/// One thread of a trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Column {
    /// Its number in rows and messages.
    pub thread: u32,
    /// Such as "thread 2", "helper 1" or "harness".
    pub title: String,
}

/// What a row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    /// A call begins.
    Call,
    /// It ends.
    Return,
    /// The thread sleeps, or waits for a lock.
    Block,
    /// A shared operation.
    Step,
}

/// One thing that one thread did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Row {
    /// Who.
    pub thread: u32,
    /// What sort of thing.
    pub kind: RowKind,
    /// What, in words.
    pub text: String,
    /// For a stale read, which write it saw.
    pub note: Option<String>,
    /// Where in the subject's source.
    pub place: Option<Place>,
    /// How things stand afterwards.
    pub board: Board,
}

/// A run, for people. Rows are numbered from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Trace {
    /// The threads that have a row.
    pub columns: Vec<Column>,
    /// How things stand before the first row.
    pub start: Board,
    /// What happened.
    pub rows: Vec<Row>,
    /// If it ends in a data race, the rows that make it one.
    pub race: Option<Race>,
}

struct Narrator<'a> {
    objects: &'a Objects,
    /// Objects that the race writes. Reads of the others say nothing.
    written: HashSet<Name>,
    /// What each word held when the race began, and what each operation of the race wrote.
    initial: HashMap<Name, Value>,
    wrote: HashMap<u32, Value>,
    /// The row of each operation of the race.
    rows: HashMap<u32, usize>,
    /// Threads whose last operation began a drop, which their next one finishes.
    dropping: HashSet<ThreadNo>,
}

impl Trace {
    /// Tells the story of a replay of `scenario`.
    pub fn new(subject: &Adapter, scenario: &Scenario, records: &[Record]) -> Self {
        let changes = records.iter().filter(|record| record.operation > 0 && may_write(record));
        let written = changes.filter_map(|record| record.step.op.object()).collect();
        Self::of(subject, scenario, records, written)
    }

    /// The same for a run that is not over, so that any object may yet be written.
    pub(super) fn in_full(subject: &Adapter, scenario: &Scenario, records: &[Record]) -> Self {
        let every = records.iter().filter_map(|record| record.step.op.object()).collect();
        Self::of(subject, scenario, records, every)
    }

    fn of(
        subject: &Adapter,
        scenario: &Scenario,
        records: &[Record],
        written: HashSet<Name>,
    ) -> Self {
        let objects = Objects::new(subject, records);
        let (initial, wrote, rows, dropping) = Default::default();
        let mut narrator = Narrator { objects: &objects, written, initial, wrote, rows, dropping };
        let (mut trace, mut board) = (Self::default(), Board::default());
        let (mut has_begun, mut racers) = (false, Vec::new());
        for record in records {
            narrator.remember(record, has_begun);
            update(&mut board, record);
            if record.step.op == Op::Report(Event::Race) {
                (has_begun, trace.start) = (true, board.clone());
            } else if has_begun
                && record.step.op == Op::Spawn
                && racers.len() < scenario.scripts.len()
            {
                racers.extend(record.seen.map(|seen| seen.value.refs.get(0).0));
            }
            let told = narrator.tell(record);
            match record.step.op {
                Op::Report(Event::Drop(_)) => narrator.dropping.insert(record.thread),
                _ => narrator.dropping.remove(&record.thread),
            };
            let Some((kind, text)) = told.filter(|_| has_begun) else { continue };
            // After the race, only the calls are of interest.
            if kind != RowKind::Step || record.operation > 0 {
                let (note, place) =
                    (narrator.staleness(record), Place::in_subject(record.step.site));
                trace.rows.push(Row {
                    thread: record.thread.0,
                    kind,
                    text,
                    note,
                    place,
                    board: board.clone(),
                });
                narrator.rows.insert(record.operation, trace.rows.len());
            }
        }
        let title = |thread| match thread {
            0 => "harness".into(),
            _ if racers.contains(&thread) => format!("thread {thread}"),
            _ => format!("helper {thread}"),
        };
        let threads = trace.rows.iter().map(|row| row.thread).unique();
        let threads =
            threads.sorted_by_key(|thread| (*thread == 0, !racers.contains(thread), *thread));
        trace.columns = threads.map(|thread| Column { thread, title: title(thread) }).collect();
        trace.race = Race::find(records, &narrator.rows);
        trace
    }
}

/// Whether it changes an object, or tries to.
fn may_write(record: &Record) -> bool {
    match record.step.op {
        Op::Atomic { op, .. } => !matches!(op.action, Action::Load | Action::LoadOnce),
        Op::Read(_) => false,
        _ => true,
    }
}

fn update(board: &mut Board, record: &Record) {
    let (thread, op) = (record.thread, record.step.op);
    if thread != ThreadNo::MAIN && (record.operation > 0 || record.is_blocked) {
        board.block(thread, record.is_blocked, record.is_blocked && matches!(op, Op::Wait(_)));
    }
    match (op, record.seen) {
        (Op::Report(Event::Create(origin)), Some(seen)) => {
            board.create(EntryNo(seen.value.bits as u32), origin)
        }
        (Op::Report(Event::Drop(entry)), _) => board.destroy(entry),
        (Op::Report(Event::Invoke(call)), _) => board.invoke(thread, call),
        (Op::Report(Event::Return(call, answer)), _) => board.finish(thread, call, answer),
        _ => {}
    }
}

impl Narrator<'_> {
    fn remember(&mut self, record: &Record, has_begun: bool) {
        if let (Some(object), Some(latest), false) =
            (record.step.op.object(), record.latest, has_begun)
        {
            self.initial.insert(object, latest);
        }
        let wrote = match (record.step.op, record.seen) {
            (Op::Atomic { op: AtomicOp { action: Action::Tally(_), .. }, .. }, _) => record.latest,
            (Op::Atomic { op, .. }, Some(Seen { value, failed: false })) => op.action.result(value),
            (Op::Create { initial, .. }, _) => Some(initial),
            _ => None,
        };
        self.wrote
            .extend(wrote.filter(|_| record.operation > 0).map(|value| (record.operation, value)));
    }

    fn tell(&self, record: &Record) -> Option<(RowKind, String)> {
        let object = record.step.op.object();
        let kind = object.and_then(|object| self.objects.kind(object));
        let is_dull = object.is_some_and(|object| !self.written.contains(&object))
            || kind == Some(Kind::Latch);
        if is_dull && !record.is_blocked {
            return None;
        }
        let name = object.map_or("", |object| self.objects.name(object));
        let seen = record.seen.unwrap_or_default();
        let text = match record.step.op {
            Op::Lock(_) if record.is_blocked => {
                return Some((RowKind::Block, format!("waits for {name}")));
            }
            Op::Wait(wait) if record.is_blocked => {
                let text =
                    if wait.bell == Bell::Lock { "waits for a read-write lock" } else { "sleeps" };
                return Some((RowKind::Block, text.into()));
            }
            Op::Report(Event::Invoke(call)) => return Some((RowKind::Call, call.to_string())),
            Op::Report(Event::Return(_, answer)) => {
                let text = if answer == Answer::Done {
                    "returns".into()
                } else {
                    format!("returns {answer}")
                };
                return Some((RowKind::Return, text));
            }
            Op::Report(Event::Connect) => "begins to connect".into(),
            Op::Report(Event::Fault) => "the driver fails".into(),
            Op::Report(Event::Hang) => "the connect hangs".into(),
            Op::Report(Event::Drop(entry)) => format!("begins to drop {entry}"),
            Op::Create { kind: Kind::Payload, .. } => format!("makes {name}"),
            Op::Create { kind: Kind::Cell, .. } => format!("initialises {name}"),
            Op::Atomic { object, op, .. } => self.atomic(record, object, op),
            Op::Fence(Fence::Plain(std::sync::atomic::Ordering::Relaxed)) => "no fence".into(),
            Op::Fence(Fence::Plain(ordering)) => format!("fence, {ordering:?}"),
            Op::Fence(Fence::Light) => "light fence".into(),
            Op::Fence(Fence::Heavy) => "heavy fence".into(),
            Op::TryLock(_) if seen.failed => format!("finds {name} locked"),
            Op::Lock(_) | Op::TryLock(_) => format!("locks {name}"),
            Op::Unlock { .. } => format!("unlocks {name}"),
            Op::Read(_) => format!("reads {name}"),
            Op::Write { contents: None, .. } if kind == Some(Kind::Payload) => {
                let is_its_drop = self.dropping.contains(&record.thread);
                format!("{} {name}", if is_its_drop { "finishes dropping" } else { "uses" })
            }
            Op::Write { contents, .. } if contents.is_none() || record.seen.is_none() => {
                format!("writes {name}")
            }
            Op::Ring { thread, bell } if bell != Bell::Dismiss => {
                format!("wakes thread {}", thread.0)
            }
            Op::Wait(wait) if wait.bell != Bell::Dismiss => match seen.value.bits {
                bits if bits == Waking::Rung as u64 => "is woken".into(),
                bits if bits == Waking::Expired as u64 => "its time is up".into(),
                _ => "wakes for no reason".into(),
            },
            Op::Now => format!("the clock says {:?}", Duration::from_nanos(seen.value.bits)),
            Op::Spin => "spins".into(),
            Op::Spawn => format!("spawns helper {}", seen.value.refs.get(0).0),
            _ => return None,
        };
        Some((RowKind::Step, text))
    }

    fn atomic(&self, record: &Record, object: Name, op: AtomicOp) -> String {
        let (name, show) = (self.objects.name(object), |value| self.objects.value(object, value));
        let Some(seen) = record.seen else { return format!("uses {name}") };
        let read = match record.met {
            Some(0) => self.initial.get(&object).copied(),
            Some(write) => self.wrote.get(&write).copied(),
            None => record.latest,
        };
        let (read, ordering) = (read.unwrap_or(seen.value), op.ordering);
        match (op.action, self.wrote.get(&record.operation)) {
            (Action::Store(new), _) => format!("stores {name} = {}, {ordering:?}", show(new)),
            (Action::Tally(_), Some(&new)) => {
                format!("counts {name} to {}, {ordering:?}", show(new))
            }
            (Action::CompareExchange { expected, .. }, None) if expected == seen.value => {
                format!("CAS of {name} fails for no reason")
            }
            (Action::CompareExchange { failure, .. }, None) => {
                format!("CAS fails: {name} is {}, {failure:?}", show(read))
            }
            (Action::SetBits { .. }, None) => {
                format!("CAS fails: {name} is {}, Relaxed", show(read))
            }
            (action, Some(&new)) => {
                let is_cas =
                    matches!(action, Action::CompareExchange { .. } | Action::SetBits { .. });
                let verb = if is_cas { "CAS" } else { "updates" };
                format!("{verb} {name}: {} -> {}, {ordering:?}", show(seen.value), show(new))
            }
            (_, None) => format!("loads {name} = {}, {ordering:?}", show(read)),
        }
    }

    fn staleness(&self, record: &Record) -> Option<String> {
        let Op::Atomic { op, .. } = record.step.op else { return None };
        let write = match record
            .met
            .filter(|_| record.is_stale)
            .map(|write| (write, self.rows.get(&write)))?
        {
            (1.., Some(row)) => format!("the write of step {row}"),
            _ => "the initial value".into(),
        };
        Some(match op.action {
            Action::Store(_) => format!("LATE: takes effect just after {write}"),
            _ => format!("STALE: sees {write}"),
        })
    }
}
