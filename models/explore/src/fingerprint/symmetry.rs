//! Threads that are in the same state are interchangeable, so a fingerprint lists them sorted.
//!
//! Any renumbering of the racing threads gives a state with the same future, up to that
//! renumbering. So the order chosen here can never be wrong. It only has to come out the same for
//! as many twin states as it can, which is why threads are also ranked by who mentions them.

use bagcheck_sync::engine::{Refs, ThreadNo};

use crate::monitor::Monitor;
use crate::sets::{MAX_THREADS, ThreadSet};
use crate::state::State;

/// A new number for each thread.
pub(super) struct Renumbering {
    /// The threads in their new order.
    pub(super) order: arrayvec::ArrayVec<ThreadNo, MAX_THREADS>,
    new: [ThreadNo; MAX_THREADS + 1],
}

impl Renumbering {
    /// `keys` hash what each thread has that mentions no other.
    #[inline]
    pub(super) fn sorting<M: Monitor>(
        state: &State<M>,
        keys: &[u64; MAX_THREADS],
        sorts: bool,
    ) -> Self {
        let mut order: arrayvec::ArrayVec<_, MAX_THREADS> = state.core.spawned.iter().collect();
        if sorts {
            let ranks = ranks(state, keys);
            order[state.core.fixed.index()..].sort_unstable_by_key(|thread| ranks[thread.index()]);
        }
        let mut new = [ThreadNo::MAIN; MAX_THREADS + 1];
        for (old, number) in order.iter().zip(0..) {
            new[old.index()] = ThreadNo(number);
        }
        Self { order, new }
    }

    #[inline]
    pub(super) fn thread(&self, thread: ThreadNo) -> ThreadNo {
        self.new[thread.index() & MAX_THREADS]
    }

    #[inline]
    pub(super) fn refs(&self, refs: Refs) -> u64 {
        refs.map(|thread| self.thread(thread)).bits()
    }

    #[inline]
    pub(super) fn set(&self, set: ThreadSet) -> u64 {
        set.iter().map(|thread| 1 << self.thread(thread).0).sum()
    }
}

#[inline]
fn ranks<M: Monitor>(state: &State<M>, keys: &[u64; MAX_THREADS]) -> [u64; MAX_THREADS] {
    let mut ranks = *keys;
    let mut mention = |thread: ThreadNo, by: u64, how: u32| {
        let rank = &mut ranks[thread.index()];
        *rank = rank.wrapping_add(by.rotate_left(how + 1));
    };
    for object in &state.objects {
        let by = object.name.label();
        object.latest.value.refs.iter().zip(3..).for_each(|(thread, how)| mention(thread, by, how));
        object.open.readers.iter().for_each(|thread| mention(thread, by, 0));
        object.open.writers.iter().for_each(|thread| mention(thread, by, 1));
        mention(object.name.maker(), by, 2);
    }
    for other in state.core.active.iter() {
        let by = keys[other.index()];
        state.thread(other).met.iter().zip(2..).for_each(|(thread, how)| mention(thread, by, how));
        for elder in state.core.monitor.mentions(other).iter() {
            mention(elder, by, 0);
            mention(other, keys[elder.index()], 1);
        }
    }
    ranks
}
