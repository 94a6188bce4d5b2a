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
    ($($number:literal, $module:ident, $name:literal, $breaks:ident;)*) => {
        $(mod $module;)*

        /// Every bug.
        pub const BUGS: &[Bug] = &[$(Bug {
            number: $number,
            breaks: Property::$breaks,
            faulty: Adapter::of::<$module::Pool<false>>($name),
            fixed: Adapter::of::<$module::Pool<true>>(concat!($name, "-fixed")),
        }),*];
    };
}

bugs! {
    1, b01_stolen_order, "stolen-order", LostHandoff;
    2, b02_revived_entry, "revived-entry", UseAfterRemove;
    3, b03_shared_cache, "shared-cache", UseAfterRemove;
    4, b04_spinning_requite, "spinning-requite", NoProgress;
    5, b05_robbed_waiter, "robbed-waiter", Starvation;
    6, b06_unread_mark, "unread-mark", UseAfterRemove;
    7, b07_unlocked_wait, "unlocked-wait", LostHandoff;
    8, b08_dropped_delivery, "dropped-delivery", LostEntry;
    9, b09_silent_discard, "silent-discard", LostHandoff;
    10, b10_cancelled_wakeup, "cancelled-wakeup", LostHandoff;
    11, b11_merged_wakeups, "merged-wakeups", LostHandoff;
    12, b12_spurious_failure, "spurious-failure", Panic;
    13, b13_relaxed_pointer, "relaxed-pointer", DataRace;
    14, b14_double_reap, "double-reap", DoubleLease;
    15, b15_late_delivery, "late-delivery", LostEntry;
    16, b16_requite_after_close, "requite-after-close", LostEntry;
    17, b17_crashed_connect, "crashed-connect", LostEntry;
    18, b18_silent_failure, "silent-failure", LostHandoff;
    19, b19_silent_unreserve, "silent-unreserve", LostHandoff;
    20, b20_late_count, "late-count", OverCapacity;
}

/// Both forms of every bug.
pub fn subjects() -> Vec<Adapter> {
    BUGS.iter().flat_map(|bug| [bug.faulty, bug.fixed]).collect()
}
