//! One slot, and the right to touch its value. All of the crate's `unsafe` is here.
//!
//! A vacant slot has one [`Vacancy`] and no value. Any other slot has a value and at most one
//! [`Claim`], counting one that travels as a [`Deed`]:
//!
//! - [`Slot::fill`] trades the vacancy for a claim, and [`Claim::empty`] trades it back.
//! - Any other claim is made by a compare-and-swap from free, which one thread wins.
//! - Only [`Claim::free`] makes a slot free, and it consumes the claim.
//!
//! That store is a Release and that compare-and-swap an Acquire, so each holder sees what the last
//! one did to the value. Deeds and vacancies are ordinary Rust values, and whatever carries one
//! between threads orders its holders.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::state::{BagId, EntryId, EntryState, Generation, Index, Place, Word};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64, SetBits, UnsafeCell};

pub(crate) struct Slot<T> {
    word: AtomicU64,
    /// Where to look next: see [`hints`](crate::hints). Relaxed, since any value will do.
    link: AtomicU32,
    bag: BagId,
    index: Index,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: only the slot's one claim reaches the value, so as with a mutex, sharing the slot moves
// the value between threads and never shares it.
unsafe impl<T: Send> Sync for Slot<T> {}

/// The sole right to a slot's value. Dropping it keeps the slot taken for good.
pub(crate) struct Claim<'a, T> {
    slot: &'a Slot<T>,
    generation: Generation,
    /// Sharing a claim shares the value, which needs `T: Sync`.
    _value: PhantomData<&'a mut T>,
}

/// A claim that does not borrow its slot, so that the bag itself can keep it.
pub(crate) struct Deed(EntryId);

/// The sole right to fill a vacant slot.
#[derive(Hash)]
pub(crate) struct Vacancy(Deed);

impl<T> Slot<T> {
    /// A vacant slot and the right to fill it. Each `bag` and `index` must be used only once.
    pub(crate) fn new(bag: BagId, index: Index) -> (Self, Vacancy) {
        let generation = Generation::FIRST;
        let word = AtomicU64::new(Word::vacant(generation).0);
        let link = AtomicU32::new(index.0 + 1);
        let slot = Self { word, link, bag, index, value: UnsafeCell::new(None) };
        let vacancy = Vacancy(Deed(slot.id(generation)));
        (slot, vacancy)
    }

