//! The pool's one lasting thread. It leaves driver calls to others, so no driver can hold it up.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::Manager;
use super::calls::Call;
use super::entry::{Closing, Held};
use super::leaks::LeakHook;
use super::ledger::{Ledger, Reason};
use super::shared::{CloseOn, Shared, catch_panic};
use super::time::Nanos;
use super::validation::validate;
use super::workers::Priority;
use crate::Reservation;
use crate::sync::pool::{detach, only_result};

/// How soon to go on with keepalives that had to wait for a thread.
const CATCH_UP: Duration = Duration::from_millis(10);

impl<M: Manager> Shared<M> {
    pub(super) fn start_housekeeper(self: &Arc<Self>, on_leak: Option<LeakHook>) -> io::Result<()> {
        let shared = Arc::clone(self);
        detach("pool-housekeeper", move || shared.run_housekeeper(on_leak))?;
        // Nobody else has the pool yet, so it cannot have closed and the thread cannot have ended.
        self.ledger.with(|ledger| ledger.has_housekeeper = true);
        Ok(())
    }

    fn run_housekeeper(self: &Arc<Self>, on_leak: Option<LeakHook>) {
        let mut rest = self.settings.housekeeping_period;
        while self.sleep_while_open(rest) {
            let now = self.clock.now();
            only_result((), |()| _ = self.give_up_on_overdue());
            rest = only_result((), |()| self.tend_idle(now));
            only_result((), |()| self.order_past_stalled_connects());
            self.replenish(|_| {});
            for leak in self.leaks.iter().flat_map(|leaks| leaks.overdue(now)) {
                catch_panic(|| match &on_leak {
                    Some(report) => report(&leak),
                    None => self.telemetry.leaked(&leak),
                });
            }
            self.telemetry.publish(|| self.stats());
        }
        self.account(|ledger| ledger.has_housekeeper = false);
    }

    /// Returns how long to rest before the next pass.
    fn tend_idle(&self, now: Nanos) -> Duration {
        let settings = &self.settings;
        let mut rest = settings.housekeeping_period;
        let version = self.version();
        let size = self.ledger.with(|ledger| ledger.size);
        let can_shrink = settings.can_shrink(size);
        self.working_set.start_again(can_shrink);
        let mut surplus =
            if can_shrink { self.idle().count().saturating_sub(size.min_idle) } else { 0 };
        let close = |closing: Closing<M>| closing.run(CloseOn::Background);
        for id in self.idle() {
            let Some(idle) = self.reserve_reviewed(id, version, close) else {
                continue;
            };
            let record = idle.with(|record| *record);
            let reason = if now >= record.expires {
                Reason::Expired
            } else if surplus > 0 && now >= record.used + settings.idle_timeout {
                Reason::Idle
            } else {
                if now >= record.proof.at + settings.keepalive {
                    // The other half of the validators is kept for callers.
                    if self.validators.is_half_busy() {
                        rest = rest.min(CATCH_UP);
                    } else {
                        self.keep_alive(Held::removed(Reservation::remove(idle)));
                    }
                }
                continue;
            };
            surplus = surplus.saturating_sub(1);
            close(Held::removed(Reservation::remove(idle)).retire(reason));
        }
        self.sweep_if_outdated(version);
        rest
    }

    fn keep_alive(&self, held: Held<M>) {
        self.validators.run(Priority::Last, move || match validate(held, Call::KeepAlive) {
            Ok(mut passed) => passed.put_back(CloseOn::Background),
            Err(failed) => failed.run(CloseOn::ThisThread),
        });
    }

    /// Gives a waiter whose own connect hangs a second one.
    fn order_past_stalled_connects(self: &Arc<Self>) {
        if self.ledger.with(Ledger::stalled) && self.bag.waiting() > 0 {
            self.order_one();
        }
    }
}
