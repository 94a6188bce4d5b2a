//! Small sets of entries and of threads, which fit in a word so that states are cheap to copy.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use bagcheck_sync::engine::ThreadNo;

/// The most entries that one run can make.
pub const MAX_ENTRIES: usize = 32;

/// The most threads in one run, counting the harness's main thread and the subject's helpers.
pub const MAX_THREADS: usize = 15;

/// An entry of a run, numbered in order of creation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryNo(pub u32);

impl fmt::Display for EntryNo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entry {}", self.0)
    }
}

macro_rules! bit_set {
    ($(#[$doc:meta])* $set:ident($bits:ty) of $member:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $set(pub(crate) $bits);

        #[allow(missing_docs)]
        impl $set {
            pub const EMPTY: Self = Self(0);

            #[inline]
            pub fn of(member: $member) -> Self {
                Self(1 << member.0)
            }

            #[inline]
            pub fn contains(self, member: $member) -> bool {
                self.0 >> member.0 & 1 == 1
            }

            #[inline]
            pub fn insert(&mut self, member: $member) {
                self.0 |= 1 << member.0;
            }

            /// Returns whether it was there.
            #[inline]
            pub fn remove(&mut self, member: $member) -> bool {
                let was_there = self.contains(member);
                self.0 &= !(1 << member.0);
                was_there
            }

            #[inline]
            pub fn is_empty(self) -> bool {
                self.0 == 0
            }

            #[inline]
            pub fn len(self) -> u32 {
                self.0.count_ones()
            }

            #[inline]
            pub fn first(self) -> Option<$member> {
                (self.0 != 0).then(|| $member(self.0.trailing_zeros()))
            }

            #[inline]
            pub fn iter(mut self) -> impl Iterator<Item = $member> {
                std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
            }
        }

        impl FromIterator<$member> for $set {
            #[inline]
            fn from_iter<I: IntoIterator<Item = $member>>(members: I) -> Self {
                members.into_iter().map(Self::of).fold(Self::EMPTY, Self::bitor)
            }
        }

        impl BitOr for $set {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl BitAnd for $set {
            type Output = Self;

            #[inline]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl Sub for $set {
            type Output = Self;

            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }
        }
    };
}

bit_set! {
    /// A set of entries.
    EntrySet(u32) of EntryNo
}

bit_set! {
    /// A set of threads.
    ThreadSet(u16) of ThreadNo
}
