//! What loom leaves out by itself, beside the same thing found by our engine on top of it. If a
//! new loom fails the first half of a test, the engine's workaround can go.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bagcheck::{Engine, Model};

use super::limits;

/// Everything that `program` returns under plain loom.
fn stock(program: fn() -> u64) -> BTreeSet<u64> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let own = Arc::clone(&seen);
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_permutations, builder.max_duration) = (None, None, None);
    builder.check(move || {
        let result = program();
        own.lock().unwrap().insert(result);
    });
    seen.lock().unwrap().clone()
}

/// Everything that the first of two threads returns under our engine.
fn ours<S: Send + Sync + 'static>(setup: fn() -> S, threads: [fn(&S) -> u64; 2]) -> BTreeSet<u64> {
    let run = move |shared: &S, &thread: &usize| vec![threads[thread](shared)];
    let model = Model::program(setup, vec![0, 1], run, |_| vec![]);
    let report = Engine::Loom { bound: None }.run(&model, &limits()).unwrap();
    assert!(report.verdict.is_green(), "{report:?}");
    report.outcomes.iter().map(|outcome| outcome[0][0]).collect()
}

#[test]
fn a_load_never_sees_a_store_that_follows_another_load() {
    let seen = stock(|| {
        let word = Arc::new(loom::sync::atomic::AtomicU64::new(0));
        let theirs = Arc::clone(&word);
        let writer = loom::thread::spawn(move || theirs.store(theirs.load(SeqCst) + 1, SeqCst));
        let seen = word.load(SeqCst);
        writer.join().unwrap();
        seen
    });
    assert_eq!(seen, [0].into());

    let seen = ours::<bagcheck_sync::atomic::AtomicU64>(
        || bagcheck_sync::atomic::AtomicU64::new(0),
        [
            |word| word.load(SeqCst),
            |word| {
                word.store(word.load(SeqCst) + 1, SeqCst);
                0
            },
        ],
    );
    assert_eq!(seen, [0, 1].into());
}

/// One thread waits a moment for another's notice, and returns whether it timed out.
#[test]
fn a_timed_wait_never_expires() {
    const MOMENT: Duration = Duration::from_nanos(1);
    let timed_out = stock(|| {
        let shared = Arc::new((loom::sync::Mutex::new(()), loom::sync::Condvar::new()));
        let (guard, theirs) = (shared.0.lock().unwrap(), Arc::clone(&shared));
        loom::thread::spawn(move || {
            let _guard = theirs.0.lock().unwrap();
            theirs.1.notify_one();
        });
        shared.1.wait_timeout(guard, MOMENT).unwrap().1.timed_out().into()
    });
    assert_eq!(timed_out, [0].into());

    let timed_out = ours::<(bagcheck_sync::Mutex<bool>, bagcheck_sync::Condvar)>(
        || (bagcheck_sync::Mutex::new(false), bagcheck_sync::Condvar::new()),
        [
            |(told, condvar)| {
                let told = told.lock().unwrap();
                (!*told && condvar.wait_timeout(told, MOMENT).unwrap().1.timed_out()).into()
            },
            |(told, condvar)| {
                *told.lock().unwrap() = true;
                condvar.notify_one();
                0
            },
        ],
    );
    assert_eq!(timed_out, [0, 1].into());
}
