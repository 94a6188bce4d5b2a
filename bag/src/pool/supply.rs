//! Opens connections in the background, each on a thread of its own.
//!
//! A waiter never sleeps beside unused capacity, because both sides act and then look:
//!
//! - A waiter joins the bag's queue, and then orders a connection if there is room. It does so again
//!   if a newcomer takes the one that was meant for it.
//! - Whoever makes room, or ends a connect, changes the ledger and then counts the waiters.
//!
//! A new waiter orders even if connects are under way, since those may hang. If too many are for
//! that, the next of them to end or be declared hung counts it.

use std::sync::Arc;

use super::Manager;
use super::back_off::BackOff;
use super::calls::Call;
use super::entry::{Held, Record};
use super::error::ConnectFailure;
use super::ledger::{Appetite, Demand, Ledger, Review, Version};
use super::shared::{Closer, Shared, contain};
use super::validation::{Deaths, Proof};
use crate::sync::pool::{detach_given, jitter, only_result};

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
        let appetite = self.account(|ledger| {
            change(ledger);
            ledger.appetite()
        });
        let demand = match appetite {
            Appetite::Nobody => return 0,
            Appetite::Waiters => match self.bag.waiting() {
                0 => return 0,
                waiting => Demand { waiting, listed_in_use: 0 },
            },
            Appetite::WaitersAndMinIdle => {
                Demand { listed_in_use: self.listed_in_use(), waiting: self.bag.waiting() }
            }
        };
        self.ledger.with(|ledger| ledger.meet(demand))
    }

    fn start_connectors(self: &Arc<Self>, orders: usize) {
        for _ in 0..orders {
            if let Err(error) = detach_given("pool-connect", Arc::clone(self), Self::run_connector)
            {
                // The housekeeper's next pass tries again.
                self.telemetry.connect_failed(ConnectFailure::NoThread(error));
                self.account(Ledger::cancel);
            }
        }
    }

    /// Carries out one order, and then more for as long as there are any.
    fn run_connector(self: Arc<Self>) {
        let mut back_off = BackOff::default();
        while let Some(manager) = self.manager_after_pause() {
            let report = |failure| self.telemetry.connect_failed(failure);
            let connected =
                only_result(manager, |manager| self.connect(manager).map_err(report).is_ok());
            if connected {
                back_off = BackOff::default();
            } else {
                self.nap(back_off.after_failure(self.settings.connection_timeout));
            }
            let finish = if connected { Ledger::sign_off } else { Ledger::cancel };
            let orders = only_result((), |()| self.order_after(finish));
            let Some(others) = orders.checked_sub(1) else { return };
            self.start_connectors(others);
        }
        self.account(Ledger::cancel);
    }

    /// Sits out any [pause](super::back_off::Pause), and gives `None` if the pool has closed.
    fn manager_after_pause(&self) -> Option<Arc<M>> {
        only_result((), |()| {
            if self.settings.validates()
                && let Some(until) = self.ledger.with(|ledger| ledger.pause.until())
                && let left = until.since(self.clock.now())
                && !left.is_zero()
            {
                self.nap(left);
            }
        });
        self.manager.upgrade().filter(|_| !self.bag.is_closed())
    }

    fn connect(self: &Arc<Self>, manager: Arc<M>) -> Result<(), ConnectFailure<M::Error>> {
        // Read first, so that an eviction or a doubt covers the connects that are under way.
        let (born, deaths) = (self.version(), self.deaths());
        let watched = self.begin(Call::Connect);
        let result = contain(|| manager.connect());
        self.end(watched);
        let connection = ConnectFailure::of(result)?;
        self.admit(Held::new(self, manager, connection, self.new_record(born, deaths)));
        Ok(())
    }

    /// Gives a new pool the connection that was opened for it.
    pub(super) fn adopt(self: &Arc<Self>, manager: Arc<M>, connection: M::Connection) {
        assert_eq!(self.ledger.with(|ledger| ledger.order(1)), 1, "a new pool has room");
        let record = self.new_record(self.version(), self.deaths());
        self.admit(Held::new(self, manager, connection, record));
        self.ledger.with(Ledger::sign_off);
    }

    fn admit(&self, mut held: Held<M>) {
        self.telemetry.opened();
        let born = held.entry().record.born;
        match self.ledger.with(|ledger| ledger.admit(born)) {
            // In the background: until this connector signs off, a waiter may be counting on it.
            Review::Close(reason) => held.written_off(reason).run(Closer::Background),
            Review::Withhold => held.list(born, Closer::Background),
            Review::Lend(version) => {
                held.entry_mut().record.fit_at = version;
                held.list(version, Closer::Background);
            }
        }
    }

    fn new_record(&self, born: Version, deaths: Deaths) -> Record {
        let now = self.clock.now();
        let expires = now + self.settings.max_lifetime.less(LIFETIME_JITTER * jitter());
        let proof = Proof { at: now, deaths };
        Record { born, fit_at: Version::NONE, opened: now, expires, used: now, proof }
    }
}
