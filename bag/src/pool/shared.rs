//! What the handles, guards and background threads share, and how a command reaches every connection.
//!
//! A command that can stop a loan starts a new version. Whoever holds a connection that was last
//! reviewed at an older one asks the ledger what to do with it, so an unwanted connection is never
//! lent. It must not linger in the bag either, and a holder may put it back just as the command is
//! made:
//!
//! ```text
//!   holder                      owner
//!   free the entry              store the new version
//!                               the bag's barrier
//!   read the version            reserve and review each free entry
//! ```
//!
//! By that barrier, either the owner finds the entry free, or the holder sees the new version and
//! sweeps the bag itself. A sweeper is a holder too, so it ends with the same check.

use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use super::Manager;
use super::closes::Closes;
use super::entry::{Closing, EntryCell, Held, Record};
use super::leaks::Leaks;
use super::ledger::{Command, Ledger, Review, Size, Version};
use super::settings::Settings;
use super::sleepers::Sleepers;
use super::telemetry::Telemetry;
use super::time::Clock;
use super::workers::Workers;
use super::working_set::WorkingSet;
use crate::sync::Ordering::Relaxed;
use crate::sync::pool::only_result;
use crate::sync::{AtomicU64, Locked, Parker};
use crate::{ConcurrentBag, EntryId, EntryState, Reservation};

/// Where to close a connection, which may block for as long as the driver likes.
#[derive(Clone, Copy)]
pub(super) enum CloseOn {
    ThisThread,
    Background,
}

pub(super) struct Shared<M: Manager> {
    pub(super) bag: ConcurrentBag<EntryCell<M>>,
    pub(super) ledger: crossbeam_utils::CachePadded<Locked<Ledger>>,
    /// A copy of the ledger's version, written under its lock.
    version: AtomicU64,
    /// See [`DeathCount`](super::validation::DeathCount).
    pub(super) deaths: AtomicU64,
    pub(super) working_set: WorkingSet,
    pub(super) sleepers: Sleepers,
    pub(super) validators: Arc<Workers>,
    pub(super) closers: Arc<Workers>,
    /// Owned by the handles and connections, since a thread's [cached](super::cached_arc) reference may
    /// keep this struct long after the pool has closed.
    pub(super) manager: Weak<M>,
    pub(super) settings: Settings,
    pub(super) leaks: Option<Leaks>,
    pub(super) telemetry: Telemetry<M::Error>,
    pub(super) clock: Clock,
}

