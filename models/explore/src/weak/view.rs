//! A set of positions in the list of events.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

/// A set of positions below `64 * WORDS`. With a write, it has all older writes to that word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct View<const WORDS: usize>(pub(super) [u64; WORDS]);

impl<const WORDS: usize> Default for View<WORDS> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<const WORDS: usize> View<WORDS> {
    pub(super) const EMPTY: Self = Self([0; WORDS]);
    pub(super) const FULL: Self = Self([u64::MAX; WORDS]);

    #[inline(always)]
    fn build(word: impl Fn(usize) -> u64) -> Self {
        let (mut view, mut at) = (Self::EMPTY, 0);
        while at < WORDS {
            view.0[at] = word(at);
            at += 1;
        }
        view
    }

    #[inline(always)]
    pub(super) fn below(end: usize) -> Self {
        Self::build(|word| ((1u128 << end.saturating_sub(64 * word).min(64)) - 1) as u64)
    }

    #[inline(always)]
    pub(super) fn span(range: Range<usize>) -> Self {
        Self::below(range.end) - Self::below(range.start)
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    #[inline(always)]
    pub(super) fn contains(&self, at: usize) -> bool {
        self.0[at / 64 % WORDS] >> (at % 64) & 1 == 1
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, at: usize) {
        self.0[at / 64 % WORDS] |= 1 << (at % 64);
    }

    #[inline(always)]
    pub(super) fn last(self) -> Option<usize> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some(64 * word + self.0[word].ilog2() as usize)
    }

    /// Each position plus one.
    #[inline(always)]
    pub(super) fn up(self) -> Self {
        Self::build(|at| self.0[at] << 1 | if at > 0 { self.0[at - 1] >> 63 } else { 0 })
    }

    /// Each position less `by`, which is from 1 to 63.
    #[inline(always)]
    pub(super) fn down(self, by: usize) -> Self {
        let carry = |at: usize| if at + 1 < WORDS { self.0[at + 1] << (64 - by) } else { 0 };
        Self::build(|at| self.0[at] >> by | carry(at))
    }

    pub(super) fn resize<const OTHER: usize>(self) -> View<OTHER> {
        View::build(|at| self.0.get(at).copied().unwrap_or(0))
    }
}

/// Puts views out for a fingerprint, as many to a word as fit.
pub(super) struct Packer<'a, F> {
    out: &'a mut F,
    /// How many positions a view can have.
    width: usize,
    word: u64,
    filled: usize,
}

impl<'a, F: FnMut(u64)> Packer<'a, F> {
    #[inline(always)]
    pub(super) fn new(width: usize, out: &'a mut F) -> Self {
        Self { out, width, word: 0, filled: 0 }
    }

    #[inline(always)]
    pub(super) fn pack<const WORDS: usize>(&mut self, view: &View<WORDS>) {
        if WORDS > 1 {
            return view.0[..self.width.div_ceil(64)].iter().for_each(|&word| (self.out)(word));
        }
        if self.filled + self.width > 64 {
            self.flush();
        }
        self.word |= view.0[0].wrapping_shl(self.filled as u32);
        self.filled += self.width;
    }

    #[inline(always)]
    pub(super) fn flush(&mut self) {
        (self.out)(self.word);
        (self.word, self.filled) = (0, 0);
    }
}

impl<const WORDS: usize> BitOr for View<WORDS> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self::build(|at| self.0[at] | other.0[at])
    }
}

impl<const WORDS: usize> BitOrAssign for View<WORDS> {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<const WORDS: usize> BitAnd for View<WORDS> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self::build(|at| self.0[at] & other.0[at])
    }
}

impl<const WORDS: usize> Sub for View<WORDS> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::build(|at| self.0[at] & !other.0[at])
    }
}
