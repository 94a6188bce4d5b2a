//! What cannot be checked is refused, and never passes or hangs.

use std::panic::catch_unwind;
use std::sync::mpsc;

use bagcheck_explore::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use bagcheck_explore::sync::{Arc, Mutex, thread};
use bagcheck_explore::{Failure, MAX_THREADS, Shortfall, Verdict};

use crate::{Builder, HAS_FAST_WAY, assert_verdict, both_ways, fails, passes, racy_sum};

#[track_caller]
fn is_refused(builder: &Builder, words: &str, closure: impl Fn() + Send + Sync + 'static) {
    let error = builder.run(closure).map(|report| report.to_string()).unwrap_err().to_string();
    assert!(error.contains(words), "`{words}` is not in `{error}`");
}

#[test]
fn objects_that_were_made_outside_the_model_are_refused() {
    for builder in &both_ways() {
        let (atomic, mutex, arc) = (AtomicUsize::new(0), Mutex::new(0), Arc::new(0));
        is_refused(builder, "made outside", move || _ = atomic.load(SeqCst));
        is_refused(builder, "made outside", move || drop(mutex.lock()));
        is_refused(builder, "made outside", move || drop(Arc::clone(&arc)));
    }
}

/// A value that a model made, and left behind.
fn left_behind<T: Send + 'static>(builder: &Builder, make: fn() -> T) -> T {
    let (sender, receiver) = mpsc::channel();
    assert_verdict(&builder.run(move || sender.send(make()).unwrap()).unwrap(), Verdict::Exhausted);
    receiver.try_recv().unwrap()
}

#[test]
fn a_model_s_lock_or_atomic_panics_off_its_threads() {
    for builder in &both_ways() {
        let (atomic, mutex) = left_behind(builder, || (AtomicUsize::new(1), Mutex::new(1)));
        for used in [catch_unwind(|| _ = atomic.load(SeqCst)), catch_unwind(|| drop(mutex.lock()))]
        {
            let payload = used.unwrap_err();
            assert!(payload.downcast_ref::<&str>().unwrap().contains("outside that model"));
        }
    }
}

#[test]
fn a_real_thread_cannot_take_a_model_s_lock() {
    for builder in both_ways() {
        let report = builder.run(|| {
            let mutex = Mutex::new(0);
            std::thread::scope(|scope| assert!(scope.spawn(|| drop(mutex.lock())).join().is_err()));
        });
        assert_verdict(&report.unwrap(), Verdict::Exhausted);
    }
}

#[test]
fn another_model_s_object_is_refused() {
    for builder in &both_ways() {
        let atomic = left_behind(builder, || AtomicUsize::new(1));
        is_refused(builder, "made outside", move || _ = atomic.load(SeqCst));
    }
}

#[test]
fn a_model_cannot_run_inside_another() {
    fails(Failure::Panic, "inside another", || bagcheck_explore::model(|| {}));
}

#[test]
fn too_many_threads_are_no_pass() {
    passes(|| (1..MAX_THREADS).for_each(|_| thread::spawn(|| {}).join().unwrap()));
    for builder in both_ways() {
        let report =
            builder.run(|| (0..MAX_THREADS).for_each(|_| thread::spawn(|| {}).join().unwrap()));
        let report = report.unwrap();
        assert_verdict(&report, Verdict::Incomplete);
        assert_eq!(report.shortfall, Some(Shortfall::Threads(MAX_THREADS)));
    }
}

/// Two threads each hold a guard across shared operations.
fn hold<G>(guard: impl Fn() -> G + Sync) {
    let atomic = AtomicUsize::new(0);
    let add = || {
        let _guard = guard();
        (0..2).for_each(|_| _ = atomic.fetch_add(1, SeqCst));
    };
    crate::race(add, add);
}

#[test]
fn a_std_lock_that_is_held_across_a_step_is_an_error() {
    static MUTEX: std::sync::Mutex<()> = std::sync::Mutex::new(());
    if HAS_FAST_WAY {
        is_refused(&Builder::new(), "std lock", || hold(|| MUTEX.lock()));
        is_refused(&Builder::new(), "std lock", || {
            let mutex = std::sync::Mutex::new(());
            hold(|| mutex.lock());
        });
    }
}

#[test]
fn so_is_a_static_std_rwlock() {
    static LOCK: std::sync::RwLock<()> = std::sync::RwLock::new(());
    if HAS_FAST_WAY {
        is_refused(&Builder::new(), "std lock", || hold(|| LOCK.write()));
    }
}

#[test]
fn a_std_lock_that_is_held_between_steps_is_fine() {
    static MUTEX: std::sync::Mutex<()> = std::sync::Mutex::new(());
    passes(|| assert!(racy_sum(|| drop(MUTEX.lock())) > 0));
}

/// This is what a test of a crate on `bagcheck-std` comes to, if the feature is off.
#[test]
fn a_closure_that_uses_only_the_real_std_is_refused() {
    if HAS_FAST_WAY {
        is_refused(&Builder::new(), "Is the feature", || std::thread::spawn(|| ()).join().unwrap());
    }
}
