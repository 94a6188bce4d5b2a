//! The state of the pool at one row of a trace, as a caller would describe it.

use std::collections::BTreeMap;

use bagcheck_sync::engine::ThreadNo;
use serde::Serialize;

use crate::contract::{Answer, Call, EntryNo, Origin};
use crate::scenario::Word;

/// What has become of an entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct EntryView {
    /// The threads that hold it. Two is a double lease.
    pub holders: Vec<u32>,
    /// Whether it is held by a reservation.
    pub reserved: bool,
    /// Whether it is out of the bag: removed, refused, or not yet added.
    pub outside: bool,
}

/// What a thread is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ThreadState {
    /// The call that it is in.
    pub call: Option<String>,
    /// Whether it is asleep or locked out.
    pub blocked: bool,
}

/// The entries, the waiters and the threads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Board {
    /// By entry number.
    pub entries: BTreeMap<u32, EntryView>,
    /// The borrowers that have slept in their current call, in the order that they first did.
    pub waiters: Vec<u32>,
    /// By thread number, once a thread has moved.
    pub threads: BTreeMap<u32, ThreadState>,
    /// Whether a close has returned.
    pub closed: bool,
}

impl Board {
    fn thread(&mut self, thread: ThreadNo) -> &mut ThreadState {
        self.threads.entry(thread.0).or_insert(ThreadState { call: None, blocked: false })
    }

    fn entry(&mut self, entry: EntryNo) -> &mut EntryView {
        self.entries.entry(entry.0).or_default()
    }

    pub(super) fn create(&mut self, entry: EntryNo, origin: Origin) {
        self.entry(entry).outside = matches!(origin, Origin::Added | Origin::Foreign);
    }

    pub(super) fn destroy(&mut self, entry: EntryNo) {
        self.entry(entry).outside = true;
    }

    pub(super) fn invoke(&mut self, thread: ThreadNo, call: Call) {
        self.thread(thread).call = Some(call.to_string());
        if let Some(entry) = call.entry.map(|entry| self.entry(entry)) {
            entry.holders.retain(|&holder| holder != thread.0);
            (entry.reserved, entry.outside) = (false, call.word == Word::Remove);
        }
    }

    pub(super) fn finish(&mut self, thread: ThreadNo, call: Call, answer: Answer) {
        self.thread(thread).call = None;
        self.waiters.retain(|&waiter| waiter != thread.0);
        self.closed |= call.word == Word::Close;
        match (answer, call.entry) {
            (Answer::Lent(entry), _) => {
                self.entry(entry).holders.push(thread.0);
                self.entry(entry).reserved = call.word == Word::Reserve;
            }
            (Answer::Closed, Some(refused)) => self.destroy(refused),
            _ => {}
        }
    }

    pub(super) fn block(&mut self, thread: ThreadNo, blocked: bool, sleeps: bool) {
        self.thread(thread).blocked = blocked;
        if sleeps && self.thread(thread).call.is_some() && !self.waiters.contains(&thread.0) {
            self.waiters.push(thread.0);
        }
    }
}
