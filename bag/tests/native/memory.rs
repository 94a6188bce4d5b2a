//! What the bag allocates. The sync layer allocates too, so this is for native builds only.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use concurrent_bag::{ConcurrentBag, Lease};

use crate::support::*;

/// What one thread has asked of the allocator.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Usage {
    allocations: usize,
    bytes_kept: isize,
}

const NONE: Usage = Usage { allocations: 0, bytes_kept: 0 };

thread_local!(static USAGE: Cell<Usage> = const { Cell::new(NONE) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn note(allocations: usize, bytes: isize) {
    let so_far = USAGE.get();
    USAGE.set(Usage {
        allocations: so_far.allocations + allocations,
        bytes_kept: so_far.bytes_kept + bytes,
    });
}

// SAFETY: every call goes to `System`, and the counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(1, layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        note(0, -(layout.size() as isize));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn usage(f: impl FnOnce()) -> Usage {
    USAGE.set(NONE);
    f();
    USAGE.get()
}

/// This includes a thread's first call, so the number of threads costs nothing.
#[test]
fn the_fast_paths_allocate_nothing() {
    let bag = Arc::new(bag_of(0..8));
    let id = ids(&bag)[5];
    let fast_paths = || {
        let all = [(); 8].map(|()| bag.try_borrow().unwrap());
        assert!(bag.try_borrow().is_err() && bag.reserve(id).is_none());
        drop(all);
        drop(bag.reserve(id).unwrap());
        drop(bag.borrow().unwrap());
        drop(bag.borrow_timeout(Duration::MAX).unwrap());
        drop(bag.borrow_owned().unwrap());
        assert!(poll_with(&mut bag.borrow_async(), Waker::noop()).is_ready());
        assert_eq!(bag.counts().free, 8);
    };
    assert_eq!(on_a_new_thread(|| usage(fast_paths)), NONE);
}

#[test]
fn memory_follows_the_peak_and_not_the_number_of_adds() {
    let bag = ConcurrentBag::new();
    let fill_and_empty = || {
        (0..100).for_each(|value| _ = bag.add(value).unwrap());
        (0..100).for_each(|_| _ = Lease::remove(bag.try_borrow().unwrap()));
    };
    let peak = usage(fill_and_empty).bytes_kept;
    // A slot is at most 256 bytes with its padding, and under half of the slots are spare.
    assert!((1..100 * 2 * 300).contains(&peak), "{peak} bytes");
    assert_eq!(usage(|| (0..100).for_each(|_| fill_and_empty())), NONE);
    assert_eq!(usage(|| drop(bag)).bytes_kept, -peak);
}

#[test]
fn waiters_that_have_gone_leave_nothing_behind() {
    let bag = ConcurrentBag::new();
    let wait_in_every_way = || {
        assert!(bag.borrow_timeout(Duration::ZERO).is_err());
        let [cancelled, handed, served] = [(); 3].map(|()| Task::queued(&bag));
        drop(cancelled);
        bag.add(0).unwrap();
        drop(handed);
        Lease::remove(served.finish().unwrap());
    };
    wait_in_every_way();
    assert_eq!(usage(|| (0..1000).for_each(|_| wait_in_every_way())).bytes_kept, 0);
}

#[test]
fn a_thread_reuses_its_parker() {
    let bag = ConcurrentBag::<u8>::new();
    let wait = || assert!(bag.borrow_timeout(Duration::ZERO).is_err());
    wait();
    assert_eq!(usage(wait), NONE);
}
