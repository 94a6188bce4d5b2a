//! A relation over up to 16 events, for the axioms.

use std::ops::{BitAnd, BitOr, Sub};

#[derive(Clone, Copy)]
pub struct Relation([u16; 16]);

impl Relation {
    pub fn of(size: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        assert!(size <= 16, "{size} events are too many");
        let row = |a| (0..size).filter(|&b| a < size && holds(a, b)).map(|b| 1 << b).sum();
        Self(std::array::from_fn(row))
    }

    pub fn has(self, a: usize, b: usize) -> bool {
        self.0[a] >> b & 1 == 1
    }

    pub fn then(self, other: Self) -> Self {
        let onward = |all: [u16; 16], b: usize| {
            std::array::from_fn(|a| all[a] | (other.0[b] * (self.0[a] >> b & 1)))
        };
        Self((0..16).fold([0; 16], onward))
    }

    /// The reflexive closure.
    pub fn or_same(self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | 1 << a))
    }

    /// The transitive closure.
    pub fn repeated(self) -> Self {
        (0..4).fold(self, |so_far, _| so_far | so_far.then(so_far))
    }

    pub fn is_irreflexive(self) -> bool {
        (0..16).all(|a| !self.has(a, a))
    }

    pub fn is_acyclic(self) -> bool {
        self.repeated().is_irreflexive()
    }
}

impl BitOr for Relation {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }
}

impl BitAnd for Relation {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & other.0[a]))
    }
}

impl Sub for Relation {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & !other.0[a]))
    }
}
