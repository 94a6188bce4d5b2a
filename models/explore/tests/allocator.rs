//! A program may have a global allocator of its own.

use std::alloc::{GlobalAlloc, Layout, System};

use bagcheck_explore::closure::{Builder, Naming};
use bagcheck_explore::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use bagcheck_explore::sync::{Arc, thread};
use bagcheck_explore::{Failure, Verdict};

static ALLOCATED: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

fn adds_twice(add: fn(&AtomicUsize)) {
    let sum = Arc::new(AtomicUsize::new(0));
    let theirs = Arc::clone(&sum);
    let other = thread::spawn(move || add(&theirs));
    add(&sum);
    other.join().unwrap();
    assert_eq!(sum.load(Relaxed), 2);
}

#[test]
fn a_pass_goes_the_slow_way_and_says_so() {
    let report = Builder::new().run(|| adds_twice(|sum| _ = sum.fetch_add(1, Relaxed))).unwrap();
    assert_eq!((report.verdict, report.naming), (Verdict::Exhausted, Naming::Histories));
    assert!(report.to_string().contains("slow way"), "{report}");
    assert!(ALLOCATED.load(Relaxed) > 0);
}

#[test]
fn a_bug_is_found() {
    let closure = || adds_twice(|sum| sum.store(sum.load(Relaxed) + 1, Relaxed));
    assert_eq!(Builder::new().run(closure).unwrap().failure(), Some(Failure::Panic));
}
