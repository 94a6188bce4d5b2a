//! The slots that this thread used last, newest first: HikariCP's thread-local list.
//!
//! A hint is only a guess at where a free entry is. It owns nothing, so another thread can steal
//! the entry, and a dead thread or a dropped bag leaks nothing. All bags share a thread's hints: a
//! wrong guess costs one look, and a right one is still claimed in the bag that was asked.

use std::cell::Cell;

use crate::state::Index;
use crate::sync::thread_local;

/// Enough for a thread that holds a few entries at once, or moves between a few bags.
const KEPT: usize = 4;

/// Past the last slot of any bag.
const NOWHERE: Index = Index(u32::MAX);

thread_local! {
    // It has no destructor, so it still works while other thread-locals are being dropped.
    static RECENT: [Cell<Index>; KEPT] = const { [const { Cell::new(NOWHERE) }; KEPT] };
}

#[inline]
pub(crate) fn newest() -> Index {
    RECENT.with(|recent| recent[0].get())
}

/// The hints after the newest.
#[inline]
pub(crate) fn older() -> impl Iterator<Item = Index> {
    (1..KEPT).map(|age| RECENT.with(|recent| recent[age].get()))
}

/// Moves `index` to the front. If it is new, the oldest hint is forgotten.
#[inline]
pub(crate) fn remember(index: Index) {
    RECENT.with(|recent| {
        if recent[0].get() == index {
            return;
        }
        let mut moving = index;
        for hint in recent {
            moving = hint.replace(moving);
            if moving == index {
                break;
            }
        }
    });
}
