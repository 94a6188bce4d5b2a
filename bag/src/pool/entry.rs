//! A connection in the pool's care, and the two types that own one while it is out of the bag.
//!
//! Both give their capacity back when dropped, so no error or panic can lose it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::Manager;
use super::cached_arc;
use super::calls::Call;
use super::ledger::{Ledger, Reason, Review, Version};
use super::shared::{CloseOn, Shared, catch_panic};
use super::time::Nanos;
use super::validation::ProofOfLife;
use super::workers::Priority;
use crate::sync::pool::{HashedCell, only_result};
use crate::{AddError, Detached, Lease};

/// What the pool knows about a connection.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Record {
    /// The version at which its connect began.
    pub(super) opened_under: Version,
    /// The version at which it was last found fit to lend.
    pub(super) reviewed_under: Version,
    pub(super) opened: Nanos,
    pub(super) expires: Nanos,
    /// When it was opened or last returned.
    pub(super) used: Nanos,
    pub(super) proof: ProofOfLife,
}

pub(super) struct Entry<M: Manager> {
    pub(super) connection: M::Connection,
    pub(super) record: Record,
    pub(super) manager: Arc<M>,
    /// An idle entry thus owns the pool that owns it. Closing the pool breaks that cycle.
    pub(super) shared: Arc<Shared<M>>,
    /// The lease on its cell, while it is out of one. Kept here so that a guard is one pointer.
    lease: Option<Detached>,
}

/// Covers all that changes while a connection stays in one cell.
impl<M: Manager> Hash for Entry<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let id = self.lease.as_ref().map(Detached::id);
        (self.record, id.map(|id| (id.slot(), id.generation()))).hash(state);
    }
}

type Boxed<M> = Box<CachePadded<Entry<M>>>;

/// What the bag holds. The entry travels with its holder, so this is empty while it is lent.
pub(super) struct EntryCell<M: Manager>(HashedCell<Boxed<M>>);

const PRESENT: &str = "an entry is here until it is given away";

impl<M: Manager> EntryCell<M> {
    /// Looks at, or changes, the record of an idle connection.
    pub(super) fn with<R>(&self, f: impl FnOnce(&mut Record) -> R) -> R {
        let mut entry = self.0.take().expect(PRESENT);
        let result = f(&mut entry.record);
        self.0.put(entry);
        result
    }
}

/// A live connection that is out of the bag.
pub(super) struct Held<M: Manager>(Option<Boxed<M>>);

impl<M: Manager> Hash for Held<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.entry().hash(state);
    }
}

impl<M: Manager> Held<M> {
    pub(super) fn new(
        shared: &Arc<Shared<M>>,
        manager: Arc<M>,
        connection: M::Connection,
        record: Record,
    ) -> Self {
        let entry = Entry { connection, record, manager, shared: Arc::clone(shared), lease: None };
        Self(Some(Box::new(entry.into())))
    }

    pub(super) fn removed(cell: EntryCell<M>) -> Self {
        Self(cell.0.take())
    }

    #[inline(always)]
    pub(super) fn borrowed(lease: Lease<'_, EntryCell<M>>) -> Self {
        let mut entry = lease.0.take().expect(PRESENT);
        entry.lease = Some(Lease::detach(lease));
        Self(Some(entry))
    }

    /// Whether the connection has been given away.
    #[inline(always)]
    pub(super) fn is_spent(&self) -> bool {
        self.0.is_none()
    }

    #[inline(always)]
    pub(super) fn shared(&self) -> &Arc<Shared<M>> {
        &self.entry().shared
    }

    #[inline(always)]
    pub(super) fn entry(&self) -> &Entry<M> {
        self.0.as_ref().expect(PRESENT)
    }

    #[inline(always)]
    pub(super) fn entry_mut(&mut self) -> &mut Entry<M> {
        self.0.as_mut().expect(PRESENT)
    }

