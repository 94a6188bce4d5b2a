//! Twenty bugs from real projects, each as a small pool.
//!
//! Each file has one type, `Pool<const FIXED: bool>`, so the faulty and the fixed form differ only
//! where `FIXED` is read. What is not at issue comes from `parts`.

mod hunt;
pub(crate) mod parts;

use bagcheck::{Adapter, Property};

pub use hunt::{Catch, explore_jobs, hunt};

/// A bug, and the repair for it.
#[derive(Clone, Copy, Debug)]
pub struct Bug {
    /// Its row in docs/GALLERY.md.
    pub number: u8,
    /// The promise that it breaks.
    pub breaks: Property,
    /// The pool with the bug.
    pub faulty: Adapter,
    /// The same pool without it.
    pub fixed: Adapter,
}

macro_rules! bugs {
    ($($number:literal, $module:ident, $breaks:ident;)*) => {
        $(mod $module;)*

        /// Every bug.
        pub const BUGS: &[Bug] = &[$(Bug {
            number: $number,
            breaks: Property::$breaks,
            faulty: Adapter::of::<$module::Pool<false>>(concat!("bug-", $number)),
            fixed: Adapter::of::<$module::Pool<true>>(concat!("bug-", $number, "-fixed")),
        }),*];
    };
}

bugs! {
    1, b01_stolen_order, LostHandoff;
    2, b02_revived_entry, UseAfterRemove;
    3, b03_shared_cache, UseAfterRemove;
    4, b04_spinning_requite, NoProgress;
    5, b05_robbed_waiter, Starvation;
    6, b06_unread_mark, UseAfterRemove;
    7, b07_unlocked_wait, LostHandoff;
    8, b08_dropped_delivery, LostEntry;
    9, b09_silent_discard, LostHandoff;
    10, b10_cancelled_wakeup, LostHandoff;
    11, b11_merged_wakeups, LostHandoff;
    12, b12_spurious_failure, Panic;
    13, b13_relaxed_pointer, DataRace;
    14, b14_double_reap, DoubleLease;
    15, b15_late_delivery, LostEntry;
    16, b16_requite_after_close, LostEntry;
    17, b17_crashed_connect, LostEntry;
    18, b18_silent_failure, LostHandoff;
    19, b19_silent_unreserve, LostHandoff;
    20, b20_late_count, OverCapacity;
}

/// Both forms of every bug.
pub fn subjects() -> Vec<Adapter> {
    BUGS.iter().flat_map(|bug| [bug.faulty, bug.fixed]).collect()
}
