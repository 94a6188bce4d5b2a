//! Models of the bag use an ideal parker. This checks the real one against that ideal.
//!
//! Each test lists every outcome that the ideal allows, and the search must find exactly those.

#[allow(dead_code)]
#[path = "../../../bag/src/sync/parker.rs"]
mod parker;

// What `parker` takes from its parent. `Wake` needs std's own `Arc`.
use bagcheck_sync::atomic::AtomicU32;
use bagcheck_sync::time::Instant;
use bagcheck_sync::{hint, thread, thread_local};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use std::collections::BTreeSet;
use std::time::Duration;

use bagcheck::explore::{Tuning, Weakening};
use bagcheck::{Engine, Limits, Memory, Model, Property, Report, Verdict};
use bagcheck_sync::cell::Plain;
use parker::{Deadline, Parker};

const TIMEOUT: Duration = Duration::from_secs(30);

type Sleeper = fn() -> Vec<bool>;

fn explore(sleeper: Sleeper, memory: Memory, weakening: Option<Weakening>) -> Report {
    let run = move |_: &AtomicU32, _: &&str| sleeper().into_iter().map(u64::from).collect();
    // A parker is made by its own thread, but explore refuses a set-up that shares nothing.
    let model = Model::program(|| AtomicU32::new(0), vec!["sleeper"], run, |_| vec![]);
    let tuning = Tuning { weakening, ..Tuning::default() };
    let limits = Limits { workers: 1, time: Duration::from_secs(60), tuning, ..Limits::default() };
    Engine::Explore(memory).run(&model, &limits).unwrap()
}

#[track_caller]
fn assert_outcomes(sleeper: Sleeper, allowed: &[&[bool]]) {
    for memory in [Memory::Sc, Memory::Weak] {
        let report = explore(sleeper, memory, None);
        assert_eq!(report.verdict, Verdict::Exhausted, "{memory}: {:?}", report.violation);
        let found: BTreeSet<Vec<bool>> =
            report.outcomes.iter().map(|rows| rows[0].iter().map(|&n| n == 1).collect()).collect();
        assert_eq!(found, allowed.iter().map(|outcome| outcome.to_vec()).collect(), "{memory}");
    }
}

/// Starts a thread that writes a note and then wakes the parker.
fn wake_with_a_note(parker: &Parker) -> Arc<Plain<bool>> {
    let note = Arc::new(Plain::new(false));
    let (theirs, waker) = (Arc::clone(&note), parker.waker().clone());
    thread::spawn(move || {
        theirs.replace(true);
        waker.wake();
    });
    note
}

/// Starts a thread that unparks this one behind the parker's back.
fn disturb() {
    let sleeper = thread::current();
    thread::spawn(move || sleeper.unpark());
}

fn park_and_read_the_note() -> Vec<bool> {
    let parker = Parker::current();
    let note = wake_with_a_note(&parker);
    vec![parker.park(Deadline::NEVER), note.get()]
}

fn poll(parker: &Parker) -> bool {
    parker.park(Deadline::after(Duration::ZERO))
}

#[test]
fn a_wake_before_or_during_park_is_received_with_the_wakers_writes() {
    assert_outcomes(park_and_read_the_note, &[&[true, true]]);
}

#[test]
fn a_reused_parker_is_as_good_as_new() {
    assert_outcomes(
        || [park_and_read_the_note(), park_and_read_the_note()].concat(),
        &[&[true; 4]],
    );
}

#[test]
fn park_does_not_return_without_a_wake() {
    let sleeper = || {
        disturb();
        vec![Parker::current().park(Deadline::NEVER)]
    };
    let patient = || vec![Parker::current().park(Deadline::after(Duration::MAX))];
    for sleeper in [sleeper, patient] {
        for memory in [Memory::Sc, Memory::Weak] {
            assert_eq!(explore(sleeper, memory, None).property(), Some(Property::Deadlock));
        }
    }
}

#[test]
fn a_timeout_returns_false_and_is_never_early() {
    let sleeper = || {
        disturb();
        let start = Instant::now();
        vec![Parker::current().park(Deadline::after(TIMEOUT)), start.elapsed() >= TIMEOUT]
    };
    assert_outcomes(sleeper, &[&[false, true]]);
    assert_outcomes(|| vec![poll(&Parker::current())], &[&[false]]);
}

#[test]
fn a_wake_that_races_with_a_timeout_is_received_exactly_once() {
    let sleeper = || {
        let parker = Parker::current();
        let note = wake_with_a_note(&parker);
        let in_time = parker.park(Deadline::after(TIMEOUT));
        let late = !in_time && parker.park(Deadline::NEVER);
        vec![in_time, late, note.get(), poll(&parker)]
    };
    assert_outcomes(sleeper, &[&[true, false, true, false], &[false, true, true, false]]);
}

#[test]
fn a_nested_wait_does_not_take_the_outer_ones_wake() {
    let sleeper = || {
        let (outer, inner) = (Parker::current(), Parker::current());
        wake_with_a_note(&outer);
        vec![inner.park(Deadline::after(TIMEOUT)), outer.park(Deadline::NEVER)]
    };
    assert_outcomes(sleeper, &[&[false, true]]);
}

#[test]
fn weakening_any_ordering_is_a_data_race() {
    let sites = explore(park_and_read_the_note, Memory::Weak, None).sites;
    let weakenings: Vec<_> = (sites.iter().filter(|site| site.file.ends_with("sync/parker.rs")))
        .flat_map(|site| site.weaker().iter().map(|&to| Weakening { site: site.clone(), to }))
        .collect();
    assert_eq!(weakenings.len(), 2, "one Release and one Acquire: {weakenings:?}");
    for weakening in weakenings {
        let report = explore(park_and_read_the_note, Memory::Weak, Some(weakening.clone()));
        assert_eq!(report.property(), Some(Property::DataRace), "{weakening:?}");
    }
}
