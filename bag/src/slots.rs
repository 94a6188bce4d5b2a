//! All the slots of a bag: an array that grows without moving.
//!
//! Each new segment doubles the number of slots, and lives as long as the bag. A reader therefore
//! never meets freed memory, and needs no epochs or hazard pointers.
//!
//! A removal only marks its slot vacant. An add looks for such a slot where a borrow would look
//! first, and then with a *hand* that goes round all the slots like a clock's. At the end of each
//! round the bag grows, unless the next round will find enough vacancies to pay for its looks.

use crossbeam_utils::CachePadded;

use crate::hints;
use crate::slot::{Claim, Deed, Slot, Vacancy};
use crate::state::{BagId, EntryState, Index, Place};
use crate::sync::{self, Locked, OnceLock};

/// Padded, so that two threads on neighbouring entries do not fight over a cache line.
type Segment<T> = Box<[CachePadded<Slot<T>>]>;

/// One for every `Index`, which spares each borrow a bounds check. The last is never made.
const SEGMENTS: usize = u32::BITS as usize + 1;

/// The bag grows unless more than one slot in this many is vacant.
const SLOTS_PER_VACANCY: u32 = 16;

pub(crate) struct Slots<T> {
    /// Made in order, with 1, 1, 2, 4, 8... slots.
    segments: [OnceLock<Segment<T>>; SEGMENTS],
    /// Padded, so that its lock is not beside what every borrow reads.
    hand: CachePadded<Locked<Index>>,
    bag: BagId,
}

impl<T> Slots<T> {
    pub(crate) fn new() -> Self {
        Self {
            segments: std::array::from_fn(|_| OnceLock::new()),
            hand: Locked::new(Index(0)).into(),
            bag: BagId(sync::unique_number()),
        }
    }

    pub(crate) fn bag(&self) -> BagId {
        self.bag
    }

    /// The slot at any index that exists. A hint may name one that does not.
    #[inline]
    pub(crate) fn get(&self, index: Index) -> Option<&Slot<T>> {
        let segment = self.segments[segment_of(index)].get()?;
        segment.get(offset_in(segment, index)).map(|slot| &**slot)
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Slot<T>> {
        self.segments.iter().map_while(OnceLock::get).flatten().map(|slot| &**slot)
    }

    #[inline]
    fn onward_from(&self, start: Index) -> impl Iterator<Item = &Slot<T>> {
        let mut segments = self.segments[segment_of(start)..].iter().map_while(OnceLock::get);
        let first = segments.next().map_or(&[][..], |first| &first[offset_in(first, start)..]);
        first.iter().chain(segments.flatten()).map(|slot| &**slot)
    }

    /// Tries the slot at the head of this thread's trail, and then the one after it.
    #[inline(always)]
    pub(crate) fn near_head<'a, R>(&'a self, take: impl Fn(&'a Slot<T>) -> Option<R>) -> Option<R> {
        let head = self.get(hints::head())?;
        if let Some(taken) = take(head) {
            return Some(taken);
        }
        let next = head.link();
        take(self.get(next)?).inspect(|_| hints::move_head(next))
    }

    /// Tries each slot once, and takes the first free entry, whichever thread used it last.
    #[inline]
    pub(crate) fn scan(&self) -> Option<Claim<'_, T>> {
        // Starting each scan from zero would make draining the bag quadratic.
        let start = hints::head();
        let before = || self.iter().take(start.0 as usize).find_map(Slot::claim_any);
        self.onward_from(start).find_map(Slot::claim_any).or_else(before)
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

    /// Takes a vacant slot: one on this thread's trail, or else the next that the hand comes to.
    #[inline]
    pub(crate) fn vacancy(&self) -> Vacancy<'_, T> {
        self.near_head(Slot::occupy).unwrap_or_else(|| self.turn_hand())
    }

    #[cold]
    fn turn_hand(&self) -> Vacancy<'_, T> {
        let vacancy = self.hand.with(|hand| {
            loop {
                if let Some(vacancy) = self.onward_from(*hand).find_map(Slot::occupy) {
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
        let (len, vacant) = self.iter().fold((0, 0), |(len, vacant), slot| {
            (len + 1, vacant + u32::from(slot.peek().is_none()))
        });
        if vacant > len / SLOTS_PER_VACANCY {
            return Index(0);
        }
        let end = len.checked_add(len.max(1)).expect("a bag has at most 2^31 slots");
        let slots = (len..end).map(|index| Slot::new(self.bag, Index(index)).into());
        self.segments[segment_of(Index(len))].get_or_init(|| slots.collect());
        Index(len)
    }
}

/// The number of bits in the index.
#[inline]
fn segment_of(index: Index) -> usize {
    (u64::from(index.0) * 2 + 1).ilog2() as usize
}

/// A segment starts at a multiple of its length, which is a power of two.
#[inline]
fn offset_in<T>(segment: &Segment<T>, index: Index) -> usize {
    index.0 as usize & (segment.len() - 1)
}
