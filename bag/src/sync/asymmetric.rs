//! A pair of fences, one nearly free and one very dear, that order each other as two full fences do.

use std::cell::Cell;
use std::sync::atomic::{Ordering, compiler_fence};

#[cfg(all(feature = "asymmetric-fence", target_os = "linux"))]
mod system {
    use std::sync::LazyLock;

    use rustix::thread::{MembarrierCommand, membarrier};

    /// Whether the heavy fence works here. An old kernel or a sandbox may refuse it.
    pub(crate) fn available() -> bool {
        static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
            membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
                && membarrier(MembarrierCommand::PrivateExpedited).is_ok()
        });
        *AVAILABLE
    }

    /// Makes every running thread of the process execute a full fence.
    pub(crate) fn heavy_fence() {
        membarrier(MembarrierCommand::PrivateExpedited)
            .expect("membarrier(2) worked when the bag was made, and is now refused");
    }
}

#[cfg(not(all(feature = "asymmetric-fence", target_os = "linux")))]
mod system {
    pub(crate) fn available() -> bool {
        false
    }

    pub(crate) fn heavy_fence() {
        unreachable!("a bag is never calm where there is no heavy fence");
    }
}

pub(crate) use system::{available, heavy_fence};

#[inline]
pub(crate) fn light_fence() {
    compiler_fence(Ordering::SeqCst);
}

/// Counts a requite that paid for a full fence and found no waiter, and says when there have been
/// enough to outweigh another heavy fence. Calming at once would swamp a busy bag in system calls.
#[inline]
pub(crate) fn calm_is_due() -> bool {
    const PATIENCE: u32 = 16_384;
    thread_local!(static FENCED: Cell<u32> = const { Cell::new(0) });
    FENCED.set((FENCED.get() + 1) % PATIENCE);
    FENCED.get() == 0
}
