//! A panic is a failure only if nothing deals with it.

use std::panic::{catch_unwind, resume_unwind};

use bagcheck_explore::Failure::{Deadlock, Panic};
use bagcheck_explore::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use bagcheck_explore::sync::{Arc, Barrier, Mutex, thread};

use crate::{OnDrop, fails, has_outcomes, lost_update, passes, race};

#[test]
fn a_caught_panic_is_no_failure() {
    passes(|| assert!(catch_unwind(|| panic!("caught")).is_err()));
}

#[test]
fn a_joined_panic_is_no_failure_and_keeps_its_payload() {
    passes(|| {
        let payload = thread::spawn(|| std::panic::panic_any(7u8)).join().unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&7u8));
    });
}

#[test]
fn an_unjoined_panic_is_a_failure() {
    fails(Panic, "unheard", || drop(thread::spawn(|| panic!("unheard"))));
    fails(Panic, "unheard", || std::mem::forget(thread::spawn(|| panic!("unheard"))));
    fails(Panic, "unheard", || thread::scope(|scope| drop(scope.spawn(|| panic!("unheard")))));
}

#[test]
fn an_unjoined_panic_on_one_schedule_is_found() {
    fails(Panic, "unheard", || {
        let value = Arc::new(AtomicUsize::new(0));
        let theirs = Arc::clone(&value);
        thread::spawn(move || assert!(theirs.load(SeqCst) != 2, "unheard"));
        (1..=3).for_each(|next| value.store(next, SeqCst));
    });
}

#[test]
fn joining_one_panic_does_not_excuse_another() {
    fails(Panic, "second", || {
        assert!(thread::spawn(|| panic!("first")).join().is_err());
        thread::spawn(|| panic!("second"));
    });
}

#[test]
fn a_panic_that_a_join_passes_on_is_told_in_its_own_words() {
    fails(Panic, "the cause", || thread::spawn(|| panic!("the cause")).join().unwrap());
}

#[test]
fn an_unwind_that_skips_the_hook_is_a_failure() {
    fails(Panic, "panics", || resume_unwind(Box::new(())));
    fails(Panic, "panics", || drop(thread::spawn(|| resume_unwind(Box::new(())))));
}

#[test]
fn a_bug_after_a_caught_panic_is_found() {
    fails(Panic, "an update is lost", || {
        assert!(catch_unwind(|| panic!("caught")).is_err());
        lost_update();
    });
}

#[test]
fn only_the_thread_that_unwinds_is_panicking() {
    has_outcomes(&[0, 1, 2], || {
        let (stage, mutex) = (AtomicUsize::new(0), Mutex::new(()));
        let unwind = || {
            let _steps = OnDrop(|| {
                stage.store(thread::panicking().into(), SeqCst);
                stage.store(2, SeqCst);
            });
            panic!("caught");
        };
        let watch = || {
            let (_guard, stage) = (mutex.lock(), stage.load(SeqCst));
            assert!(!thread::panicking());
            stage
        };
        let (_, seen) = race(|| catch_unwind(unwind).is_err(), watch);
        assert!(!mutex.is_poisoned());
        seen
    });
}

#[test]
fn a_panic_poisons_the_lock_that_it_holds() {
    has_outcomes(&[0, 1], || {
        let mutex = Mutex::new(());
        let poison = || {
            let _guard = mutex.lock();
            panic!("caught");
        };
        race(|| catch_unwind(poison).is_err(), || mutex.lock().is_err()).1.into()
    });
}

fn deadlock_while_unwinding() {
    fails(Deadlock, "the cause", || {
        let _stuck = OnDrop(|| _ = Barrier::new(2).wait());
        panic!("the cause");
    });
}

#[test]
fn a_run_that_ends_while_unwinding_does_not_upset_the_next_model() {
    // Other tests may share this OS thread.
    let test = std::thread::spawn(|| {
        deadlock_while_unwinding();
        passes(|| assert!(!thread::panicking()));
        fails(Panic, "an update is lost", lost_update);
    });
    test.join().unwrap();
}

#[test]
fn a_run_that_ends_while_unwinding_does_not_leave_the_caller_panicking() {
    deadlock_while_unwinding();
    assert!(!std::thread::panicking());
}
