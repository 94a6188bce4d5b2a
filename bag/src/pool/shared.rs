//! What the handles, guards and background threads share, and how a decree reaches every connection.
//!
//! A decree that can stop a loan starts a new version. Whoever holds a connection that was last
//! reviewed at an older one asks the ledger what to do with it, so an unwanted connection is never
//! lent. It must not linger in the bag either, and a holder may put it back just as the decree is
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
use super::builder::Settings;
use super::entry::{Berth, Held, Record};
use super::leaks::Leaks;
use super::ledger::{Decree, Ledger, Review, Size, Version};
use super::sleepers::Sleepers;
use super::telemetry::Telemetry;
use super::time::Clock;
use crate::sync::Ordering::Relaxed;
use crate::sync::pool::only_result;
use crate::sync::{AtomicU64, Locked};
use crate::{ConcurrentBag, EntryId, EntryState, Reservation};

/// Where to close a connection, which may block for as long as the driver likes.
#[derive(Clone, Copy)]
pub(super) enum Closer {
    ThisThread,
    Background,
}

pub(super) struct Shared<M: Manager> {
    pub(super) bag: ConcurrentBag<Berth<M>>,
    pub(super) ledger: crossbeam_utils::CachePadded<Locked<Ledger>>,
    /// A copy of the ledger's version, written under its lock.
    version: AtomicU64,
    pub(super) sleepers: Sleepers,
    /// Owned by the handles and connections, since a thread's [spare](super::spare) reference may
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
                sleepers: Sleepers::new(),
                clock: Clock::start(settings.needs_time() || leaks.is_some()),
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
        if record.fit_at == version { Review::Lend(version) } else { self.consult_ledger(record) }
    }

    #[cold]
    fn consult_ledger(&self, record: &mut Record) -> Review {
        let review = self.ledger.with(|ledger| ledger.review(record.born));
        if let Review::Lend(version) = review {
            record.fit_at = version;
        }
        review
    }

    pub(super) fn decree(self: &Arc<Self>, decree: Decree) {
        if let Decree::Close = decree {
            // First, so that callers leave at once and do not join in the sweep.
            only_result((), |()| self.bag.close());
        }
        let condemns = self.ledger.with(|ledger| {
            let condemns = ledger.enact(decree);
            self.version.store(ledger.version.0, Relaxed);
            condemns
        });
        self.telemetry.decreed(decree);
        if matches!(decree, Decree::Resume | Decree::Close) {
            self.sleepers.wake_all();
        }
        if matches!(decree, Decree::Resume | Decree::Resize(_)) {
            self.replenish(|_| {});
        }
        if condemns {
            only_result((), |()| self.bag.barrier());
            self.settle(Version::FIRST, Closer::ThisThread);
        }
    }

    /// Sweeps the bag if there has been a decree since `version`. Call it after freeing an entry.
    #[inline]
    pub(super) fn settle(&self, version: Version, closer: Closer) {
        only_result(version, |mut version| {
            loop {
                let latest = self.version();
                if latest == version {
                    return;
                }
                version = latest;
                only_result((), |()| self.sweep(version, closer));
            }
        });
    }

    #[cold]
    fn sweep(&self, version: Version, closer: Closer) {
        self.idle().for_each(|id| drop(self.reserve_reviewed(id, version, closer)));
    }

    pub(super) fn idle(&self) -> impl Iterator<Item = EntryId> {
        self.bag.entries().filter_map(|(id, state)| (state == EntryState::Free).then_some(id))
    }

    /// Reserves an idle connection, unless it is busy or a decree closes it.
    pub(super) fn reserve_reviewed(
        &self,
        id: EntryId,
        version: Version,
        closer: Closer,
    ) -> Option<Reservation<'_, Berth<M>>> {
        let reservation = self.bag.reserve(id)?;
        let Review::Close(reason) = reservation.with(|record| self.review(record, version)) else {
            return Some(reservation);
        };
        Held::removed(Reservation::remove(reservation)).written_off(reason).run(closer);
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
pub(super) fn contain<R>(call: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(call)).ok()
}
