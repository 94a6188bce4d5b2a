//! All the slots of a bag, and where to look among them for a free entry or a vacancy.
//!
//! Borrows and adds both look first along the thread's [`hints`]. A borrow then scans.
//!
//! A removal only marks its slot vacant, so an add has to search too. It does so with a *hand* that
//! goes round the slots like a clock's. At the end of each round the bag grows, unless the next
//! round will find enough vacancies to pay for its looks.

use crossbeam_utils::CachePadded;

use crate::hints;
use crate::segments::Segments;
use crate::slot::{Claim, Deed, Slot, Vacancy};
use crate::state::{BagId, EntryState, Index, Place};
use crate::sync::Ordering::Relaxed;
use crate::sync::{self, AtomicU32, Locked};

/// A bag that has this slot is large.
const LARGE: Index = Index(1024);

/// A round of the hand is worth making if more than one slot in this many is vacant.
const SLOTS_PER_VACANCY: u32 = 16;

pub(crate) struct Slots<T> {
    segments: Segments<T>,
    /// Where a scan of a large bag starts. Relaxed, since any slot will do.
    last_found: CachePadded<AtomicU32>,
    /// Like `last_found`, it is padded to keep it away from what every borrow reads.
    hand: CachePadded<Locked<Index>>,
    bag: BagId,
}

impl<T> Slots<T> {
    pub(crate) fn new() -> Self {
        Self {
            segments: Segments::new(),
            last_found: AtomicU32::new(0).into(),
            hand: Locked::new(Index(0)).into(),
            bag: BagId(sync::unique_number()),
        }
    }

    pub(crate) fn bag(&self) -> BagId {
        self.bag
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Slot<T>> {
        self.segments.iter()
    }

    /// Tries the slot at the head of this thread's trail, and then the one after it.
    #[inline(always)]
    pub(crate) fn near_head<'a, R>(&'a self, take: impl Fn(&'a Slot<T>) -> Option<R>) -> Option<R> {
        let head = self.segments.get(hints::head())?;
        if let Some(taken) = take(head) {
            return Some(taken);
        }
        let next = head.link();
        take(self.segments.get(next)?).inspect(|_| hints::move_head(next))
    }

    /// Takes a free entry at the head of one of this thread's earlier trails.
    #[inline]
    pub(crate) fn claim_at_older_head(&self) -> Option<Claim<'_, T>> {
        hints::older_heads().find_map(|head| self.segments.get(head)?.claim_any())
    }

    /// Tries each slot once, and takes the first free entry, whichever thread used it last.
    #[inline]
    pub(crate) fn scan(&self) -> Option<Claim<'_, T>> {
        // The hint keeps borrowers to a few entries, so that a pool's others can go idle. But it may
        // be another bag's, or none, and draining a large bag would then be quadratic.
        if self.segments.get(LARGE).is_none() {
            return self.scan_from(hints::head());
        }
        let claim = self.scan_from(Index(self.last_found.load(Relaxed)))?;
        self.last_found.store(claim.slot().index().0, Relaxed);
        Some(claim)
    }

    #[inline]
    fn scan_from(&self, start: Index) -> Option<Claim<'_, T>> {
        let before = || self.iter().take(start.0 as usize).find_map(Slot::claim_any);
        self.segments.onward_from(start).find_map(Slot::claim_any).or_else(before)
    }

    /// Takes one particular entry, if it is still there and free.
    pub(crate) fn claim(&self, place: Place, to: EntryState) -> Option<Claim<'_, T>> {
        self.segments.get(place.index)?.claim(place.generation, to)
    }

    #[inline]
    pub(crate) fn of(&self, deed: &Deed) -> &Slot<T> {
        self.segments.get(deed.id().place.index).expect("a deed names a slot that exists")
    }

    #[inline]
    pub(crate) fn redeem(&self, deed: Deed) -> Claim<'_, T> {
        self.of(&deed).redeem(deed)
    }

    /// Takes a vacant slot: one on this thread's trail, or else the next that the hand comes to.
    #[inline]
    pub(crate) fn vacancy(&self) -> Vacancy<'_, T> {
        self.near_head(Slot::occupy).unwrap_or_else(|| self.turn_hand())
    }

    #[cold]
    fn turn_hand(&self) -> Vacancy<'_, T> {
        let vacancy = self.hand.with(|hand| {
            loop {
                if let Some(vacancy) = self.segments.onward_from(*hand).find_map(Slot::occupy) {
                    *hand = Index(vacancy.index().0 + 1);
                    return vacancy;
                }
                *hand = self.end_round();
            }
        });
        hints::move_head(vacancy.index());
        vacancy
    }

    /// Grows the bag if it is nearly full, and returns where the hand goes on from.
    fn end_round(&self) -> Index {
        let (len, vacant) = self
            .iter()
            .fold((0, 0), |(len, vacant), slot| (len + 1, vacant + u32::from(slot.is_vacant())));
        if vacant > len / SLOTS_PER_VACANCY {
            return Index(0);
        }
        self.segments.grow(self.bag, Index(len));
        Index(len)
    }
}
