//! What would end the process is a failure like any other.

use std::hint::black_box;

use bagcheck_explore::Failure::Crash;

use crate::child::Child;
use crate::{Builder, OnDrop, assert_failure, passes, racy_sum};

/// `crash` is reached on some schedules only, and the next model is none the worse.
#[track_caller]
fn crashes(words: &str, crash: fn()) {
    let report = Builder::new().run(move || _ = (racy_sum(|| {}) == 1).then(crash)).unwrap();
    assert_failure(&report, Crash, words);
    assert!(report.to_string().contains("main.rs"), "it has no trace:\n{report}");
    passes(|| assert!(racy_sum(|| {}) > 0));
}

#[test]
fn a_null_dereference() {
    // SAFETY: it is meant to fault, which it does in a copy of the process.
    crashes("", || _ = unsafe { black_box(std::ptr::null::<u8>()).read_volatile() });
}

#[test]
fn a_write_to_a_constant() {
    // SAFETY: it is meant to fault, which it does in a copy of the process.
    crashes("touches memory", || unsafe {
        black_box("text".as_ptr().cast_mut()).write_volatile(0)
    });
}

#[test]
fn a_double_free() {
    crashes("frees memory twice", || {
        let block = Box::into_raw(Box::new(0u64));
        // SAFETY: it is meant to be caught, which it is in a copy of the process.
        (0..2).for_each(|_| drop(unsafe { Box::from_raw(black_box(block)) }));
    });
}

#[test]
fn a_stack_overflow() {
    fn descend(depth: u64) -> u64 {
        let frame = black_box([depth; 512]);
        if depth == u64::MAX { 0 } else { descend(depth + 1) + black_box(&frame)[1] }
    }
    crashes("overflows its stack", || _ = descend(0));
}

#[test]
fn an_abort() {
    crashes("aborts", || std::process::abort());
}

#[test]
fn a_panic_in_a_destructor_while_unwinding() {
    crashes("the first", || {
        let _second = OnDrop(|| panic!("the second"));
        panic!("the first");
    });
}

#[test]
fn an_exit_is_no_pass() {
    let Some(child) = Child::of(|| crashes("the process", || std::process::exit(0))) else {
        return;
    };
    child.run(&[]).says("test result: ok. 1 passed");
}
