//! A `try_lock` that fails on a stale "locked".
//!
//! std's is a compare-and-swap whose failure is a Relaxed load. So it may fail unless its thread
//! knows of the latest unlock. Of the stale values that it could read, the newest binds it least. So
//! a lock that is tried has at most two writes: the latest lock, and the unlock after that.

use bagcheck_sync::engine::ThreadNo;

use super::known::Past;
use super::machine::{Machine, Sort};
use super::view::View;
use crate::op::Name;

impl<const WORDS: usize, const KINDS: usize> Machine<WORDS, KINDS> {
    /// Where the write is that took the lock.
    fn locking(&mut self, lock: Name) -> usize {
        let writes = self.writes(lock);
        if writes.is_empty() {
            self.insert(writes.start, (lock, Sort::Write, 0), false);
        }
        writes.start
    }

    /// Call it just before `release`.
    pub(super) fn open_tried(&mut self, thread: ThreadNo, lock: Name) {
        let at = self.locking(lock) + 1;
        self.insert(at, (lock, Sort::Write, 0), false);
        let (failures, unlock) =
            (std::mem::take(&mut self.events[at - 1].marks), View::span(at..at + 1));
        self.hear(thread, unlock, failures.all | Past::of(unlock));
    }

    /// A `try_lock` fails, whether or not the lock is still held.
    pub(super) fn fail_to_lock(&mut self, thread: ThreadNo, lock: Name, is_held: bool) {
        if self.sources(thread, false).all.is_empty() {
            return;
        }
        let at = self.locking(lock);
        let sources = self.sources(thread, false);
        match is_held {
            true => self.mark(sources, at),
            false => self.precede(sources, at + 1..at + 2),
        }
    }
}
