//! Holds a pool that makes its own entries to its limit.
//!
//! Under weak memory a thread need not have heard that another has lowered the limit. So it is held
//! to the highest of the race, unless it lowered the limit itself. Even then it is not blamed for
//! what the others have opened since.

use bagcheck_sync::engine::ThreadNo;

use super::{Monitor, Rules};
use crate::contract::{Property, Violation};

impl Monitor {
    pub(super) fn set_limit(&mut self, rules: &Rules, thread: ThreadNo, least: u8, most: u8) {
        self.limit = Some((least, most));
        self.highest_limit =
            if self.is_ordered(rules) { most } else { self.highest_limit.max(most) };
        self.only_lowerer(thread, most < self.highest_limit);
    }

    pub(super) fn connect(&mut self, rules: &Rules, thread: ThreadNo) -> Result<(), Violation> {
        self.connecting += 1;
        let Some((_, latest)) = self.limit else { return Ok(()) };
        let has_lowered = self.pasts[thread.index()].has_lowered_limit;
        self.only_lowerer(thread, has_lowered);
        let most = if has_lowered || self.is_ordered(rules) { latest } else { self.highest_limit };
        let entries = self.reference.live - self.reference.foreign;
        let open = entries.len() + u32::from(self.connecting);
        if open <= most.into() {
            return Ok(());
        }
        let message = format!("{open} connections are open, but the limit is {most}");
        Err(Property::OverCapacity.broken(message))
    }

    /// Holds no other thread to the latest limit, and `thread` only if `is_held`.
    fn only_lowerer(&mut self, thread: ThreadNo, is_held: bool) {
        self.pasts.iter_mut().for_each(|past| past.has_lowered_limit = false);
        self.pasts[thread.index()].has_lowered_limit = is_held;
    }
}
