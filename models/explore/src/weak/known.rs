//! What threads know and writes carry: a view, and its bearing on the SeqCst order.
//!
//! `seq_cst` says what the parts are for. With `KINDS` at 0 they take no room and no time.

use std::ops::{BitOr, BitOrAssign};

use super::view::{Packer, View};

/// The writes that come before some point in the SeqCst order.
///
/// With two `KINDS` it has those that lead there from a fence, and then those that do from an
/// access. A program that has only SeqCst fences, or only SeqCst accesses, needs just one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Past<const WORDS: usize, const KINDS: usize>([View<WORDS>; KINDS]);

impl<const WORDS: usize, const KINDS: usize> Default for Past<WORDS, KINDS> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<const WORDS: usize, const KINDS: usize> Past<WORDS, KINDS> {
    pub(super) const EMPTY: Self = Self([View::EMPTY; KINDS]);

    /// Writes that lead there from a fence and from an access alike.
    #[inline(always)]
    pub(super) fn of(writes: View<WORDS>) -> Self {
        Self([writes; KINDS])
    }

    /// Writes that lead there only from a fence.
    #[inline(always)]
    pub(super) fn for_fences(writes: View<WORDS>) -> Self {
        Self(std::array::from_fn(|kind| if kind == 0 { writes } else { View::EMPTY }))
    }

    #[inline(always)]
    pub(super) fn to_a_fence(self) -> View<WORDS> {
        self.0.first().copied().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn to_an_access(self) -> View<WORDS> {
        self.0.last().copied().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|kind| self.0[kind] - other.0[kind]))
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0.iter().all(|view| view.is_empty())
    }

    #[inline(always)]
    pub(super) fn is_within(self, other: Self) -> bool {
        self.without(other).is_empty()
    }

    #[inline(always)]
    pub(super) fn map<const OTHER: usize>(
        self,
        map: impl Fn(View<WORDS>) -> View<OTHER>,
    ) -> Past<OTHER, KINDS> {
        Past(std::array::from_fn(|kind| map(self.0[kind])))
    }

    #[inline(always)]
    pub(super) fn digest(&self, out: &mut Packer<impl FnMut(u64)>) {
        self.0.iter().for_each(|view| out.pack(view));
    }
}

impl<const WORDS: usize, const KINDS: usize> BitOr for Past<WORDS, KINDS> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|kind| self.0[kind] | other.0[kind]))
    }
}

impl<const WORDS: usize, const KINDS: usize> BitOrAssign for Past<WORDS, KINDS> {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// All that passes from one thread to another when the first happens before the second.
#[derive(Clone, Copy, Default)]
pub(super) struct Known<const WORDS: usize, const KINDS: usize> {
    /// It has the writes in `fenced` too, since nothing older than those can be read.
    pub(super) events: View<WORDS>,
    /// The past that a SeqCst fence would have here.
    pub(super) due: Past<WORDS, KINDS>,
    /// The past of the SeqCst fences that happen before here.
    pub(super) fenced: Past<WORDS, KINDS>,
    /// The past of the SeqCst accesses that do, if their threads went on to another place first.
    pub(super) passed: Past<WORDS, KINDS>,
}

impl<const WORDS: usize, const KINDS: usize> Known<WORDS, KINDS> {
    #[inline(always)]
    pub(super) fn of(events: View<WORDS>) -> Self {
        Self { events, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.events.is_empty() && (self.due | self.fenced | self.passed).is_empty()
    }

    #[inline(always)]
    pub(super) fn is_within(self, other: Self) -> bool {
        (self.events - other.events).is_empty()
            && self.due.is_within(other.due)
            && self.fenced.is_within(other.fenced)
            && self.passed.is_within(other.passed)
    }

    #[inline(always)]
    pub(super) fn map<const OTHER: usize>(
        self,
        map: impl Fn(View<WORDS>) -> View<OTHER>,
    ) -> Known<OTHER, KINDS> {
        let Self { events, due, fenced, passed } = self;
        let (due, fenced, passed) = (due.map(&map), fenced.map(&map), passed.map(&map));
        Known { events: map(events), due, fenced, passed }
    }

    #[inline(always)]
    pub(super) fn digest(&self, out: &mut Packer<impl FnMut(u64)>) {
        let Self { events, due, fenced, passed } = self;
        out.pack(events);
        [due, fenced, passed].into_iter().for_each(|past| past.digest(out));
    }
}

impl<const WORDS: usize, const KINDS: usize> BitOr for Known<WORDS, KINDS> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self {
            events: self.events | other.events,
            due: self.due | other.due,
            fenced: self.fenced | other.fenced,
            passed: self.passed | other.passed,
        }
    }
}

impl<const WORDS: usize, const KINDS: usize> BitOrAssign for Known<WORDS, KINDS> {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// What the accesses to a word have left on one of its writes. Newer writes have all of it too.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks<const WORDS: usize, const KINDS: usize> {
    /// The past of the fences that happen before this write, or before an access older than it.
    pub(super) for_readers: Past<WORDS, KINDS>,
    /// The same, with the reads of this write.
    pub(super) fences: Past<WORDS, KINDS>,
    /// That, and the past of those of the accesses that are SeqCst themselves.
    pub(super) all: Past<WORDS, KINDS>,
}

impl<const WORDS: usize, const KINDS: usize> Marks<WORDS, KINDS> {
    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.all.is_empty()
    }

    #[inline(always)]
    pub(super) fn map<const OTHER: usize>(
        self,
        map: impl Fn(Past<WORDS, KINDS>) -> Past<OTHER, KINDS>,
    ) -> Marks<OTHER, KINDS> {
        Marks { for_readers: map(self.for_readers), fences: map(self.fences), all: map(self.all) }
    }

    #[inline(always)]
    pub(super) fn digest(&self, out: &mut Packer<impl FnMut(u64)>) {
        let Self { for_readers, fences, all } = self;
        [for_readers, fences, all].into_iter().for_each(|past| past.digest(out));
    }
}
