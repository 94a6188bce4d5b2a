//! All the slots of a bag, and where to look among them for a free entry or a vacancy.
//!
//! Borrows and adds both look first along the thread's [`hints`]. A borrow then scans.
//!
//! A removal only marks its slot vacant, so an add has to search too. It does so with a *hand* that
//! goes round the slots like a clock's. At the end of each round the bag grows, unless the next
//! round will find enough vacancies to pay for its looks.
//!
//! A slot that stays vacant would slow every scan, so behind the first few it is retired and struck
//! off the [roster](super::roster). Each removal does that to the slot of the removal before it,
//! which leaves an add that follows a removal its quick way back in.

use crossbeam_utils::CachePadded;

use super::hints;
use super::segments::Segments;
use crate::id::{BagId, EntryId, Index, Place};
use crate::protocol::slot::{Claim, DetachedClaim, Purpose, Slot, SlotMaker, Vacancy};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU32, BLOCK, Locked};

/// A bag that has this slot is huge.
const HUGE: Index = Index(1024);

/// How many slots a scan of a large bag tries before it reads the roster.
const NEAR: usize = BLOCK as usize / 4;

/// A round of the hand is worth making if more than one slot in this many is vacant.
const SLOTS_PER_VACANCY: u32 = 16;

pub(crate) struct Slots<T> {
    segments: Segments<T>,
    /// Where a scan of a huge bag starts. Relaxed, since any slot will do.
    last_found: CachePadded<AtomicU32>,
    /// Like `last_found`, it is padded to keep it away from what every borrow reads.
    hand: CachePadded<Locked<Hand>>,
    /// The slot of the latest removal behind the front, or 0. Relaxed: if the next removal does not
    /// see that slot vacant, scans only go on looking at it.
    last_vacated: CachePadded<AtomicU32>,
    bag: BagId,
}

#[derive(Hash)]
struct Hand {
    at: Index,
    /// The first slot of those that were made since the last retirement. Some may never be used.
    new_from: Option<Index>,
    maker: SlotMaker,
}

impl<T> Slots<T> {
    pub(crate) fn new() -> Self {
        let maker = SlotMaker::for_new_bag();
        Self {
            bag: maker.bag(),
            segments: Segments::new(),
            last_found: AtomicU32::new(0).into(),
            hand: Locked::new(Hand { at: Index(0), new_from: None, maker }).into(),
            last_vacated: AtomicU32::new(0).into(),
        }
    }

    pub(crate) fn bag(&self) -> BagId {
        self.bag
    }

    /// Whether a scan is sure to be short.
    #[inline]
    pub(crate) fn are_few(&self) -> bool {
        self.segments.is_small()
    }

