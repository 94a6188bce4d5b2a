//! The signal of the `asymmetric-fence` feature, which spares a requite its fence while nobody waits.
//!
//! It wraps the [plain signal](crate::protocol::signal), and gives the flag a third value: lowered,
//! and *light*. A requite that finds it so gets by with a light fence, which only restrains the
//! compiler. The waiter that raises a light flag issues a heavy fence, which acts as a full fence in
//! every thread at once, so the plain signal's argument holds with that pair. It does so under the
//! queue's lock, so later waiters cannot scan too early.

use crate::protocol::signal::{self, LOWERED, RAISED};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, SetBits, asymmetric};

const LIGHT: u64 = 2;

/// Has the methods of the plain signal, with the same meanings.
pub(crate) struct Signal {
    plain: signal::Signal,
    /// Whether the heavy fence worked when the bag was made.
    can_be_light: bool,
}

impl Signal {
    pub(crate) fn new() -> Self {
        let can_be_light = asymmetric::available();
        let flag = AtomicU64::new(if can_be_light { LIGHT } else { LOWERED });
        Self { plain: signal::Signal { flag }, can_be_light }
    }

    #[inline]
    pub(crate) fn seems_raised(&self) -> bool {
        self.plain.seems_raised()
    }

    #[inline]
    pub(crate) fn raised_after_freeing(&self) -> bool {
        // Pairs with the heavy fences in `raise` and `fence_against_requites`.
        asymmetric::light_fence();
        self.plain.flag.load(Relaxed) != LIGHT && self.raised_after_full_fence()
    }

    /// Kept out of line, so that the rest of a requite is inlined.
    #[cold]
    #[inline(never)]
    fn raised_after_full_fence(&self) -> bool {
        let raised = self.plain.raised_after_freeing();
        if !raised && self.can_be_light && asymmetric::light_fences_are_due() {
            self.plain.flag.set_bits(u64::MAX, LOWERED, LIGHT, Relaxed);
        }
        raised
    }

    pub(crate) fn raise(&self) {
        if self.plain.flag.swap(RAISED, Relaxed) == LIGHT {
            // Pairs with the light fence in `raised_after_freeing`.
            asymmetric::heavy_fence();
        }
        self.plain.fence_before_scan();
    }

    pub(crate) fn lower(&self) {
        self.plain.lower();
    }

    pub(crate) fn fence_against_requites(&self) {
        self.plain.fence_against_requites();
        if self.can_be_light {
            // Pairs with the light fence in `raised_after_freeing`.
            asymmetric::heavy_fence();
        }
    }
}
