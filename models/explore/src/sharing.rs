//! Learns which threads use which objects, so that using a private one need not be a step.
//!
//! Two threads are *rivals* unless one has joined the other, itself or through the threads that
//! spawned it or that it joined. Each use of an object is noted against all of its thread's rivals.
//! An operation is *undisturbed* if no thread that can still run has ever had a conflicting use
//! noted against this one. It then commutes with all that the others will do.
//!
//! That is an assumption, as those in `facts` are, and is earned in the same way. If it is false,
//! some run has a first pair of conflicting uses that the search took for undisturbed. Up to there
//! the search loses nothing, so it comes to both, in one order or the other, and the later is noted
//! against the earlier one's thread. Rivalry lasts past a thread's exit for just this reason. When a
//! note contradicts something that was relied on, the search starts again with what it now knows.

use std::collections::HashMap;

use bagcheck_sync::engine::ThreadNo;
use foldhash::fast::FixedState;

use crate::op::Name;
use crate::sets::{MAX_THREADS, ThreadSet};

/// A way of using an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Load,
    /// Any other atomic access, or any use of a lock or a signal.
    Update,
    /// One more reference.
    Retain,
    /// One fewer, but not the last.
    Release,
    ReleaseLast,
    PlainRead,
    PlainWrite,
    TryLock,
    /// A lock is taken, and another asked for before anything else that matters.
    LockAndAskForMore,
}

impl Use {
    /// Where its threads are in a [`Uses`]. No object is both a count and a lock.
    #[inline]
    const fn shift(self) -> u32 {
        16 * if matches!(self, Self::LockAndAskForMore) { Self::Retain } else { self } as u32
    }
}

/// A set of uses. Each has room for a [`ThreadSet`].
#[derive(Clone, Copy)]
pub(crate) struct Uses(u128);

impl Uses {
    pub(crate) const ALL: Self = Self(u128::MAX / u16::MAX as u128);
    /// Those that can see or follow an atomic word's older values.
    pub(crate) const INSPECTING: Self = Self::of(&[Use::Load, Use::Update]);
    /// Any use of an atomic word.
    pub(crate) const ATOMIC: Self =
        Self::of(&[Use::Load, Use::Update, Use::Retain, Use::Release, Use::ReleaseLast]);
    pub(crate) const OWNING: Self = Self::of(&[Use::PlainWrite]);
    pub(crate) const TRYING: Self = Self::of(&[Use::TryLock]);
    pub(crate) const NESTING: Self = Self::of(&[Use::LockAndAskForMore]);

    const fn of(uses: &[Use]) -> Self {
        match uses {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << first.shift() | Self::of(rest).0),
        }
    }

    #[inline]
    fn by(self, threads: ThreadSet) -> u128 {
        self.0 * u128::from(threads.0)
    }
}

impl Use {
    /// The uses whose order against this one matters.
    #[inline]
    pub(crate) fn conflicts(self) -> Uses {
        use Use::*;
        match self {
            Load => const { Uses::of(&[Update, Retain, Release, ReleaseLast]) },
            // Whoever holds a reference keeps every other release from being the last.
            Retain | ReleaseLast => Uses::INSPECTING,
            Release => const { Uses::of(&[Load, Update, ReleaseLast]) },
            Update | TryLock | LockAndAskForMore => Uses::ALL,
            PlainRead | PlainWrite => self.races_with(),
        }
    }

    /// The uses that make a data race with this one, unless one happens before the other.
    #[inline]
    pub(crate) fn races_with(self) -> Uses {
        use Use::*;
        match self {
            Load => const { Uses::of(&[PlainWrite]) },
            PlainRead => const { Uses::of(&[PlainWrite, Update]) },
            PlainWrite => Uses::ALL,
            _ => const { Uses::of(&[PlainRead, PlainWrite]) },
        }
    }
}

/// For each thread, a set of other threads' uses of one object.
#[derive(Clone, Default)]
struct Usage {
    noted: [u128; MAX_THREADS],
    assumed_absent: [u128; MAX_THREADS],
}

#[derive(Clone, Default)]
pub(crate) struct Sharing {
    /// `None` if everything is taken to be shared.
    objects: Option<HashMap<Name, Box<Usage>, FixedState>>,
    is_contradicted: bool,
}

impl Sharing {
    pub(crate) fn learning() -> Self {
        Self { objects: Some(HashMap::default()), is_contradicted: false }
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.objects.is_some()
    }

    /// Whether none of `others` makes any of these `uses` as a rival of `me`. A yes is relied on.
    #[inline]
    pub(crate) fn is_spared(
        &mut self,
        me: ThreadNo,
        others: ThreadSet,
        object: Name,
        uses: Uses,
    ) -> bool {
        let Some(objects) = &mut self.objects else { return false };
        let (usage, uses) = (objects.entry(object).or_default(), uses.by(others));
        let is_spared = usage.noted[me.index()] & uses == 0;
        usage.assumed_absent[me.index()] |= if is_spared { uses } else { 0 };
        is_spared
    }

    #[inline]
    pub(crate) fn note(&mut self, me: ThreadNo, rivals: ThreadSet, object: Name, how: Use) {
        let Some(objects) = self.objects.as_mut().filter(|_| !rivals.is_empty()) else { return };
        let (usage, this) = (objects.entry(object).or_default(), 1 << (how.shift() + me.0));
        for rival in rivals.iter() {
            usage.noted[rival.index()] |= this;
            self.is_contradicted |= usage.assumed_absent[rival.index()] & this != 0;
        }
    }

    /// Whether the search so far has relied on something false.
    #[inline]
    pub(crate) fn is_contradicted(&self) -> bool {
        self.is_contradicted
    }

    /// Keeps the notes, for a search that has relied on nothing yet.
    pub(crate) fn start_again(&mut self) {
        self.is_contradicted = false;
        for usage in self.objects.iter_mut().flat_map(HashMap::values_mut) {
            usage.assumed_absent = Default::default();
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.objects.as_ref().map_or(0, |objects| objects.capacity() * size_of::<Usage>())
    }
}
