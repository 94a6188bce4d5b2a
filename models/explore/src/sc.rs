//! Data races under sequential consistency, with no clocks.
//!
//! A program has a race exactly when some interleaving puts two conflicting accesses side by side.
//! So an access to plain memory is left *open* until its thread next does something that could
//! publish it, and an access that meets another thread's open one is a race.
//!
//! For that to find every race, the other threads must get a turn while an access is open. `step`
//! sees to it.

use bagcheck_sync::engine::ThreadNo;

use crate::sets::ThreadSet;

#[derive(Clone, Copy, Default)]
pub(crate) struct OpenAccesses {
    pub(crate) readers: ThreadSet,
    pub(crate) writers: ThreadSet,
}

impl OpenAccesses {
    /// Opens an access, and returns whether it races.
    #[inline]
    pub(crate) fn open(&mut self, thread: ThreadNo, writes: bool) -> bool {
        let conflicting = if writes { self.readers | self.writers } else { self.writers };
        if writes { &mut self.writers } else { &mut self.readers }.insert(thread);
        !(conflicting - ThreadSet::of(thread)).is_empty()
    }
}