    /// Returns the connection to the bag, or closes it if a command says so.
    #[inline(always)]
    pub(super) fn put_back(&mut self, close_on: CloseOn) {
        let Entry { record, shared, .. } = self.entry_mut();
        let version = shared.version();
        match shared.review(record, version) {
            Review::Close(reason) => self.take_to_close(reason).run(close_on),
            Review::Lend(_) | Review::Withhold => self.put_in_bag(version, close_on),
        }
    }

    /// Puts a connection that was reviewed at `version`, or later, into the bag.
    #[inline(always)]
    pub(super) fn put_in_bag(&mut self, version: Version, close_on: CloseOn) {
        // Once the entry is in the bag, another thread may drop it and its hold on the pool.
        let shared = cached_arc::clone_of(self.shared());
        let lease = self.entry_mut().lease.take();
        let entry = self.0.take().expect(PRESENT);
        only_result((lease, entry), |(lease, entry)| match lease {
            Some(lease) => lease.attach(&shared.bag).0.put(entry),
            None => Self::add(&shared, entry, close_on),
        });
        shared.sweep_if_outdated(version);
        cached_arc::keep(shared);
    }

    #[cold]
    fn add(shared: &Shared<M>, entry: Boxed<M>, close_on: CloseOn) {
        let cell = EntryCell(HashedCell::empty());
        cell.0.put(entry);
        if let Err(AddError(cell)) = shared.bag.add(cell) {
            Self::removed(cell).retire(Reason::PoolClosed).run(close_on);
        }
    }

    /// Takes the connection out of the pool for good.
    #[cold]
    pub(super) fn retire(&mut self, reason: Reason) -> Closing<M> {
        self.shared().ledger.with(Ledger::begin_close);
        self.take_to_close(reason)
    }

    /// [`retire`](Self::retire), for a connection that the ledger already counts as closing.
    #[cold]
    pub(super) fn take_to_close(&mut self, reason: Reason) -> Closing<M> {
        let shared = Arc::clone(self.shared());
        if let Some(lease) = self.entry_mut().lease.take() {
            only_result(lease, |lease| drop(Lease::remove(lease.attach(&shared.bag))));
        }
        Closing { entry: self.0.take(), shared, reason }
    }
}

impl<M: Manager> Drop for Held<M> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.is_spent() {
            self.retire(Reason::Abandoned).run(CloseOn::ThisThread);
        }
    }
}

/// A connection that the ledger counts as closing. Dropping this closes it.
#[must_use]
pub(super) struct Closing<M: Manager> {
    entry: Option<Boxed<M>>,
    shared: Arc<Shared<M>>,
    reason: Reason,
}

impl<M: Manager> Hash for Closing<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.reason.hash(state);
    }
}

impl<M: Manager> Closing<M> {
    pub(super) fn run(self, close_on: CloseOn) {
        match close_on {
            CloseOn::ThisThread => drop(self),
            CloseOn::Background => self.run_in_background(|| {}),
        }
    }

    pub(super) fn run_in_background(self, afterwards: impl FnOnce() + Send + 'static) {
        Arc::clone(&self.shared.closers).run(Priority::Last, move || {
            only_result(self, drop);
            afterwards();
        });
    }

    /// Gives the capacity back, and leaves the connection open.
    pub(super) fn leave_open(mut self) -> M::Connection {
        CachePadded::into_inner(*self.entry.take().expect(PRESENT)).connection
    }
}

impl<M: Manager> Drop for Closing<M> {
    fn drop(&mut self) {
        only_result(self.entry.take(), |entry| {
            let Some(entry) = entry else { return };
            let Entry { connection, manager, .. } = CachePadded::into_inner(*entry);
            let is_rejected = self.reason == Reason::FailedValidation;
            let timed = self.shared.begin(if is_rejected { Call::Reject } else { Call::Close });
            catch_panic(move || manager.close(connection));
            self.shared.end(timed);
        });
        self.shared.telemetry.closed(self.reason);
        self.shared.replenish(Ledger::release);
    }
}
