//! Explains a data race: the two accesses, and the pair that should have ordered them.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use bagcheck_sync::engine::Action;
use serde::Serialize;

use crate::explore::{Op, Record};

/// The rows of a trace that make a data race.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Race {
    /// The earlier access, if it has a row.
    pub first: Option<usize>,
    /// The later one.
    pub second: usize,
    /// A write after the first access, and a read of the same word before the second.
    pub pair: Option<(usize, usize)>,
    /// Why the accesses are not ordered.
    pub reason: String,
}

/// The orderings with which an operation wrote and read a word.
fn sides(record: &Record) -> (Option<Ordering>, Option<Ordering>) {
    let (Op::Atomic { op, .. }, Some(seen)) = (record.step.op, record.seen) else {
        return (None, None);
    };
    match op.action {
        Action::Store(_) => (Some(op.ordering), None),
        Action::Load | Action::LoadOnce => (None, Some(op.ordering)),
        Action::CompareExchange { failure, .. } if seen.failed => (None, Some(failure)),
        _ if seen.failed => (None, Some(Relaxed)),
        _ => (Some(op.ordering), Some(op.ordering)),
    }
}

impl Race {
    /// The race that the last record is part of, if it is one. `rows` maps operations to rows.
    pub(super) fn find(records: &[Record], rows: &HashMap<u32, usize>) -> Option<Self> {
        let (second, before) =
            records.split_last().filter(|(last, _)| last.seen.is_none() && !last.is_blocked)?;
        let object = second.step.op.object()?;
        let conflicts = |record: &Record| {
            let is_conflict = match record.step.op {
                Op::Write { .. } | Op::Create { .. } => true,
                Op::Read(_) => matches!(second.step.op, Op::Write { .. }),
                _ => false,
            };
            let is_culprit = second.met.is_none_or(|met| met == record.operation);
            is_conflict
                && is_culprit
                && record.thread != second.thread
                && record.step.op.object() == Some(object)
        };
        let at = before.iter().rposition(conflicts)?;
        let (first, between) = (&before[at], &before[at + 1..]);
        let pair = between.iter().enumerate().rev().find_map(|(at, read)| {
            let acquired = sides(read).1.filter(|_| read.thread == second.thread)?;
            let is_partner = |write: &&Record| {
                write.thread == first.thread && write.step.op.object() == read.step.op.object()
            };
            let mut writes = between[..at].iter().rev().filter(is_partner);
            writes.find_map(|write| Some((write, sides(write).0?, read, acquired)))
        });

        let row = |record: &Record| rows.get(&record.operation).copied();
        let reason = match pair {
            None => format!(
                "In between, thread {} reads nothing that thread {} wrote.",
                second.thread.0, first.thread.0
            ),
            Some((_, released, _, acquired)) => {
                let releases = matches!(released, Release | AcqRel | SeqCst);
                match (releases, matches!(acquired, Acquire | AcqRel | SeqCst)) {
                    (false, false) => "The write needs to be a Release, and the read an Acquire.",
                    (false, true) => "The write needs to be a Release.",
                    (true, false) => "The read needs to be an Acquire.",
                    (true, true) => {
                        "The read does not see that write, or an update that follows from it."
                    }
                }
                .into()
            }
        };
        // A cell is written in two operations, and only the first of them has a row.
        let first = row(first).or_else(|| {
            before[..at].iter().rfind(|r| r.step.op.object() == Some(object)).and_then(row)
        });
        let pair = pair.and_then(|(write, _, read, _)| row(write).zip(row(read)));
        Some(Self { first, second: row(second)?, pair, reason })
    }
}
