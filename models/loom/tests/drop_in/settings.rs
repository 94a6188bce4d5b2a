//! What loom's variables and its `Builder` mean to the drop-in.

use std::time::Duration;

use bagcheck_loom as loom;
use loom::model::Builder;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::child::Child;

/// Two threads each update a number this many times, in two steps. Each order leaves another number.
fn scramble(turns: u64) -> u64 {
    let number = Arc::new(AtomicU64::new(0));
    let update = move |number: &AtomicU64, me| {
        for turn in 0..turns {
            number.swap(number.load(SeqCst).wrapping_mul(31).wrapping_add(me + turn), SeqCst);
        }
    };
    let theirs = Arc::clone(&number);
    let other = loom::thread::spawn(move || update(&theirs, 1));
    update(&number, 100);
    other.join().unwrap();
    number.load(SeqCst)
}

fn vast() {
    scramble(30);
}

fn lost_update() {
    assert!(scramble(1) > 100, "an update is lost");
}

#[test]
fn the_builder_reads_loom_s_variables() {
    let Some(child) = Child::of(|| {
        let (ours, stock) = (Builder::new(), ::loom::model::Builder::new());
        macro_rules! agree {
            ($($field:ident)*) => { $(assert_eq!(ours.$field, stock.$field, stringify!($field));)* };
        }
        agree!(max_branches max_permutations max_duration preemption_bound checkpoint_file);
        agree!(checkpoint_interval expect_explicit_explore location log);
    }) else {
        return;
    };
    child.run(&[]).passes();
    let run = child.run(&[
        ("LOOM_MAX_BRANCHES", "11"),
        ("LOOM_MAX_PERMUTATIONS", "12"),
        ("LOOM_MAX_DURATION", "13"),
        ("LOOM_MAX_PREEMPTIONS", "3"),
        ("LOOM_CHECKPOINT_FILE", "file.json"),
        ("LOOM_CHECKPOINT_INTERVAL", "14"),
        ("LOOM_LOCATION", "1"),
        ("LOOM_LOG", "trace"),
    ]);
    run.passes();
}

#[test]
fn a_senseless_variable_fails_the_test_and_is_named() {
    let Some(child) = Child::of(|| loom::model(|| {})) else { return };
    for name in ["LOOM_MAX_PREEMPTIONS", "LOOM_MAX_DURATION", "LOOM_MAX_BRANCHES"] {
        child.run(&[(name, "-1")]).fails().says(name);
    }
    let most = u64::MAX.to_string();
    child.run(&[("LOOM_MAX_PREEMPTIONS", "1000"), ("LOOM_MAX_DURATION", &most)]).passes();
}

#[test]
fn no_limit_of_loom_s_hides_a_bug_that_is_cheap_to_find() {
    let Some(child) = Child::of(|| loom::model(lost_update)) else { return };
    for name in ["LOOM_MAX_PREEMPTIONS", "LOOM_MAX_PERMUTATIONS", "LOOM_MAX_BRANCHES"] {
        child.run(&[(name, "0")]).fails().says("an update is lost").says("settings.rs");
    }
}

#[test]
fn a_pass_within_a_bound_says_so_though_output_is_captured() {
    let Some(child) = Child::of(|| loom::model(vast)) else { return };
    let run = child.run(&[("LOOM_MAX_PREEMPTIONS", "1"), ("BAGCHECK_MIB", "1")]);
    run.passes().says("bounded").says("at most 1 preemption");
}

#[test]
fn a_pass_beyond_the_bound_says_so() {
    let Some(child) = Child::of(|| loom::model(|| _ = scramble(2))) else { return };
    child
        .run(&[("LOOM_MAX_PREEMPTIONS", "1"), ("RUST_TEST_NOCAPTURE", "1")])
        .passes()
        .says("exhausted");
}

#[test]
fn a_spent_budget_fails_the_test_and_says_what_to_set() {
    let Some(child) = Child::of(|| loom::model(vast)) else { return };
    let run = child.run(&[("LOOM_MAX_DURATION", "0")]).fails().says("incomplete");
    run.says("LOOM_MAX_DURATION").says("LOOM_MAX_PREEMPTIONS");
}

#[test]
#[should_panic = "incomplete"]
fn so_does_the_builder_s() {
    let mut builder = Builder::new();
    builder.max_duration = Some(Duration::ZERO);
    builder.check(vast);
}

#[test]
fn a_test_may_say_which_part_to_explore() {
    let Some(child) = Child::of(|| {
        let part = std::env::var("PART").unwrap();
        let mut builder = Builder::new();
        builder.expect_explicit_explore = part == "explicit";
        builder.check(move || {
            match part.as_str() {
                "stopped" => loom::stop_exploring(),
                "skipped" => loom::skip_branch(),
                _ => {}
            }
            vast();
            loom::explore();
            lost_update();
        });
    }) else {
        return;
    };
    child.run(&[("PART", "explicit")]).fails().says("an update is lost");
    child.run(&[("PART", "stopped")]).fails().says("an update is lost");
    child.run(&[("PART", "skipped")]).passes().says("bounded").says("asked to explore");
}

#[test]
fn a_failure_is_replayed() {
    let Some(child) = Child::of(|| loom::model(lost_update)) else { return };
    let output = child.run(&[]).fails().output;
    let file = output.split("BAGCHECK_REPLAY=").nth(1).unwrap().lines().next().unwrap();
    assert!(std::path::Path::new(file).starts_with(child.folder()), "{file}");
    let run = child.run(&[("BAGCHECK_REPLAY", file), ("LOOM_MAX_DURATION", "0")]);
    assert!(!run.fails().says("an update is lost").output.contains("new search"));
}

/// loom itself cannot give one thread two read locks.
#[test]
fn a_waiting_writer_shuts_out_no_reader() {
    loom::model(|| {
        let ours = Arc::new(loom::sync::RwLock::new(()));
        let theirs = Arc::clone(&ours);
        loom::thread::spawn(move || drop(theirs.write()));
        drop((ours.read(), ours.read()));
    });
}
