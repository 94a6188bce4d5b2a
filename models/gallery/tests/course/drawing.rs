//! What a page is given to draw agrees with the steps beside it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use bagcheck::closure::Builder;
use bagcheck::explore::graph;
use bagcheck::report::{Activity, Claim, Contents, Counterexample, Row, Trace, html};
use bagcheck::{Adapter, Memory};
use bagcheck_gallery::faults::Fault;
use bagcheck_gallery::{bugs, course};
use bagcheck_sync::atomic::{AtomicBool, AtomicU32};
use bagcheck_sync::{Mutex, thread};

use crate::{counterexample, lesson, limits};

pub fn failure(subject: Adapter, entries: u8, text: &str) -> Counterexample {
    let scenario = subject.scenario(text, entries).unwrap();
    Counterexample::find(&subject, &scenario, Memory::Sc, &limits()).expect("it has a fault")
}

fn bug(number: u8) -> Adapter {
    bugs::BUGS.iter().find(|bug| bug.number == number).unwrap().faulty
}

/// Four threads open a connection each, under a limit of three.
pub fn over_capacity() -> Counterexample {
    failure(bug(20), 3, "4x borrow")
}

/// A requite spins behind a borrower that has not gone to sleep.
pub fn spinning() -> Counterexample {
    failure(bug(4), 1, "borrow requite | borrow")
}

/// The page of a plain closure with four threads, one of which sees a flag and not its message.
pub fn closure_page() -> String {
    let report = Builder::new().limits(limits()).memory(Memory::Weak).run(|| {
        let message = AtomicU32::new(0);
        let ready = AtomicBool::new(false);
        let visits = Mutex::new(0);
        thread::scope(|scope| {
            scope.spawn(|| {
                message.store(42, Relaxed);
                ready.store(true, Relaxed);
            });
            scope.spawn(|| *visits.lock().unwrap() += 1);
            scope.spawn(|| {
                *visits.lock().unwrap() += 1;
                if ready.load(Relaxed) && *visits.lock().unwrap() == 2 {
                    assert_eq!(message.load(Relaxed), 42, "the message is missing");
                }
            });
        });
    });
    report.unwrap().counterexample.expect("it has a fault").page()
}

/// The number of the last row whose text starts so.
pub fn step(trace: &Trace, start: &str) -> usize {
    trace.rows.iter().rposition(|row| row.text.starts_with(start)).expect("there is such a row") + 1
}

#[test]
fn every_connection_that_counts_against_the_limit_is_on_the_board() {
    let Counterexample { saved, trace } = over_capacity();
    assert!(saved.violation.message.starts_with("4 connections"), "{}", saved.violation);
    let mut begun = 0;
    for row in &trace.rows {
        begun += usize::from(row.text == "begins to connect");
        let open = row.board.entries.values().filter(|entry| entry.open).count();
        assert_eq!(open + row.board.connecting.as_ref().map_or(0, Vec::len), begun, "{row:?}");
    }
    assert_eq!(begun, 4);
}

#[test]
fn a_spin_has_its_waiter_beside_it() {
    let planted = failure(Fault::SpinningRequite.subject(), 1, "borrow requite | borrow");
    for found in [spinning(), planted] {
        let board = &found.trace.rows.last().unwrap().board;
        assert_eq!(board.threads[&1].activity, Activity::Spinning, "{found}");
        assert_eq!(board.waiters, [2], "{found}");
    }
}

#[test]
fn an_entry_is_claimed_from_the_step_that_takes_it() {
    let claim =
        |trace: &Trace, step: usize, thread| trace.rows[step - 1].board.threads[&thread].claim;
    let handoff = counterexample(&lesson("handoff")).trace;
    let taking = step(&handoff, "CAS busy");
    assert_eq!(claim(&handoff, taking, handoff.rows[taking - 1].thread), Some(Claim::Entry(0)));
    assert_eq!(claim(&handoff, step(&handoff, "wakes thread 2"), 2), Some(Claim::Entry(0)));

    // The run fails before the call can return.
    let aba = counterexample(&lesson("aba")).trace;
    assert_eq!(claim(&aba, step(&aba, "CAS"), 1), Some(Claim::Unsettled));

    // Thread 2 takes a lock, and gets nothing.
    let wakeup = counterexample(&lesson("wakeup")).trace;
    assert!(
        wakeup.rows.iter().filter_map(|row| row.board.threads.get(&2)).all(|it| it.claim.is_none())
    );
}

#[test]
fn an_entry_that_is_rightly_held_is_on_its_way_to_nobody_else() {
    // Each borrow begins by counting itself, perhaps while the other thread holds the entry.
    let (subject, mut claims) = (bug(4), 0);
    let scenario = subject.scenario("2x borrow requite", 1).unwrap();
    let model = subject.model(&scenario.clone().into(), false);
    for arrow in graph(&model, Memory::Sc, &limits()).unwrap().0.into_iter().flatten() {
        let trace = Trace::new(&subject, &scenario, &arrow.replay.records);
        for Row { board, .. } in &trace.rows {
            if board.threads.values().any(|thread| thread.claim == Some(Claim::Entry(0))) {
                assert_eq!(board.entries[&0].holders, [0; 0]);
                claims += 1;
            }
        }
    }
    assert!(claims > 0);
}

#[test]
fn values_are_what_the_steps_say() {
    let mut compared = 0;
    for lesson in course::all() {
        let trace = counterexample(&lesson).trace;
        let mut values: BTreeMap<&str, &Contents> =
            trace.values.iter().map(|it| (&*it.name, &it.contents)).collect();
        for row in &trace.rows {
            values.extend(row.changes.iter().map(|it| (&*it.name, &it.contents)));
            let words: Vec<_> =
                row.text.split(' ').map(|it| it.trim_end_matches([':', ','])).collect();
            let (name, said) = match words[..] {
                _ if row.note.is_some() => continue,
                ["stores" | "loads", name, "=", value, _]
                | ["CAS", "fails", name, "is", value, _]
                | ["CAS" | "updates", name, _, "->", value, _] => {
                    (name, Contents::Value(value.into()))
                }
                ["locks", name] => (name, Contents::LockedBy(row.thread)),
                ["unlocks", name] => (name, Contents::Unlocked),
                ["writes", name] => (name, Contents::WrittenBy(row.thread)),
                _ => continue,
            };
            assert_eq!(values.get(name), Some(&&said), "lesson {}: {}", lesson.number, row.text);
            compared += 1;
        }
    }
    assert!(compared > 50, "only {compared} steps were understood");
}

#[test]
fn a_stale_read_is_paired_with_the_write_that_it_misses() {
    let found = counterexample(&lesson("fences"));
    let pairs: Vec<_> = found.trace.missed.iter().map(|it| (it.write, it.read)).collect();
    assert_eq!(pairs, [(step(&found.trace, "stores busy"), step(&found.trace, "CAS fails"))]);
    assert!(html::picture(&found).contains(&format!("MISSED by step {}", pairs[0].1)));
}
