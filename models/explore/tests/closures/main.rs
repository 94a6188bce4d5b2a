//! What `model` and its `Builder` promise of any closure.

#![allow(unsafe_code)]

mod addresses;
mod bounds;
#[path = "../common/child.rs"]
mod child;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod crashes;
mod leaks;
mod liberties;
mod loops;
mod manual;
mod misuse;
mod owners;
mod panics;
mod races;
mod reports;
mod surroundings;
mod threads;
mod time;

use std::collections::BTreeSet;

use bagcheck_explore::closure::{Builder, Naming, Report};
use bagcheck_explore::sync::atomic::AtomicUsize;
use bagcheck_explore::sync::atomic::Ordering::SeqCst;
use bagcheck_explore::sync::thread;
use bagcheck_explore::{Failure, Reduction, Verdict};

const HAS_FAST_WAY: bool =
    cfg!(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"));

fn slow_way() -> Builder {
    Builder::new().without(Reduction::Contents)
}

fn both_ways() -> [Builder; 2] {
    [Builder::new(), slow_way()]
}

#[track_caller]
fn assert_verdict(report: &Report, verdict: Verdict) {
    assert_eq!(report.verdict, verdict, "by {:?}:\n{report}", report.naming);
}

#[track_caller]
fn assert_failure(report: &Report, failure: Failure, words: &str) {
    assert_eq!(report.failure(), Some(failure), "by {:?}:\n{report}", report.naming);
    assert_verdict(report, Verdict::Failed);
    let message = &report.counterexample.as_ref().unwrap().saved.violation.message;
    assert!(message.contains(words), "`{words}` is not in `{message}`");
}

/// Both ways exhaust `closure`, and the fast way does so by itself.
#[track_caller]
fn passes(closure: fn()) {
    let [fast, slow] = both_ways().map(|builder| builder.run(closure).unwrap());
    assert_verdict(&fast, Verdict::Exhausted);
    assert_verdict(&slow, Verdict::Exhausted);
    assert_eq!(fast.naming == Naming::Contents, HAS_FAST_WAY, "{fast}");
    assert_eq!(slow.naming, Naming::Histories);
}

/// Both ways find this failure, with these words in its message.
#[track_caller]
fn fails(failure: Failure, words: &str, closure: fn()) {
    for builder in both_ways() {
        assert_failure(&builder.run(closure).unwrap(), failure, words);
    }
}

/// Both ways exhaust `closure`, and a set outside the model then has just these results of it.
#[track_caller]
fn has_outcomes(expected: &[usize], closure: fn() -> usize) {
    for builder in both_ways() {
        let outcomes = std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new()));
        let theirs = std::sync::Arc::clone(&outcomes);
        let collect = move || {
            let outcome = closure();
            theirs.lock().unwrap().insert(outcome);
        };
        let report = builder.run(collect).unwrap();
        assert_verdict(&report, Verdict::Exhausted);
        assert_eq!(Vec::from_iter(outcomes.lock().unwrap().clone()), expected, "{report}");
    }
}

/// Runs `theirs` on a new thread and `ours` on this one.
fn race<A: Send, B>(theirs: impl FnOnce() -> A + Send, ours: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (other, ours) = (scope.spawn(theirs), ours());
        (other.join().unwrap(), ours)
    })
}

/// Two threads each add 1 in two steps, and call `between` in the middle. The sum is 1 or 2.
fn racy_sum(between: impl Fn() + Sync) -> usize {
    let sum = AtomicUsize::new(0);
    let add = || {
        let old = sum.load(SeqCst);
        between();
        sum.store(old + 1, SeqCst);
    };
    race(add, add);
    sum.into_inner()
}

fn lost_update() {
    assert!(racy_sum(|| {}) == 2, "an update is lost");
}

/// Runs its closure when it is dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
