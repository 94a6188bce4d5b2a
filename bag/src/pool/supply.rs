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
use super::ledger::{Demand, Ledger, Review, RoomFor, Version};
use super::shared::{CloseOn, Shared, catch_panic};
use super::validation::{DeathCount, ProofOfLife};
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
        let room_for = self.account(|ledger| {
            change(ledger);
            ledger.room_for()
        });
        let demand = match room_for {
            RoomFor::Nobody => return 0,
            RoomFor::Waiters => match self.bag.waiting() {
                0 => return 0,
                waiting => Demand { waiting, listed_in_use: 0 },
            },
            RoomFor::WaitersAndMinIdle => {
                Demand { listed_in_use: self.listed_in_use(), waiting: self.bag.waiting() }
            }
        };
        self.ledger.with(|ledger| ledger.order_for(demand))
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
                self.sleep_while_open(back_off.after_failure(self.settings.connection_timeout));
            }
            let finish = if connected { Ledger::end_connector } else { Ledger::cancel };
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
                self.sleep_while_open(left);
            }
        });
        self.manager.upgrade().filter(|_| !self.bag.is_closed())
    }

    fn connect(self: &Arc<Self>, manager: Arc<M>) -> Result<(), ConnectFailure<M::Error>> {
        // Read first, so that an eviction or a death covers the connects that are under way.
        let (opened_under, deaths) = (self.version(), self.deaths());
        let timed = self.begin(Call::Connect);
        let result = catch_panic(|| manager.connect());
        self.end(timed);
        let connection = ConnectFailure::of(result)?;
        self.admit(Held::new(self, manager, connection, self.new_record(opened_under, deaths)));
        Ok(())
    }

    /// Gives a new pool the connection that was opened for it.
    pub(super) fn adopt(self: &Arc<Self>, manager: Arc<M>, connection: M::Connection) {
        assert_eq!(self.ledger.with(|ledger| ledger.order(1)), 1, "a new pool has room");
        let record = self.new_record(self.version(), self.deaths());
        self.admit(Held::new(self, manager, connection, record));
        self.ledger.with(Ledger::end_connector);
    }

    fn admit(&self, mut held: Held<M>) {
        self.telemetry.opened();
        let opened_under = held.entry().record.opened_under;
        match self.ledger.with(|ledger| ledger.admit(opened_under)) {
            // In the background: until this connector is done, a waiter may be counting on it.
            Review::Close(reason) => held.take_to_close(reason).run(CloseOn::Background),
            Review::Withhold => held.put_in_bag(opened_under, CloseOn::Background),
            Review::Lend(version) => {
                held.entry_mut().record.reviewed_under = version;
                held.put_in_bag(version, CloseOn::Background);
            }
        }
    }

    fn new_record(&self, opened_under: Version, deaths: DeathCount) -> Record {
        let now = self.clock.now();
        let expires = now + self.settings.max_lifetime.less(LIFETIME_JITTER * jitter());
        let proof = ProofOfLife { at: now, deaths };
        Record {
            opened_under,
            reviewed_under: Version::NONE,
            opened: now,
            expires,
            used: now,
            proof,
        }
    }
}
