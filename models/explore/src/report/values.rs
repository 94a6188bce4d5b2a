//! What each shared object holds as a run goes on, for a page to draw.

use std::collections::HashMap;

use bagcheck_sync::engine::Kind;

use super::detail::Shown;
use super::names::Names;
use super::narrator::Narrator;
use super::objects::{Object, ObjectNo, Objects};
use super::reading::{Contents, Reading};
use crate::op::Op;
use crate::schedule::Record;

/// Follows the objects that a trace shows.
pub(super) struct Values {
    /// The kind of each object that is followed.
    followed: HashMap<ObjectNo, Kind>,
    latest: HashMap<ObjectNo, Contents>,
    changes: Vec<Reading>,
}

impl Values {
    pub(super) fn new<N: Narrator>(
        objects: &Objects,
        shown: &[Shown],
        records: &[Record<N::Event>],
    ) -> Self {
        // A signal is made as a lock, though nobody ever holds it.
        let signals = |&at: &usize| matches!(records[at].step.op, Op::Post(_) | Op::Take { .. });
        // What the narrator names, its own board draws.
        let is_on_board = |object: &Object| {
            object.kind == Kind::Payload
                && N::name_payload(records[object.made].thread, &records[..object.made]).is_some()
        };
        let followed = objects.all.iter().enumerate().filter(|&(number, object)| {
            shown[number] != Shown::Nothing
                && !object.uses.iter().any(signals)
                && !is_on_board(object)
        });
        let followed = followed.map(|(number, object)| (number, object.kind)).collect();
        Self { followed, latest: HashMap::new(), changes: Vec::new() }
    }

    /// Notes what `record` leaves in `object`.
    pub(super) fn follow<N: Narrator>(
        &mut self,
        record: &Record<N::Event>,
        object: Option<ObjectNo>,
        names: &Names<N>,
    ) {
        let Some((&object, kind)) = object.and_then(|at| self.followed.get_key_value(&at)) else {
            return;
        };
        let (thread, is_new) = (record.thread.0, !self.latest.contains_key(&object));
        let succeeds = record.seen.is_some_and(|seen| !seen.failed);
        let contents = match (kind, record.step.op, record.latest) {
            (Kind::Word(_), _, Some(value)) => Contents::Value(names.value(Some(object), value)),
            (Kind::Mutex, Op::Create { .. }, _) if is_new => Contents::Unlocked,
            (Kind::Mutex, Op::Unlock { .. }, _) => Contents::Unlocked,
            (Kind::Mutex, Op::Lock(_) | Op::TryLock(_), _) if succeeds => {
                Contents::LockedBy(thread)
            }
            (Kind::Cell | Kind::Payload, Op::Create { .. }, _) if is_new => {
                Contents::WrittenBy(thread)
            }
            (Kind::Cell | Kind::Payload, Op::Write { .. }, _) => Contents::WrittenBy(thread),
            _ => return,
        };
        if self.latest.insert(object, contents.clone()).as_ref() != Some(&contents) {
            let name = names.name(Some(object));
            match self.changes.iter_mut().find(|change| change.name == name) {
                Some(change) => change.contents = contents,
                None => self.changes.push(Reading { name: name.into(), contents }),
            }
        }
    }

    /// The objects that have appeared or changed since this was last called.
    pub(super) fn take_changes(&mut self) -> Vec<Reading> {
        std::mem::take(&mut self.changes)
    }
}
