//! Opens connections in the background, each on a thread of its own.
//!
//! A waiter never sleeps beside unused capacity, because both sides act and then look:
//!
//! - A waiter joins the bag's queue, and then orders a connection if there is room. It does so again
//!   if a newcomer takes the one that was meant for it.
//! - Whoever makes room, or ends a connect, changes the ledger and then counts the waiters.
//!
//! A new waiter orders even if connects are under way, since those may hang.

use std::sync::Arc;
use std::time::Duration;

use super::Manager;
use super::entry::{Held, Record};
use super::error::ConnectFailure;
use super::ledger::{Appetite, Demand, Ledger, Review, Version};
use super::shared::{Closer, Shared, contain};
use crate::EntryState;
use crate::sync::pool::{detach_given, jitter, only_result};

const FIRST_BACK_OFF: Duration = Duration::from_millis(10);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(5);

/// The largest share of its lifetime that a connection loses to jitter.
const LIFETIME_JITTER: f64 = 0.1;

impl<M: Manager> Shared<M> {
    pub(super) fn order_one(self: &Arc<Self>) {
        only_result((), |()| self.start_connectors(self.ledger.with(|ledger| ledger.order(1))));
    }

    /// Makes a change to the ledger, and then opens whatever is needed and now fits.
    pub(super) fn replenish(self: &Arc<Self>, change: impl Fn(&mut Ledger)) {
        only_result((), |()| self.start_connectors(self.order_after(&change)));
    }

    fn order_after(&self, change: impl Fn(&mut Ledger)) -> usize {
        let appetite = self.ledger.with(|ledger| {
            change(ledger);
            ledger.appetite()
        });
        let demand = match appetite {
            Appetite::Nobody => return 0,
            Appetite::Waiters => match self.bag.waiting() {
                0 => return 0,
                waiting => Demand { waiting, in_use: 0 },
            },
            Appetite::WaitersAndMinIdle => Demand {
                in_use: self.bag.entries().filter(|&(_, state)| state == EntryState::InUse).count(),
                waiting: self.bag.waiting(),
            },
        };
        self.ledger.with(|ledger| ledger.meet(demand))
    }

    fn start_connectors(self: &Arc<Self>, orders: usize) {
        for _ in 0..orders {
            if let Err(error) = detach_given("pool-connect", Arc::clone(self), Self::run_connector)
            {
                // The housekeeper's next pass tries again.
                self.telemetry.connect_failed(ConnectFailure::NoThread(error));
                self.ledger.with(Ledger::cancel);
            }
        }
    }

    /// Carries out one order, and then more for as long as there are any.
    fn run_connector(self: Arc<Self>) {
        // A caller should see several tries before its timeout.
        let longest =
            (self.settings.connection_timeout / 4).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
        let mut back_off = FIRST_BACK_OFF;
        while let Some(manager) = self.manager.upgrade().filter(|_| !self.bag.is_closed()) {
            let report = |failure| self.telemetry.connect_failed(failure);
            let connected =
                only_result(manager, |manager| self.connect(manager).map_err(report).is_ok());
            if !connected {
                self.nap(back_off);
            }
            back_off = if connected { FIRST_BACK_OFF } else { longest.min(back_off * 2) };
            let finish = if connected { Ledger::sign_off } else { Ledger::cancel };
            let orders = only_result((), |()| self.order_after(finish));
            let Some(others) = orders.checked_sub(1) else { return };
            self.start_connectors(others);
        }
        self.ledger.with(Ledger::cancel);
    }

    fn connect(self: &Arc<Self>, manager: Arc<M>) -> Result<(), ConnectFailure<M::Error>> {
        // Read first, so that an eviction covers the connects that are under way.
        let born = self.version();
        let connection = contain(|| manager.connect())
            .ok_or(ConnectFailure::Panicked)?
            .map_err(ConnectFailure::Driver)?;
        self.telemetry.opened();
        let mut held = Held::new(self, manager, connection, self.new_record(born));
        match self.ledger.with(|ledger| ledger.admit(born)) {
            // In the background: until this connector signs off, a waiter may be counting on it.
            Review::Close(reason) => held.written_off(reason).run(Closer::Background),
            Review::Withhold => held.list(born, Closer::Background),
            Review::Lend(version) => {
                held.entry_mut().record.fit_at = version;
                held.list(version, Closer::Background);
            }
        }
        Ok(())
    }

    fn new_record(&self, born: Version) -> Record {
        let now = self.clock.now();
        let expires = now + self.settings.max_lifetime.less(LIFETIME_JITTER * jitter());
        Record { born, fit_at: Version::NONE, expires, used: now, alive: now }
    }
}
