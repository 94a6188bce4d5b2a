//! The words for each operation.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::time::Duration;

use bagcheck_sync::engine::{Action, AtomicOp, Bell, Fence, Kind, ThreadNo, Value, Waking};

use super::detail::Shown;
use super::names::Names;
use super::narrator::Narrator;
use super::objects::{ObjectNo, Objects};
use super::outline::Effect;
use super::roles::RowKind;
use super::trace::Column;
use crate::op::{Making, Op, Seen};
use crate::schedule::Record;

/// What the words for a record depend on, from the records before it.
pub(super) struct Past<E> {
    /// What each word held when the race began, and what each operation of the race wrote.
    initial: HashMap<ObjectNo, Value>,
    wrote: HashMap<u32, Value>,
    previous: HashMap<ThreadNo, Op<E>>,
    /// Cells that a thread has begun to write. It writes them again to say what they then hold.
    being_written: HashSet<(ThreadNo, Option<ObjectNo>)>,
    locked: HashSet<Option<ObjectNo>>,
    /// Who has joined whom. The end of a scope joins its threads again.
    joined: HashSet<(ThreadNo, ThreadNo)>,
}

impl<E: Copy> Past<E> {
    pub(super) fn new() -> Self {
        let (initial, wrote, previous, being_written, locked, joined) = Default::default();
        Self { initial, wrote, previous, being_written, locked, joined }
    }

    pub(super) fn add(&mut self, record: &Record<E>, object: Option<ObjectNo>, has_begun: bool) {
        match (object, record.step.op, record.latest) {
            (Some(object), _, Some(latest)) if !has_begun => {
                _ = self.initial.insert(object, latest)
            }
            (Some(object), Op::Create { initial, .. }, _) => {
                self.initial.entry(object).or_insert(initial);
            }
            _ => {}
        }
        if let Some(value) = written(record).filter(|_| record.operation > 0) {
            self.wrote.insert(record.operation, value);
        }
        let writer = (record.thread, object);
        match record.step.op {
            Op::Write { contents: None, .. } => _ = self.being_written.insert(writer),
            Op::Write { .. } | Op::Describe { .. } => _ = self.being_written.remove(&writer),
            Op::Lock(_) | Op::TryLock(_) if record.seen.is_some_and(|seen| !seen.failed) => {
                self.locked.insert(object);
            }
            Op::Join(other) if !record.is_blocked => _ = self.joined.insert((record.thread, other)),
            Op::Unlock { .. } => _ = self.locked.remove(&object),
            _ => {}
        }
        self.previous.insert(record.thread, record.step.op);
    }
}

/// What the operation left in its object, if it changed it and that is known.
fn written<E: Copy>(record: &Record<E>) -> Option<Value> {
    match (record.step.op, record.seen) {
        (Op::Atomic { op: AtomicOp { action: Action::Tally(_) | Action::Hold(_), .. }, .. }, _) => {
            record.latest
        }
        (Op::Atomic { op, .. }, Some(Seen { value, failed: false })) => op.action.result(value),
        (Op::Create { initial, .. }, _) => Some(initial),
        (Op::Write { contents, .. }, _) => contents.or(record.latest),
        _ => None,
    }
}

/// Words the records of one run.
pub(super) struct Wording<'a, N: Narrator> {
    pub(super) objects: &'a Objects,
    pub(super) shown: &'a [Shown],
    pub(super) names: Names<'a, N>,
    /// The column that each thread would have.
    pub(super) column: &'a dyn Fn(ThreadNo) -> Column,
    pub(super) past: Past<N::Event>,
}

