//! Pointers to values that may be unsized.

use std::alloc::{self, Layout};

/// A pointer to `address`, with the length or vtable of `like`.
#[inline]
pub(crate) fn with_metadata_of<T: ?Sized>(address: *mut u8, like: *const T) -> *mut T {
    let (mut pointer, old) = (like.cast_mut(), like.addr());
    let first_word = (&raw mut pointer).cast::<*mut u8>();
    // SAFETY: every pointer is at least a word long. Its first word is its address, which the
    // language does not promise and so is checked; the metadata is left alone.
    unsafe {
        assert_eq!(first_word.read().addr(), old, "a pointer starts with its address");
        first_word.write(address);
    }
    pointer
}

/// Uninitialised memory from the global allocator.
pub(crate) fn allocate(layout: Layout) -> *mut u8 {
    assert_ne!(layout.size(), 0);
    // SAFETY: the size is not zero.
    let memory = unsafe { alloc::alloc(layout) };
    if memory.is_null() { alloc::handle_alloc_error(layout) } else { memory }
}
