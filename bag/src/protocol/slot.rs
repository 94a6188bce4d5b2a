//! One slot, and the right to touch its value. All of the crate's `unsafe` is in this module.
//!
//! ```text
//!             add             borrow
//!   vacant ---------> free <---------> in use ----.
//!     ^                ^      requite             | remove
//!     |                |  reserve, unreserve      |
//!     |                '-------------> reserved --|
//!     '-------------------------------------------'
//! ```
//!
//! One word holds the state and a *generation*, which counts the removals. So one compare-and-swap
//! can ask "is it free, and still the entry that I mean?".
//!
//! A slot has at most one holder: a [`Vacancy`] while an add fills it, or else a [`Claim`]. A holder
//! is made by a compare-and-swap, which one thread wins. Only [`Claim::free`] and [`Claim::empty`]
//! let the next one win, and both consume the claim. Their stores are Releases and the
//! compare-and-swap is an Acquire, so each holder sees what the last one did to the value.

mod detached;
mod retirement;
mod word;

use std::marker::PhantomData;

pub(crate) use self::detached::{DetachedClaim, SlotMaker, TypedClaim};
pub(crate) use self::word::{Generation, Purpose};
use self::word::{SlotWord, State};
use crate::id::{BagId, EntryId, EntryState, Index, Place};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, SetBits, UnsafeCell};
use crate::tuning::hints::Link;

pub(crate) struct Slot<T> {
    word: AtomicU64,
    /// A guess at where to look next.
    pub(crate) link: Link,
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

/// The sole right to fill a slot.
pub(crate) struct Vacancy<'a, T> {
    slot: &'a Slot<T>,
    generation: Generation,
}

impl<T> Slot<T> {
    /// Takes whichever entry is here, if it is free.
    #[inline]
    pub(crate) fn claim_any(&self) -> Option<Claim<'_, T>> {
        let generation = self.take(None, State::Free, Purpose::Borrow)?;
        Some(Claim { slot: self, generation, _value: PhantomData })
    }

    /// Takes the entry of this generation, if it is still here and free.
    #[inline]
    pub(crate) fn claim(&self, generation: Generation, purpose: Purpose) -> Option<Claim<'_, T>> {
        let generation = self.take(Some(generation), State::Free, purpose)?;
        Some(Claim { slot: self, generation, _value: PhantomData })
    }

    /// Takes the slot for a new entry, if it is vacant.
    #[inline]
    pub(crate) fn occupy(&self) -> Option<Vacancy<'_, T>> {
        Some(Vacancy { slot: self, generation: self.take(None, State::Vacant, Purpose::Reserve)? })
    }

    /// The one compare-and-swap. It compares the state, and the generation too if one is given.
    #[inline]
    fn take(&self, only: Option<Generation>, from: State, purpose: Purpose) -> Option<Generation> {
        let mask = if only.is_some() { u64::MAX } else { SlotWord::STATE_BITS };
        let bits = |state| SlotWord::new(only.unwrap_or(Generation::FIRST), state).0;
        // Acquire: receives the slot from the Release in `Claim::free` or `Claim::empty`.
        let before = self.word.set_bits(mask, bits(from), bits(purpose.state()), Acquire)?;
        Some(SlotWord(before).generation())
    }

    /// The entry here and its state at some recent moment.
    #[inline]
    pub(crate) fn peek(&self) -> Option<(EntryId, EntryState)> {
        // Relaxed: a listing gives no right to the value.
        let word = SlotWord(self.word.load(Relaxed));
        Some((self.id(word.generation()), word.entry_state()?))
    }

    #[inline]
    pub(crate) fn index(&self) -> Index {
        self.index
    }

    #[inline]
    fn id(&self, generation: Generation) -> EntryId {
        EntryId { bag: self.bag, place: Place { index: self.index, generation } }
    }
}

impl<'a, T> Claim<'a, T> {
    #[inline]
    pub(crate) fn value(&self) -> &T {
        // SAFETY: a claimed slot has a value. A writer needs this claim, which the result borrows.
        self.slot.value.with(|value| unsafe { (*value).as_ref().unwrap_unchecked() })
    }

    #[inline]
    pub(crate) fn value_mut(&mut self) -> &mut T {
        // SAFETY: a claimed slot has a value, and the result borrows its one claim exclusively.
        self.slot.value.with_mut(|value| unsafe { (*value).as_mut().unwrap_unchecked() })
    }

    /// Gives the entry up to whoever claims it next.
    #[inline]
    pub(crate) fn free(self) {
        // Release: publishes the value to the Acquire in `Slot::take`.
        self.slot.word.store(SlotWord::new(self.generation, State::Free).0, Release);
    }

    /// Takes the value out, and starts the slot's next generation.
    #[inline]
    pub(crate) fn empty(self) -> T {
        // SAFETY: the claim is owned, so nothing else reaches the value.
        let value = self.slot.value.with_mut(|value| unsafe { (*value).take() });
        // Release: publishes the emptied slot to the Acquire in `Slot::take`.
        self.slot.word.store(SlotWord::new(self.generation.next(), State::Vacant).0, Release);
        value.expect("a claimed slot has a value")
    }

    /// Lists the entry as in use, though it may have been reserved or only just added.
    pub(crate) fn mark_in_use(&self) {
        // Relaxed: only listings read this, and nobody can claim the entry from it.
        self.slot.word.store(SlotWord::new(self.generation, State::InUse).0, Relaxed);
    }

    #[inline]
    pub(crate) fn id(&self) -> EntryId {
        self.slot.id(self.generation)
    }

    #[inline]
    pub(crate) fn slot(&self) -> &'a Slot<T> {
        self.slot
    }
}

impl<'a, T> Vacancy<'a, T> {
    #[inline]
    pub(crate) fn fill(self, value: T) -> Claim<'a, T> {
        // SAFETY: the vacancy is owned, so nothing else reaches the slot's value.
        self.slot.value.with_mut(|place| unsafe { *place = Some(value) });
        Claim { slot: self.slot, generation: self.generation, _value: PhantomData }
    }

    #[inline]
    pub(crate) fn index(&self) -> Index {
        self.slot.index
    }
}

impl<T> std::hash::Hash for Vacancy<'_, T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.slot.id(self.generation).place.hash(state);
    }
}