impl<N: Narrator> Wording<'_, N> {
    /// The row for a record that touches `object`, if it has one.
    pub(super) fn tell(
        &self,
        record: &Record<N::Event>,
        object: Option<ObjectNo>,
    ) -> Option<(RowKind, String)> {
        match record.step.op {
            Op::Report(event) => N::tell(event),
            Op::Join(other) if self.past.joined.contains(&(record.thread, other)) => None,
            op if record.is_blocked => Some((RowKind::Block, self.blocked(op, object)?)),
            _ if object.is_some_and(|object| self.shown[object] == Shown::Nothing) => None,
            op if op.object().is_some() => Some((RowKind::Step, self.access(record, object)?)),
            op => Some((RowKind::Step, self.other(op, record.seen.unwrap_or_default())?)),
        }
    }

    fn mention(&self, thread: ThreadNo) -> String {
        (self.column)(thread).mention()
    }

    fn blocked(&self, op: Op<N::Event>, object: Option<ObjectNo>) -> Option<String> {
        Some(match op {
            Op::Lock(_) | Op::Take { .. } | Op::Await { .. } => {
                format!("waits for {}", self.names.name(object))
            }
            Op::Join(thread) => format!("waits for {} to end", self.mention(thread)),
            Op::Wait(wait) if wait.bell == Bell::Lock => "waits for a read-write lock".into(),
            Op::Wait(_) => "sleeps".into(),
            _ => return None,
        })
    }

    /// An operation on an object.
    fn access(&self, record: &Record<N::Event>, object: Option<ObjectNo>) -> Option<String> {
        let (name, kind) = (self.names.name(object), object.map(|at| self.objects.all[at].kind));
        let (is_word, seen) =
            (matches!(kind, Some(Kind::Word(_))), record.seen.unwrap_or_default());
        Some(match record.step.op {
            Op::Create { making: Making::Earlier, .. } => return None,
            Op::Create { kind, .. } => match (kind, self.shown[object?]) {
                (_, Shown::Uses) => return None,
                (Kind::Cell, _) => format!("initialises {name}"),
                (Kind::Payload, _) | (_, Shown::Everything) => format!("makes {name}"),
                _ => return None,
            },
            Op::Atomic { op: AtomicOp { action: Action::Hold(by), .. }, .. } => {
                match Effect::of(record) {
                    _ if by == 0 && record.seen.is_some() => return None,
                    Effect::Unlocks => format!("unlocks {name}"),
                    Effect::Locks(hold) => format!("locks {name}{}", hold.words()),
                    _ => format!("uses {name}"),
                }
            }
            Op::Atomic { op, .. } => self.atomic(record, object, op),
            Op::TryLock(_) if seen.failed && !self.past.locked.contains(&object) => {
                format!("finds {name} locked, not having seen its unlock")
            }
            Op::TryLock(_) if record.is_stale => format!("finds {name} locked, which is stale"),
            Op::TryLock(_) if seen.failed => format!("finds {name} locked"),
            Op::Lock(_) | Op::TryLock(_) => format!("locks {name}"),
            Op::Unlock { .. } => format!("unlocks {name}"),
            Op::Post(_) => format!("signals {name}"),
            Op::Take { .. } if seen.failed => "wakes for no reason".into(),
            Op::Take { .. } => format!("takes the signal of {name}"),
            Op::Read(_) if is_word => format!("reads {name}, not atomically"),
            Op::Read(_) => format!("reads {name}"),
            Op::Write { contents: Some(_), .. }
                if record.seen.is_some()
                    && self.past.being_written.contains(&(record.thread, object)) =>
            {
                return None;
            }
            Op::Write { .. } if is_word => format!("writes {name}, not atomically"),
            Op::Write { .. } if kind == Some(Kind::Payload) => {
                let previous = self.past.previous.get(&record.thread);
                format!("{} {name}", N::payload_verb(previous.copied().unwrap_or(Op::Start)))
            }
            Op::Write { .. } => format!("writes {name}"),
            // Most drops are of no interest. One that is part of a race never finishes.
            Op::Drop(_) if record.seen.is_none() || self.shown[object?] == Shown::Everything => {
                format!("drops {name}")
            }
            _ => return None,
        })
    }

    fn atomic(&self, record: &Record<N::Event>, object: Option<ObjectNo>, op: AtomicOp) -> String {
        let (name, show) = (self.names.name(object), |value| self.names.value(object, value));
        let Some(seen) = record.seen else { return format!("uses {name}") };
        let read = match record.met {
            Some(0) => object.and_then(|object| self.past.initial.get(&object)).copied(),
            Some(write) => self.past.wrote.get(&write).copied(),
            None => record.latest,
        };
        let (read, ordering) = (read.unwrap_or(seen.value), op.ordering);
        match (op.action, written(record)) {
            (Action::Store(new), _) => format!("stores {name} = {}, {ordering:?}", show(new)),
            (Action::Tally(_), Some(new)) => {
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
            (action, Some(new)) => {
                let is_cas =
                    matches!(action, Action::CompareExchange { .. } | Action::SetBits { .. });
                let verb = if is_cas { "CAS" } else { "updates" };
                format!("{verb} {name}: {} -> {}, {ordering:?}", show(seen.value), show(new))
            }
            (_, None) => format!("loads {name} = {}, {ordering:?}", show(read)),
        }
    }

    /// An operation on no object.
    fn other(&self, op: Op<N::Event>, seen: Seen) -> Option<String> {
        Some(match op {
            Op::Fence(Fence::Plain(Ordering::Relaxed)) => "no fence".into(),
            Op::Fence(Fence::Plain(ordering)) => format!("fence, {ordering:?}"),
            Op::Fence(Fence::Light) => "light fence".into(),
            Op::Fence(Fence::Heavy) => "heavy fence".into(),
            Op::Ring { thread, bell } if bell != Bell::Dismiss => {
                format!("wakes {}", self.mention(thread))
            }
            Op::Wait(wait) if wait.bell != Bell::Dismiss => match seen.value.bits {
                bits if bits == Waking::Rung as u64 => "is woken".into(),
                bits if bits == Waking::Expired as u64 => "its time is up".into(),
                _ => "wakes for no reason".into(),
            },
            Op::Now => format!("the clock says {:?}", Duration::from_nanos(seen.value.bits)),
            Op::Spin => "spins".into(),
            Op::Spawn => format!("spawns {}", (self.column)(seen.value.refs.get(0)).title),
            Op::Join(thread) => format!("joins {}", self.mention(thread)),
            Op::Panic => "panics".into(),
            _ => return None,
        })
    }
}

/// The note on an operation that missed a newer write. `rows` maps operations to rows.
pub(super) fn staleness<E: Copy>(record: &Record<E>, rows: &HashMap<u32, usize>) -> Option<String> {
    let Op::Atomic { op, .. } = record.step.op else { return None };
    let write = match rows.get(&record.met.filter(|_| record.is_stale)?) {
        Some(row) => format!("the write of step {row}"),
        None => "the initial value".into(),
    };
    Some(match op.action {
        Action::Store(_) => format!("LATE: takes effect just after {write}"),
        _ => format!("STALE: sees {write}"),
    })
}
