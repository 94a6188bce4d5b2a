//! The flag by which a requite learns, without a lock, that somebody waits.
//!
//! ```text
//!   requite                     first waiter
//!   store the entry as free     raise the flag
//!   fence                       fence
//!   read the flag               scan the entries
//! ```
//!
//! One of the two fences comes first. If it is the requite's, the scan sees the free entry. If it
//! is the waiter's, the requite sees the flag. Without either fence both reads may be stale, and
//! the waiter sleeps beside a free entry. Every access to the flag is Relaxed: the fences give the
//! only order that it needs, and the queue has its own lock.
//!
//! # The asymmetric fence
//!
//! With `asymmetric-fence`, a lowered flag may also be *calm*. A requite that finds it so gets by
//! with a light fence, which only restrains the compiler. The waiter that ends the calm issues a
//! heavy fence, which acts as a full fence in every thread at once, so the argument above holds
//! with that pair. It does so under the queue's lock, so later waiters cannot scan too early.

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU64, SetBits, asymmetric, fence};

const LOWERED: u64 = 0;
const RAISED: u64 = 1;
const CALM: u64 = 2;

const ASYMMETRIC: bool = cfg!(feature = "asymmetric-fence");

/// Raised while the queue has a waiter that nobody has served, or its first waiter scans.
pub(crate) struct Signal {
    flag: AtomicU64,
    /// Whether the heavy fence worked when the bag was made.
    can_be_calm: bool,
}

impl Signal {
    pub(crate) fn new() -> Self {
        let can_be_calm = ASYMMETRIC && asymmetric::available();
        Self { flag: AtomicU64::new(if can_be_calm { CALM } else { LOWERED }), can_be_calm }
    }

    /// Pairs with whichever fence a requite issues, calm or not.
    pub(crate) fn fence_against_requites(&self) {
        fence(SeqCst);
        if self.can_be_calm {
            asymmetric::heavy_fence();
        }
    }

    /// A look that may be stale.
    #[inline]
    pub(crate) fn seems_raised(&self) -> bool {
        self.flag.load(Relaxed) == RAISED
    }

    /// The requite's half: whether a waiter may have missed the entry that was just freed.
    #[inline]
    pub(crate) fn raised_after_freeing(&self) -> bool {
        if ASYMMETRIC {
            // Pairs with the heavy fence in `raise`.
            asymmetric::light_fence();
            if self.flag.load(Relaxed) == CALM {
                return false;
            }
        }
        self.raised_after_full_fence()
    }

    /// Where this is the rare case, it is kept out of line so that the rest of a requite is inlined.
    #[cfg_attr(feature = "asymmetric-fence", cold, inline(never))]
    #[cfg_attr(not(feature = "asymmetric-fence"), inline)]
    fn raised_after_full_fence(&self) -> bool {
        // SeqCst: pairs with the fence in `raise`.
        fence(SeqCst);
        let raised = self.seems_raised();
        if ASYMMETRIC && !raised && self.can_be_calm && asymmetric::calm_is_due() {
            self.flag.set_bits(u64::MAX, LOWERED, CALM, Relaxed);
        }
        raised
    }

    /// The waiter's half, up to its scan. Call with the queue locked.
    pub(crate) fn raise(&self) {
        if !ASYMMETRIC {
            self.flag.store(RAISED, Relaxed);
        } else if self.flag.swap(RAISED, Relaxed) == CALM {
            // Pairs with the light fence in `raised_after_freeing`.
            asymmetric::heavy_fence();
        }
        // SeqCst: pairs with the fence in `raised_after_full_fence`.
        fence(SeqCst);
    }

    /// Call with the queue locked and the flag raised.
    pub(crate) fn lower(&self) {
        self.flag.store(LOWERED, Relaxed);
    }
}
