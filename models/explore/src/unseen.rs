//! What a pass leaves out because the engine cannot see it.

use bagcheck_sync::engine::heap;

/// One line on the state in std's own types that no verdict of this program's covers.
pub fn unseen() -> &'static str {
    if heap::is_watched() {
        "Not seen: races on Cell and UnsafeCell, some orders of Arc's counts, other hash orders, \
         stdout's lock, and crates not built on bagcheck-std and -core."
    } else {
        "Not seen: std's own atomics, locks, cells, clock, thread ids and Arc counts. \
         bagcheck-std brings most into view."
    }
}
