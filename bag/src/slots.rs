//! All the slots of a bag: an array that grows without moving.
//!
//! Segment `k` holds `2^k` slots, and lives as long as the bag. A reader therefore never meets
//! freed memory, and needs no epochs or hazard pointers. A removed entry's slot waits among the
//! vacancies for the next add.

use crossbeam_utils::CachePadded;

use crate::slot::{Claim, Deed, Slot, Vacancy};
use crate::state::{BagId, EntryState, Index, Place};
use crate::sync::Ordering::Relaxed;
use crate::sync::{self, AtomicU32, Locked, OnceLock};

/// Padded, so that two threads on neighbouring entries do not fight over a cache line.
type Segment<T> = Box<[CachePadded<Slot<T>>]>;

/// One for every `Index`, which spares each borrow a bounds check. The last is never made.
const SEGMENTS: usize = u32::BITS as usize + 1;

pub(crate) struct Slots<T> {
    segments: [OnceLock<Segment<T>>; SEGMENTS],
    /// How many slots have ever been handed out. Written only under the `vacancies` lock.
    len: AtomicU32,
    /// The last is used first. Padded, so that its lock is not beside what every borrow reads.
    vacancies: CachePadded<Locked<Vec<Vacancy>>>,
    bag: BagId,
}

impl<T> Slots<T> {
    pub(crate) fn new() -> Self {
        Self {
            segments: std::array::from_fn(|_| OnceLock::new()),
            len: AtomicU32::new(0),
            vacancies: Locked::new(Vec::new()).into(),
            bag: BagId(sync::unique_number()),
        }
    }

    pub(crate) fn bag(&self) -> BagId {
        self.bag
    }

    /// The slot at any index that exists. A hint may name one that does not.
    #[inline]
    pub(crate) fn get(&self, index: Index) -> Option<&Slot<T>> {
        let position = u64::from(index.0) + 1;
        let segment = position.ilog2();
        let slots = self.segments[segment as usize].get()?;
        slots.get((position ^ (1 << segment)) as usize).map(|slot| &**slot)
    }

    /// Each slot once, from `start` round to the one before it.
    #[inline]
    pub(crate) fn starting_at(&self, start: Index) -> impl Iterator<Item = &Slot<T>> {
        // Relaxed: `OnceLock` publishes the slots. A waiter that must not miss a new one has fenced.
        let len = self.len.load(Relaxed);
        let start = start.0.min(len);
        (start..len).chain(0..start).filter_map(|index| self.get(Index(index)))
    }

    /// Takes one particular entry, if it is still there and free.
    pub(crate) fn claim(&self, place: Place, to: EntryState) -> Option<Claim<'_, T>> {
        self.get(place.index)?.claim(place.generation, to)
    }

    #[inline]
    pub(crate) fn of(&self, deed: &Deed) -> &Slot<T> {
        self.get(deed.id().place.index).expect("a deed names a slot that exists")
    }

    #[inline]
    pub(crate) fn redeem(&self, deed: Deed) -> Claim<'_, T> {
        self.of(&deed).redeem(deed)
    }

    /// Puts the value into a vacant slot, which the caller holds.
    pub(crate) fn insert(&self, value: T) -> Claim<'_, T> {
        let vacancy = self.vacancies.with(|vacancies| {
            // Relaxed: the lock orders the writers.
            let len = self.len.load(Relaxed);
            if vacancies.is_empty() {
                self.grow(len, vacancies);
            }
            let vacancy = vacancies.pop().expect("a new segment has vacancies");
            if vacancy.index() == Index(len) {
                self.len.store(len + 1, Relaxed);
            }
            vacancy
        });
        self.get(vacancy.index()).expect("a vacancy names a slot that exists").fill(vacancy, value)
    }

    /// Appends the segment that starts at `first`, and lists its slots as vacant, lowest last.
    fn grow(&self, first: u32, vacancies: &mut Vec<Vacancy>) {
        let size = first.checked_add(1).expect("a bag holds fewer than 2^32 entries");
        self.segments[size.ilog2() as usize].get_or_init(|| {
            let slots = (first..first + size).map(|index| {
                let (slot, vacancy) = Slot::new(self.bag, Index(index));
                vacancies.push(vacancy);
                CachePadded::new(slot)
            });
            slots.collect()
        });
        vacancies.reverse();
    }

    pub(crate) fn remove(&self, claim: Claim<'_, T>) -> T {
        let (value, vacancy) = claim.empty();
        self.vacancies.with_given(vacancy, |vacancies, vacancy| vacancies.push(vacancy));
        value
    }
}
