//! What std's waits do that the sync layer cannot build from the other operations.

use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::{Action, AtomicOp, Bell};

use super::{Halting, Performer, Threads};
use crate::bridge::Dialect;
use crate::monitor::Monitor;
use crate::op::Name;
use crate::weak::{Access, Audience};

impl<M: Monitor, T: Threads<M>> Performer<'_, M, T> {
    #[inline]
    pub(super) fn takes_liberties(&self) -> bool {
        Dialect::takes_liberties(self.world.task.model.dialect())
    }

    /// Ends a wait for a `OnceLock`. The thread has seen the word change, as a futex would show it,
    /// and has acquired nothing.
    pub(super) fn see_change(&mut self, object: Name) -> Halting<(), M> {
        let at = self.writable(object)?;
        if self.state.core.is_weak {
            let access = Access {
                thread: self.me(),
                object,
                op: AtomicOp { action: Action::Load, ordering: Relaxed },
                operation: self.state.core.operations,
                audience: Audience::Anybody,
                narrow: false,
                weakest_read: false,
                source: None,
            };
            let state = &mut *self.state;
            state.weak.atomic(&access, &mut state.objects[at].latest, &mut |_, _| 0)?;
        }
        Ok(())
    }

    /// Comes at the end of a wait that std does by parking, which may have used up an `unpark`.
    pub(super) fn may_swallow_unpark(&mut self) {
        let (me, token) = (self.me(), Bell::Park.bit());
        if self.state.thread(me).tokens & token != 0
            && self.takes_liberties()
            && self.choose(2) == 1
        {
            self.state.thread_mut(me).tokens &= !token;
            if self.state.core.is_weak {
                self.state.weak.wake(me);
            }
        }
    }
}
