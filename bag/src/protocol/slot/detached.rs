//! A claim that does not borrow its slot, so that the queue or a `'static` guard can keep it.
//!
//! It names its slot by bag and index, and a slot accepts only a claim with its own name. That is
//! enough because slots come only from a [`SlotMaker`], which never uses a name twice. Whatever
//! carries the claim between threads orders its holders, as for any other Rust value.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::{Claim, Generation, Slot, SlotWord, State};
use crate::id::{BagId, EntryId, Index};
use crate::sync::{self, AtomicU64, UnsafeCell};
use crate::tuning::hints::Link;

/// Makes the slots of one bag, in order.
pub(crate) struct SlotMaker {
    bag: BagId,
    next: Index,
}

impl SlotMaker {
    pub(crate) fn for_new_bag() -> Self {
        Self { bag: BagId(sync::unique_number()), next: Index(0) }
    }

    pub(crate) fn bag(&self) -> BagId {
        self.bag
    }

    /// The next slot, which is vacant.
    pub(crate) fn make<T>(&mut self) -> Slot<T> {
        let index = self.next;
        self.next = Index(index.0.checked_add(1).expect("no index is used twice"));
        let word = AtomicU64::new(SlotWord::new(Generation::FIRST, State::Vacant).0);
        let link = Link::to(self.next);
        Slot { word, link, bag: self.bag, index, value: UnsafeCell::new(None) }
    }
}

/// It gives no access to the value, so any thread may share it.
pub(crate) struct DetachedClaim(EntryId);

/// A detached claim that does give access to the value, and so is `Sync` only if the value is.
pub(crate) struct TypedClaim<T> {
    claim: DetachedClaim,
    _value: PhantomData<Box<T>>,
    /// Keeps it from being taken for a claim on a subtype, which might be `Sync`.
    _invariant: PhantomData<fn(T)>,
}

impl<T> Claim<'_, T> {
    #[inline]
    pub(crate) fn detach(self) -> DetachedClaim {
        DetachedClaim(self.id())
    }

    #[inline]
    pub(crate) fn detach_typed(self) -> TypedClaim<T> {
        TypedClaim { claim: self.detach(), _value: PhantomData, _invariant: PhantomData }
    }
}

impl DetachedClaim {
    #[inline]
    pub(crate) fn id(&self) -> EntryId {
        self.0
    }

    /// # Panics
    /// If the claim is on another slot. So do the methods of [`TypedClaim`].
    #[inline]
    pub(crate) fn attach<T>(self, slot: &Slot<T>) -> Claim<'_, T> {
        self.assert_is_on(slot);
        Claim { slot, generation: self.0.place.generation, _value: PhantomData }
    }

    #[inline]
    fn assert_is_on<T>(&self, slot: &Slot<T>) {
        assert!(self.0 == slot.id(self.0.place.generation), "a claim on another slot");
    }
}

impl<T> TypedClaim<T> {
    #[inline]
    pub(crate) fn id(&self) -> EntryId {
        self.claim.id()
    }

    #[inline]
    pub(crate) fn untyped(self) -> DetachedClaim {
        self.claim
    }

    #[inline]
    pub(crate) fn value<'a>(&'a self, slot: &'a Slot<T>) -> &'a T {
        self.claim.assert_is_on(slot);
        // SAFETY: a claimed slot has a value. A writer needs this claim, which the result borrows.
        slot.value.with(|value| unsafe { (*value).as_ref().unwrap_unchecked() })
    }

    #[inline]
    pub(crate) fn value_mut<'a>(&'a mut self, slot: &'a Slot<T>) -> &'a mut T {
        self.claim.assert_is_on(slot);
        // SAFETY: a claimed slot has a value, and the result borrows its one claim exclusively.
        slot.value.with_mut(|value| unsafe { (*value).as_mut().unwrap_unchecked() })
    }
}

/// Neither is ever hashed outside its own bag, so the bag's id would add nothing.
impl Hash for DetachedClaim {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.place.hash(state);
    }
}

impl Hash for SlotMaker {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.next.hash(state);
    }
}
