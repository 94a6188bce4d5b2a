//! No pool at all: the two locked instructions that a claim and a fenced requite cannot go below.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use crate::round::{Round, on_threads};
use crate::workload::{Op, Workload};

/// Plays one thread's plain borrows.
pub fn play(workload: &Workload) -> Option<Round> {
    (workload.op == Op::Borrow && workload.threads == 1).then(|| {
        on_threads(workload, |_, whistle| {
            let word = AtomicU64::new(0);
            let word = black_box(&word);
            whistle.repeat(|| {
                let _ = word.compare_exchange(0, 1, Acquire, Relaxed);
                word.store(0, SeqCst);
            })
        })
    })
}
