//! One slot, and the right to touch its value. All of the crate's `unsafe` is here.
//!
//! A slot has at most one holder: a [`Vacancy`] while it has no value, or else a [`Claim`], which
//! may travel as a [`Deed`].
//!
//! - A holder is made by a compare-and-swap, which one thread wins: a claim from free, and a
//!   vacancy from vacant or retired. [`Vacancy::fill`] trades the vacancy for a claim.
//! - Only [`Claim::free`] makes a slot free, and only [`Claim::empty`] makes it vacant again. Both
//!   consume the claim. Only a vacant slot can be retired.
//!
//! Those stores are Releases and that compare-and-swap is an Acquire, so each holder sees what the
//! last one did to the value. A deed is an ordinary Rust value, and whatever carries it between
//! threads orders its holders.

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

// SAFETY: only the slot's one holder reaches the value, so as with a mutex, sharing the slot moves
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

/// The sole right to fill a slot. Its claim has no value to read, so only `fill` lets it out.
pub(crate) struct Vacancy<'a, T>(Claim<'a, T>);

impl<T> Slot<T> {
    /// A vacant slot. Each `bag` and `index` must be used only once.
    pub(crate) fn new(bag: BagId, index: Index) -> Self {
        let word = AtomicU64::new(Word::VACANT.0);
        let link = AtomicU32::new(index.0 + 1);
        Self { word, link, bag, index, value: UnsafeCell::new(None) }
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

    #[inline]
    pub(crate) fn is_vacant(&self) -> bool {
        self.peek().is_none()
    }

    /// Takes whichever entry is here, if it is free.
    #[inline]
    pub(crate) fn claim_any(&self) -> Option<Claim<'_, T>> {
        self.claim_if(Word::STATE_BITS, Word::FREE, EntryState::InUse)
    }

    /// Takes the entry of this generation, if it is still here and free.
    #[inline]
    pub(crate) fn claim(&self, generation: Generation, to: EntryState) -> Option<Claim<'_, T>> {
        self.claim_if(u64::MAX, Word::new(generation, EntryState::Free), to)
    }

    /// Takes the slot for a new entry, if it is vacant.
    #[inline]
    pub(crate) fn occupy(&self) -> Option<Vacancy<'_, T>> {
        self.claim_if(Word::STATE_BITS, Word::VACANT, EntryState::Reserved).map(Vacancy)
    }

    /// Keeps [`occupy`](Self::occupy) out of the slot, if it is vacant.
    pub(crate) fn retire(&self) -> bool {
        // Relaxed: as an update, it passes the Release in `Claim::empty` on to `recall`.
        self.word.set_bits(Word::STATE_BITS, Word::VACANT.0, Word::RETIRED.0, Relaxed).is_some()
    }

    /// Takes the slot for a new entry, if it is retired.
    pub(crate) fn recall(&self) -> Option<Vacancy<'_, T>> {
        self.claim_if(Word::STATE_BITS, Word::RETIRED, EntryState::Reserved).map(Vacancy)
    }

    /// The one compare-and-swap that makes a holder. It compares only the bits in `mask`: the
    /// state, or the generation too.
    #[inline]
    fn claim_if(&self, mask: u64, from: Word, to: EntryState) -> Option<Claim<'_, T>> {
        // Acquire: receives the slot from the Release in `Claim::free` or `Claim::empty`.
        let before =
            self.word.set_bits(mask, from.0, Word::new(from.generation(), to).0, Acquire)?;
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
    #[inline]
    pub(crate) fn empty(self) -> T {
        // SAFETY: the claim is owned, so nothing else reaches the value.
        let value = self.slot.value.with_mut(|value| unsafe { (*value).take() });
        // Release: publishes the emptied slot to the Acquire in `Slot::claim_if`.
        self.slot.word.store(Word::vacant(self.generation.next()).0, Release);
        value.expect("a claimed slot has a value")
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

impl<'a, T> Vacancy<'a, T> {
    #[inline]
    pub(crate) fn index(&self) -> Index {
        self.0.slot.index
    }

    #[inline]
    pub(crate) fn fill(self, value: T) -> Claim<'a, T> {
        // SAFETY: the vacancy is owned, so nothing else reaches the slot's value.
        self.0.slot.value.with_mut(|place| unsafe { *place = Some(value) });
        self.0
    }
}

/// A deed never leaves its bag, so its place says everything about it.
impl Hash for Deed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.place.hash(state);
    }
}

impl<T> Hash for Vacancy<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id().place.hash(state);
    }
}