impl<M: Manager> Shared<M> {
    pub(super) fn new(
        manager: Weak<M>,
        size: Size,
        settings: Settings,
        leaks: Option<Leaks>,
        telemetry: Telemetry<M::Error>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let this = Weak::clone(this);
            Self {
                bag: ConcurrentBag::with_demand_hook(move |_| {
                    this.upgrade().expect("the hook's caller owns the pool").order_one();
                }),
                ledger: Locked::new(Ledger::new(size)).into(),
                version: AtomicU64::new(Version::FIRST.0),
                deaths: AtomicU64::new(0),
                working_set: WorkingSet::new(settings.can_shrink(size)),
                sleepers: Sleepers::new(),
                validators: Workers::new("pool-validate"),
                closers: Workers::new("pool-close"),
                clock: Clock::start(settings.ages_matter() || leaks.is_some()),
                manager,
                settings,
                leaks,
                telemetry,
            }
        })
    }

    #[inline]
    pub(super) fn version(&self) -> Version {
        // Relaxed: it publishes nothing. What it stands for is read under the ledger's lock.
        Version(self.version.load(Relaxed))
    }

    /// Brings a held connection up to date with `version`.
    #[inline]
    pub(super) fn review(&self, record: &mut Record, version: Version) -> Review {
        if record.reviewed_under == version {
            Review::Lend(version)
        } else {
            self.consult_ledger(record)
        }
    }

    #[cold]
    fn consult_ledger(&self, record: &mut Record) -> Review {
        let review = self.ledger.with(|ledger| ledger.review(record.opened_under));
        if let Review::Lend(version) = review {
            record.reviewed_under = version;
        }
        review
    }

    pub(super) fn command(self: &Arc<Self>, command: Command) {
        if let Command::Close = command {
            // First, so that callers leave at once and do not join in the sweep.
            only_result((), |()| self.bag.close());
        }
        let may_close_some = self.ledger.with(|ledger| {
            let may_close_some = ledger.apply(command);
            self.version.store(ledger.version.0, Relaxed);
            may_close_some
        });
        self.telemetry.commanded(command);
        if matches!(command, Command::Resume | Command::Close) {
            self.sleepers.wake_all();
        }
        if matches!(command, Command::Resume | Command::Resize(_)) {
            self.replenish(|_| {});
        }
        if !may_close_some {
            return;
        }
        only_result((), |()| self.bag.barrier());
        if matches!(command, Command::Close) {
            self.sweep_if_outdated(Version::FIRST);
            self.wait_for_own_work();
            catch_panic(|| self.telemetry.publish(|| self.stats()));
        } else {
            only_result((), |()| {
                let closes = Closes::new();
                self.sweep_if_outdated_with(Version::FIRST, |closing| closes.start(closing));
                closes.wait(self.settings.close_timeout);
            });
        }
    }

    /// In a closed pool, work only moves from the housekeeper to the validators, from there to the
    /// bag, and from anywhere to the closers. So none is missed by looking in that order. An entry
    /// that is reserved is about to be closed by somebody else's sweep.
    fn wait_for_own_work(&self) {
        let parker = Parker::current();
        let has_ended = || self.ledger.with(Ledger::work_has_ended);
        let is_swept = || self.bag.entries().all(|(_, state)| state != EntryState::Reserved);
        self.sleepers.wait_on(&parker, self.settings.close_timeout, || {
            only_result((), |()| {
                has_ended() && self.validators.is_idle(parker.waker()) && is_swept() && has_ended()
            })
        });
    }

    /// Makes a change to the ledger that may end some work, and wakes whoever waits for that.
    pub(super) fn account<R: Hash>(&self, change: impl Fn(&mut Ledger) -> R) -> R {
        let (result, awaited) = self.ledger.with(|ledger| (change(ledger), ledger.take_awaited()));
        if awaited {
            self.sleepers.wake_all();
        }
        result
    }

    /// Sweeps the bag if there has been a command since `version`. Call it after freeing an entry.
    #[inline]
    pub(super) fn sweep_if_outdated(&self, version: Version) {
        self.sweep_if_outdated_with(version, |closing| closing.run(CloseOn::Background));
    }

    #[inline]
    fn sweep_if_outdated_with(&self, version: Version, close: impl Fn(Closing<M>)) {
        only_result(version, |mut version| {
            loop {
                let latest = self.version();
                if latest == version {
                    return;
                }
                version = latest;
                only_result((), |()| self.sweep(version, &close));
            }
        });
    }

    #[cold]
    fn sweep(&self, version: Version, close: impl Fn(Closing<M>)) {
        self.idle().for_each(|id| drop(self.reserve_reviewed(id, version, &close)));
    }

    pub(super) fn idle(&self) -> impl Iterator<Item = EntryId> {
        self.bag.entries().filter_map(|(id, state)| (state == EntryState::Free).then_some(id))
    }

    pub(super) fn listed_in_use(&self) -> usize {
        self.bag.entries().filter(|&(_, state)| state == EntryState::InUse).count()
    }

    /// Reserves an idle connection, unless it is busy or a command sends it to `close`.
    pub(super) fn reserve_reviewed(
        &self,
        id: EntryId,
        version: Version,
        close: impl Fn(Closing<M>),
    ) -> Option<Reservation<'_, EntryCell<M>>> {
        let reservation = self.bag.reserve(id)?;
        let Review::Close(reason) = reservation.with(|record| self.review(record, version)) else {
            return Some(reservation);
        };
        close(Held::removed(Reservation::remove(reservation)).take_to_close(reason));
        None
    }
}

/// Tells one pool from another.
impl<M: Manager> Hash for Shared<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ledger.hash(state);
    }
}

/// Runs a user's code, and gives `None` if it panics. What it was working on is never used again.
#[inline]
pub(super) fn catch_panic<R>(call: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(call)).ok()
}
