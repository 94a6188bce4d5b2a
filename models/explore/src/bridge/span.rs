//! Notices a plain access that is still going on after its thread has released it.
//!
//! An access is checked for races when it begins. If its thread then releases, and goes on to
//! another operation before the access ends, whoever acquires is not ordered after all of it. In
//! loom's cells, a release that is the last operation is taken to come after the access, as in loom.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use bagcheck_sync::engine::{Action, Fence};

use crate::op::Op;

/// One thread's accesses that have begun and not ended. With none, it is always the same bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Spans {
    open: u16,
    has_released: bool,
    has_gone_on: bool,
}

impl Spans {
    #[inline]
    pub(super) fn any_is_open(self) -> bool {
        self.open > 0
    }

    pub(super) fn has_released(self) -> bool {
        self.has_released
    }

    pub(super) fn begin(self) -> Self {
        Self { open: self.open.saturating_add(1), ..self }
    }

    pub(super) fn after(self, next: &Op<()>) -> Self {
        let releases = match *next {
            Op::Atomic { op, built_in, .. } => {
                let only_reads = matches!(op.action, Action::Load | Action::LoadOnce);
                match only_reads || matches!(op.ordering, Relaxed | Acquire) {
                    true if built_in => return self,
                    is_quiet => !is_quiet,
                }
            }
            Op::Read(_) | Op::Write { .. } | Op::Fence(Fence::Plain(Acquire)) => false,
            Op::Fence(_) | Op::Unlock { .. } | Op::Post(_) | Op::Ring { .. } | Op::Spawn => true,
            _ => return self,
        };
        let has_gone_on = self.has_released && !releases;
        Self { has_released: self.has_released || releases, has_gone_on, ..self }
    }

    /// Also returns whether the access has outlasted a release.
    pub(super) fn end(self) -> (Self, bool) {
        let rest =
            if self.open > 1 { Self { open: self.open - 1, ..self } } else { Self::default() };
        (rest, self.has_gone_on)
    }
}
