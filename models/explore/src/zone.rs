//! Whose memory an address is in, where states are named by their contents.
//!
//! Each thread has two *zones* of 4 GiB, which are laid out alike for all threads. Its *home* has its
//! stack and what it allocates. Its *nursery* has what its parent allocated for it, and is what its
//! handle points at. So two threads that have done the same have the same bytes, but for four bits of
//! each address. Those are in the upper half of the word, where a tag or a partly overwritten
//! pointer leaves them be.

use bagcheck_sync::engine::{ThreadKey, ThreadNo};

use crate::sets::MAX_THREADS;

/// The bits of an address that say whose it is.
const OWNER: u64 = 15 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Zone(u32);

impl Zone {
    pub(crate) const COUNT: usize = 2 * ThreadKey::TO_HANDLE as usize;
    /// For what is allocated under a lock, whose address should not depend on who held that.
    pub(crate) const COMMON: Self = Self(MAX_THREADS as u32);

    /// The zone that a word points into, if it is an address. Its top 16 bits may be a tag.
    #[inline(always)]
    pub(crate) fn of(word: u64) -> Option<Self> {
        let zone = ((word >> 32) as u16).wrapping_sub(ThreadKey::FIRST as u16);
        (usize::from(zone) < Self::COUNT).then_some(Self(zone.into()))
    }

    /// The zone whose addresses have this byte above their lower half.
    #[inline(always)]
    pub(crate) fn named_by(byte: u8) -> Option<Self> {
        let zone = byte.wrapping_sub(ThreadKey::FIRST as u8);
        (usize::from(zone) < Self::COUNT).then_some(Self(zone.into()))
    }

    /// The matching zone of another thread.
    pub(crate) fn given_to(self, thread: ThreadNo) -> Self {
        Self(self.0 - self.owner().0 + thread.0)
    }

    #[inline(always)]
    pub(crate) const fn home(thread: ThreadNo) -> Self {
        Self(thread.0)
    }

    #[inline(always)]
    pub(crate) fn nursery(thread: ThreadNo) -> Self {
        Self(thread.0 + ThreadKey::TO_HANDLE)
    }

    #[inline(always)]
    pub(crate) fn is_nursery(self) -> bool {
        self.0 >= ThreadKey::TO_HANDLE
    }

    /// The common zone's is a number that no thread has.
    #[inline(always)]
    pub(crate) fn owner(self) -> ThreadNo {
        ThreadNo(self.0 % ThreadKey::TO_HANDLE)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub(crate) const fn start(self) -> u64 {
        ((self.0 + ThreadKey::FIRST) as u64) << 32
    }
}

/// Where in a home its stack ends.
pub(crate) const STACK_END: usize = 128 << 20;

pub(crate) fn is_on_a_stack(address: u64) -> bool {
    Zone::of(address).is_some_and(|zone| address - zone.start() < STACK_END as u64)
}

#[inline(always)]
pub(crate) fn is_on_stack_of(address: u64, thread: ThreadNo) -> bool {
    address.wrapping_sub(Zone::home(thread).start()) < STACK_END as u64
}

/// The same address in the matching zone of another thread.
#[inline(always)]
pub(crate) fn moved_to(address: u64, thread: ThreadNo) -> u64 {
    address & !OWNER | u64::from(thread.0) << 32
}

/// An address in a zone, with nothing left to say whose it is.
#[inline(always)]
pub(crate) fn anonymous(address: u64) -> u64 {
    moved_to(address, ThreadNo::MAIN)
}

/// The thread whose nursery an address is in.
#[inline(always)]
pub(crate) fn child_at(address: u64) -> Option<ThreadNo> {
    Zone::of(address).filter(|zone| zone.is_nursery()).map(Zone::owner)
}
