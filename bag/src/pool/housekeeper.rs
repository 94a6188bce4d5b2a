//! The pool's one lasting thread. It leaves driver calls to others, so no driver can hold it up.

use std::sync::Arc;

use super::Manager;
use super::entry::Held;
use super::leaks::LeakHook;
use super::ledger::{Ledger, Reason};
use super::shared::{Closer, Shared, contain};
use super::time::Nanos;
use super::validation::keep_alive;
use crate::Reservation;
use crate::sync::pool::only_result;

impl<M: Manager> Shared<M> {
    pub(super) fn keep_house(self: &Arc<Self>, on_leak: Option<LeakHook>) {
        while self.nap(self.settings.housekeeping_period) {
            let now = self.clock.now();
            only_result((), |()| self.tend_idle(now));
            only_result((), |()| self.order_past_stalled_connects());
            self.replenish(|_| {});
            for leak in self.leaks.iter().flat_map(|leaks| leaks.overdue(now)) {
                contain(|| match &on_leak {
                    Some(report) => report(&leak),
                    None => self.telemetry.leaked(&leak),
                });
            }
            self.telemetry.publish(|| self.stats());
        }
        self.telemetry.publish(|| self.stats());
    }

    fn tend_idle(&self, now: Nanos) {
        let settings = &self.settings;
        let version = self.version();
        let mut spare = if settings.idle_timeout == Nanos::NEVER { 0 } else { self.spare() };
        for id in self.idle() {
            let Some(idle) = self.reserve_reviewed(id, version, Closer::Background) else {
                continue;
            };
            let record = idle.with(|record| *record);
            let reason = if now >= record.expires {
                Reason::Expired
            } else if spare > 0 && now >= record.used + settings.idle_timeout {
                Reason::Idle
            } else {
                if now >= record.alive + settings.keepalive {
                    keep_alive(Held::removed(Reservation::remove(idle)), now);
                }
                continue;
            };
            spare = spare.saturating_sub(1);
            Held::removed(Reservation::remove(idle)).retire(reason).run(Closer::Background);
        }
        self.settle(version, Closer::Background);
    }

    /// How many connections are idle beyond the minimum.
    fn spare(&self) -> usize {
        self.idle().count().saturating_sub(self.ledger.with(|ledger| ledger.size.min_idle))
    }

    /// Gives a waiter whose own connect hangs a second one.
    fn order_past_stalled_connects(self: &Arc<Self>) {
        if self.ledger.with(Ledger::stalled) && self.bag.waiting() > 0 {
            self.order_one();
        }
    }
}
