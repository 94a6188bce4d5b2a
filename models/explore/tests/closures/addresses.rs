//! Code that computes with addresses.

use std::ptr::null_mut;

use bagcheck_explore::Failure::Panic;
use bagcheck_explore::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use bagcheck_explore::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::{Builder, HAS_FAST_WAY, assert_failure, fails, has_outcomes, race};

fn allocate(value: u64) -> *mut u64 {
    Box::into_raw(Box::new(value))
}

/// # Safety
/// `pointer` must be from [`allocate`], and not freed.
unsafe fn free(pointer: *mut u64) -> u64 {
    // SAFETY: the caller's promise.
    *unsafe { Box::from_raw(pointer) }
}

#[test]
fn a_pointer_may_carry_a_tag() {
    has_outcomes(&[70, 71], || {
        let slot = AtomicPtr::new(allocate(7));
        let tag = || slot.store(slot.load(Relaxed).map_addr(|address| address | 1), Release);
        let ((), seen) = race(tag, || slot.load(Acquire));
        // SAFETY: without its tag, it is the one allocation.
        10 * unsafe { free(seen.map_addr(|address| address & !1)) } as usize + (seen.addr() & 1)
    });
}

#[test]
fn a_tagged_address_may_be_kept_in_an_integer() {
    let closure = || {
        let slot = AtomicUsize::new(allocate(7).expose_provenance());
        let (_, seen) = race(|| slot.fetch_or(1, Release), || slot.load(Acquire));
        // SAFETY: without its tag, it is the one allocation.
        assert_eq!(unsafe { free(std::ptr::with_exposed_provenance_mut(seen & !1)) }, 7);
        assert!(seen & 1 == 0, "tagged");
    };
    if HAS_FAST_WAY {
        assert_failure(&Builder::new().run(closure).unwrap(), Panic, "tagged");
    }
}

#[test]
fn a_pointer_that_is_put_back_fools_a_compare_exchange() {
    fails(Panic, "ABA", || {
        let (mut node, version) = (0, AtomicUsize::new(0));
        let slot = AtomicPtr::<u64>::new(&raw mut node);
        let recycle = || {
            let node = slot.swap(null_mut(), SeqCst);
            version.store(1, SeqCst);
            slot.store(node, SeqCst);
        };
        race(recycle, || {
            let (before, node) = (version.load(SeqCst), slot.load(SeqCst));
            let is_same = slot.compare_exchange(node, node, SeqCst, SeqCst).is_ok();
            assert!(!is_same || version.load(SeqCst) == before, "ABA");
        });
    });
}

/// The closure's thread allocates a node. One thread replaces it, and the other is fooled if the
/// new node has the old one's address.
fn reuse(replaces_on_own_thread: bool) {
    let first = allocate(1);
    let (slot, first) = (AtomicPtr::new(first), first.addr());
    let replace = || {
        // SAFETY: only this thread takes the node out, and the other never reads through it.
        unsafe { free(slot.swap(null_mut(), SeqCst)) };
        slot.store(allocate(2), SeqCst);
    };
    let watch = || {
        let was_empty = slot.load(SeqCst).is_null();
        assert!(!was_empty || slot.load(SeqCst).addr() != first, "ABA");
    };
    match replaces_on_own_thread {
        true => race(watch, replace),
        false => race(replace, watch),
    };
    // SAFETY: it is the second node.
    unsafe { free(slot.into_inner()) };
}

#[test]
fn an_address_is_reused_by_the_thread_that_allocated_it() {
    if HAS_FAST_WAY {
        assert_failure(&Builder::new().run(|| reuse(true)).unwrap(), Panic, "ABA");
    }
}

#[test]
fn an_address_is_reused_by_the_thread_that_freed_it() {
    if HAS_FAST_WAY {
        assert_failure(&Builder::new().run(|| reuse(false)).unwrap(), Panic, "ABA");
    }
}
