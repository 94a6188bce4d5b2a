//! Data races under sequential consistency, with no clocks.
//!
//! A program has a race exactly when some interleaving puts two conflicting accesses side by side.
//! So an access to plain memory is left *open* until its thread next does something that could
//! publish it, and an access that meets another thread's open one is a race.
//!
//! For that to find every race, the other threads must get a turn while an access is open. `step`
//! sees to it.

use bagcheck_sync::engine::ThreadNo;

use super::state::State;
use crate::contract::ThreadSet;

#[derive(Clone, Copy, Default)]
pub(super) struct OpenAccesses {
    pub(super) readers: ThreadSet,
    pub(super) writers: ThreadSet,
}

impl OpenAccesses {
    /// Opens an access, and returns whether it races.
    #[inline]
    pub(super) fn open(&mut self, thread: ThreadNo, writes: bool) -> bool {
        let conflicting = if writes { self.readers | self.writers } else { self.writers };
        if writes { &mut self.writers } else { &mut self.readers }.insert(thread);
        !(conflicting - ThreadSet::of(thread)).is_empty()
    }
}

impl State {
    #[inline]
    pub(super) fn has_open_access(&self, thread: ThreadNo) -> bool {
        self.objects
            .iter()
            .any(|object| (object.open.readers | object.open.writers).contains(thread))
    }

    /// The thread has done something that could publish its accesses.
    #[inline]
    pub(super) fn close_accesses(&mut self, thread: ThreadNo) {
        for object in &mut self.objects {
            object.open.readers.remove(thread);
            object.open.writers.remove(thread);
        }
    }
}