    /// The slots that may have an entry, in order.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Slot<T>> {
        self.segments.front().chain(self.segments.enrolled_from(Index(0)))
    }

    /// Folds what [`iter`](Self::iter) gives, in a small bag with less to set up.
    #[inline]
    pub(crate) fn fold<A>(&self, first: A, step: impl Fn(A, &Slot<T>) -> A) -> A {
        if self.are_few() {
            self.segments.front().fold(first, step)
        } else {
            self.fold_many(first, step)
        }
    }

    #[inline(never)]
    fn fold_many<A>(&self, first: A, step: impl Fn(A, &Slot<T>) -> A) -> A {
        self.iter().fold(first, step)
    }

    /// Takes a free entry where this thread is likeliest to find one.
    #[inline(always)]
    pub(crate) fn claim_recent(&self) -> Option<Claim<'_, T>> {
        self.near_head(Slot::claim_any)
    }

    /// Tries the slot at the head of this thread's trail, and then the one after it.
    #[inline(always)]
    fn near_head<'a, R>(&'a self, take: impl Fn(&'a Slot<T>) -> Option<R>) -> Option<R> {
        let head = self.segments.get(hints::head())?;
        if let Some(taken) = take(head) {
            return Some(taken);
        }
        let next = head.link.get();
        take(self.segments.get(next)?).inspect(|_| hints::move_head(next))
    }

    /// Takes a free entry at the head of one of this thread's earlier trails.
    #[inline]
    pub(crate) fn claim_less_recent(&self) -> Option<Claim<'_, T>> {
        hints::older_heads().find_map(|head| self.segments.get(head)?.claim_any())
    }

    /// Tries each slot once, and takes the first free entry, whichever thread used it last.
    #[inline]
    pub(crate) fn scan(&self) -> Option<Claim<'_, T>> {
        if self.are_few() { self.scan_few() } else { self.scan_many() }
    }

    /// [`scan`](Self::scan), for a bag that was just seen to be small.
    #[inline(always)]
    pub(crate) fn scan_few(&self) -> Option<Claim<'_, T>> {
        let start = hints::head();
        let before = || self.segments.find_before(start, Slot::claim_any);
        self.segments.onward_from(start).find_map(Slot::claim_any).or_else(before)
    }

    #[inline]
    fn scan_many(&self) -> Option<Claim<'_, T>> {
        // The hint keeps borrowers to a few entries, so that a pool's others can go idle. But it may
        // be another bag's, or none, and draining a huge bag would then be quadratic.
        if self.segments.get(HUGE).is_none() {
            return self.scan_many_from(hints::head());
        }
        let claim = self.scan_many_from(Index(self.last_found.load(Relaxed)))?;
        self.last_found.store(claim.slot().index().0, Relaxed);
        Some(claim)
    }

    #[inline(always)]
    fn scan_many_from(&self, start: Index) -> Option<Claim<'_, T>> {
        // Entries are often freed in runs, so the next few slots are tried without the roster.
        let mut near = self.segments.rest_of_segment(start).take(NEAR);
        near.find_map(Slot::claim_any).or_else(|| self.scan_enrolled_from(start))
    }

    #[inline(never)]
    fn scan_enrolled_from(&self, start: Index) -> Option<Claim<'_, T>> {
        let front = || self.segments.front().skip(start.0 as usize).find_map(Slot::claim_any);
        (start.0 < BLOCK)
            .then(front)
            .flatten()
            .or_else(|| self.segments.enrolled_from(start).find_map(Slot::claim_any))
            .or_else(|| {
                self.iter().take_while(|slot| slot.index() < start).find_map(Slot::claim_any)
            })
    }

    /// Takes one particular entry, if it is still there and free.
    pub(crate) fn claim(&self, place: Place, purpose: Purpose) -> Option<Claim<'_, T>> {
        self.segments.get(place.index)?.claim(place.generation, purpose)
    }

    /// The slot of an entry that somebody holds.
    #[inline]
    pub(crate) fn of(&self, held: EntryId) -> &Slot<T> {
        self.segments.get(held.place.index).expect("a claim names a slot that exists")
    }

    #[inline]
    pub(crate) fn attach(&self, claim: DetachedClaim) -> Claim<'_, T> {
        let slot = self.of(claim.id());
        claim.attach(slot)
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
                let mut ahead = self.segments.onward_from(hand.at);
                if let Some(vacancy) = ahead.find_map(|slot| self.occupy_or_recall(slot)) {
                    hand.at = Index(vacancy.index().0 + 1);
                    return vacancy;
                }
                self.end_round(hand);
            }
        });
        hints::move_head(vacancy.index());
        vacancy
    }

    /// Grows the bag if it is nearly full, and moves the hand to where it goes on from.
    fn end_round(&self, hand: &mut Hand) {
        let (len, vacant) = self
            .segments
            .iter()
            .fold((0, 0), |(len, vacant), slot| (len + 1, vacant + u32::from(slot.is_vacant())));
        if vacant > len / SLOTS_PER_VACANCY {
            hand.at = Index(0);
            return;
        }
        self.segments.grow(&mut hand.maker, Index(len));
        hand.at = Index(len);
        if len >= BLOCK {
            hand.new_from.get_or_insert(hand.at);
        }
    }

    /// Call with the hand locked.
    fn occupy_or_recall<'a>(&'a self, slot: &'a Slot<T>) -> Option<Vacancy<'a, T>> {
        slot.occupy().or_else(|| {
            let vacancy = (slot.index().0 >= BLOCK).then(|| slot.recall())??;
            let (roster, offset) = self.segments.roster_of(slot)?;
            roster.enrol(offset);
            Some(vacancy)
        })
    }

    /// Takes the value out of a slot.
    #[inline]
    pub(crate) fn vacate(&self, claim: Claim<'_, T>) -> T {
        let index = claim.slot().index();
        let value = claim.empty();
        if index.0 >= BLOCK && self.last_vacated.load(Relaxed) != index.0 {
            self.retire_earlier(Index(self.last_vacated.swap(index.0, Relaxed)));
        }
        value
    }

    #[cold]
    fn retire_earlier(&self, earlier: Index) {
        let Some(earlier) = self.segments.get(earlier).filter(|slot| slot.is_vacant()) else {
            return;
        };
        self.hand.with(|hand| {
            let new = hand.new_from.take().into_iter();
            for slot in new.flat_map(|first| self.segments.onward_from(first)).chain([earlier]) {
                if let Some((roster, offset)) = self.segments.roster_of(slot)
                    && slot.retire()
                {
                    roster.strike_off(offset);
                }
            }
        });
    }
}

#[cfg(test)]
#[cfg(not(any(loom, shuttle)))]
mod tests {
    use super::{BLOCK, Slots};

    #[test]
    fn a_scan_looks_at_the_entries_and_few_other_slots() {
        for spacing in [7, 1000, usize::MAX] {
            let slots = Slots::new();
            let claims: Vec<_> = (0..70_000).map(|value| slots.vacancy().fill(value)).collect();
            let (kept, removed): (Vec<_>, _) =
                claims.into_iter().partition(|claim| claim.value() % spacing == 0);
            removed.into_iter().for_each(|claim| _ = slots.vacate(claim));
            assert!(slots.iter().count() <= kept.len() + BLOCK as usize + 1, "one in {spacing}");
        }
    }
}