    /// Puts a value into the slot, which stays vacant to others until it is freed or lent.
    #[inline]
    pub(crate) fn fill(&self, vacancy: Vacancy, value: T) -> Claim<'_, T> {
        let claim = self.redeem(vacancy.0);
        // SAFETY: the vacancy was the only right to the slot, and the claim is not yet in use.
        self.value.with_mut(|place| unsafe { *place = Some(value) });
        claim
    }

    #[inline]
    pub(crate) fn index(&self) -> Index {
        self.index
    }

    #[inline]
    pub(crate) fn link(&self) -> Index {
        Index(self.link.load(Relaxed))
    }

    #[inline]
    pub(crate) fn set_link(&self, to: Index) {
        self.link.store(to.0, Relaxed);
    }

    /// The entry here and its state at some recent moment.
    #[inline]
    pub(crate) fn peek(&self) -> Option<(EntryId, EntryState)> {
        // Relaxed: a listing gives no right to the value.
        let word = Word(self.word.load(Relaxed));
        Some((self.id(word.generation()), word.state()?))
    }

    /// Takes whichever entry is here, if it is free.
    #[inline]
    pub(crate) fn claim_any(&self) -> Option<Claim<'_, T>> {
        self.claim_if(Word::STATE_BITS, Generation::FIRST, EntryState::InUse)
    }

    /// Takes the entry of this generation, if it is still here and free.
    #[inline]
    pub(crate) fn claim(&self, generation: Generation, to: EntryState) -> Option<Claim<'_, T>> {
        self.claim_if(u64::MAX, generation, to)
    }

    /// The one compare-and-swap. It compares, and changes, only the bits in `mask`.
    #[inline]
    fn claim_if(&self, mask: u64, generation: Generation, to: EntryState) -> Option<Claim<'_, T>> {
        let (free, taken) = (Word::new(generation, EntryState::Free), Word::new(generation, to));
        // Acquire: receives the value from the Release in `Claim::free`.
        let before = self.word.set_bits(mask, free.0, taken.0, Acquire)?;
        Some(Claim { slot: self, generation: Word(before).generation(), _value: PhantomData })
    }

    /// Turns this slot's deed back into its claim.
    #[inline]
    pub(crate) fn redeem(&self, deed: Deed) -> Claim<'_, T> {
        self.check(&deed);
        Claim { slot: self, generation: deed.0.place.generation, _value: PhantomData }
    }

    /// The value, for as long as the deed is borrowed. The caller's type must not be `Sync` unless
    /// `T` is.
    #[inline]
    pub(crate) fn value<'a>(&'a self, deed: &'a Deed) -> &'a T {
        self.check(deed);
        // SAFETY: the deed is this slot's one claim, and is borrowed for as long as the result.
        unsafe { self.read() }
    }

    #[inline]
    pub(crate) fn value_mut<'a>(&'a self, deed: &'a mut Deed) -> &'a mut T {
        self.check(deed);
        // SAFETY: the deed is this slot's one claim, and is borrowed exclusively.
        unsafe { self.write() }
    }

    #[inline]
    fn check(&self, deed: &Deed) {
        assert!(deed.0 == self.id(deed.0.place.generation), "a deed to another slot");
    }

    #[inline]
    fn id(&self, generation: Generation) -> EntryId {
        EntryId { bag: self.bag, place: Place { index: self.index, generation } }
    }

    /// # Safety
    /// The caller must borrow this slot's claim for as long as it uses the result.
    #[inline]
    unsafe fn read(&self) -> &T {
        // SAFETY: a claimed slot has a value. Writers need the claim exclusively, which the
        // caller's borrow rules out.
        self.value.with(|value| unsafe { (*value).as_ref().unwrap_unchecked() })
    }

    /// # Safety
    /// The caller must borrow this slot's claim exclusively for as long as it uses the result.
    #[inline]
    #[allow(clippy::mut_from_ref)]
    unsafe fn write(&self) -> &mut T {
        // SAFETY: a claimed slot has a value. Every other access needs the claim, which the
        // caller's borrow rules out.
        self.value.with_mut(|value| unsafe { (*value).as_mut().unwrap_unchecked() })
    }
}

impl<'a, T> Claim<'a, T> {
    #[inline]
    pub(crate) fn id(&self) -> EntryId {
        self.slot.id(self.generation)
    }

    #[inline]
    pub(crate) fn slot(&self) -> &'a Slot<T> {
        self.slot
    }

    #[inline]
    pub(crate) fn value(&self) -> &T {
        // SAFETY: the result borrows the claim.
        unsafe { self.slot.read() }
    }

    #[inline]
    pub(crate) fn value_mut(&mut self) -> &mut T {
        // SAFETY: the result borrows the claim exclusively.
        unsafe { self.slot.write() }
    }

    /// Gives the entry up to whoever claims it next.
    #[inline]
    pub(crate) fn free(self) {
        // Release: publishes the value to the Acquire in `Slot::claim_if`.
        self.slot.word.store(Word::new(self.generation, EntryState::Free).0, Release);
    }

    /// Lists the entry as in use, though it may have been reserved or only just added.
    pub(crate) fn mark_in_use(&self) {
        // Relaxed: only listings read this, and nobody can claim the entry from it.
        self.slot.word.store(Word::new(self.generation, EntryState::InUse).0, Relaxed);
    }

    /// Takes the value out, and starts the slot's next generation.
    pub(crate) fn empty(self) -> (T, Vacancy) {
        // SAFETY: the claim is owned, so nothing else reaches the value.
        let value = self.slot.value.with_mut(|value| unsafe { (*value).take() });
        let generation = self.generation.next();
        // Relaxed: nobody can claim a vacant slot. Its next holder gets the vacancy.
        self.slot.word.store(Word::vacant(generation).0, Relaxed);
        (value.expect("a claimed slot has a value"), Vacancy(Deed(self.slot.id(generation))))
    }

    #[inline]
    pub(crate) fn into_deed(self) -> Deed {
        Deed(self.id())
    }
}

impl Deed {
    #[inline]
    pub(crate) fn id(&self) -> EntryId {
        self.0
    }
}

impl Vacancy {
    #[inline]
    pub(crate) fn index(&self) -> Index {
        self.0.id().place.index
    }
}

/// A deed never leaves its bag, so its place says everything about it.
impl Hash for Deed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.place.hash(state);
    }
}
