//! Everything that the bag shares between threads comes from here: std in production, and
//! bagcheck-sync under a model checker. No other file knows the difference.
//!
//! The checker tells states apart by hashing what a lock guards and what leaves it. That is why so
//! many of the bag's private types are `Hash`.

pub(crate) use std::sync::atomic::Ordering;

#[cfg(any(loom, shuttle))]
pub(crate) use bagcheck_sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicU32, AtomicU64, fence},
    cell::UnsafeCell,
    narrow::{Deadline, Locked, Parker, SetBits, Wakeup},
    thread_local,
};

#[cfg(all(any(loom, shuttle), feature = "asymmetric-fence"))]
pub(crate) mod asymmetric {
    pub(crate) use bagcheck_sync::asymmetric::{
        available, calm_is_due as light_fences_are_due, heavy_fence, light_fence,
    };
}

#[cfg(all(not(any(loom, shuttle)), feature = "asymmetric-fence"))]
pub(crate) mod asymmetric;
#[cfg(not(any(loom, shuttle)))]
mod narrow;
#[cfg(not(any(loom, shuttle)))]
mod parker;

#[cfg(not(any(loom, shuttle)))]
pub(crate) use {
    narrow::{Locked, SetBits, UnsafeCell, Wakeup},
    parker::{Deadline, Parker},
    std::sync::OnceLock,
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence},
    std::{hint, sync::Arc, thread, thread_local, time::Instant},
};

/// A bag of up to this many slots is *small*, and this many bits make a word of a larger one's
/// roster. A model's is tiny, so that a scenario of a few entries can reach both kinds of bag.
pub(crate) const BLOCK: u32 = if cfg!(any(loom, shuttle)) { 4 } else { u64::BITS };

/// An array. A model's is on the heap, since its primitives are large and loom's stacks are 32 KiB.
#[cfg(not(any(loom, shuttle)))]
pub(crate) type Table<T, const N: usize> = [T; N];
#[cfg(any(loom, shuttle))]
pub(crate) type Table<T, const N: usize> = Box<[T]>;

pub(crate) fn table<T, const N: usize>(make: impl FnMut(usize) -> T) -> Table<T, N> {
    #[cfg(any(loom, shuttle))]
    return (0..N).map(make).collect();
    #[cfg(not(any(loom, shuttle)))]
    std::array::from_fn(make)
}

/// A number that no other call returns. Only its uniqueness matters, so no engine needs to see it.
pub(crate) fn unique_number() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[cfg(feature = "pool")]
#[path = "pool/sync.rs"]
pub(crate) mod pool;
