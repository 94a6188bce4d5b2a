//! Standard litmus tests, with C++20's answers. An ordering that is not written is Relaxed.
//!
//! Each row has a name, a program, and an outcome: what each thread sees, and after `=>` the last
//! values of `x` and `y` if they matter.

use bagcheck::sync::atomic::AtomicPtr;
use bagcheck::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use bagcheck::sync::cell::Plain;
use bagcheck::sync::{Mutex, OnceLock};
use bagcheck::{Memory, Outcome, Property, Verdict};
use itertools::Itertools;

use crate::axioms::{self, SeqCstOrder};
use crate::program::{DONE, Program};
use crate::{explore, threads};

type Row = (&'static str, &'static str, &'static str);

/// C++20 allows these, and sequential consistency does not.
#[rustfmt::skip]
const ALLOWED: &[Row] = &[
    ("SB", "store x 1; load y | store y 1; load x", "0 | 0"),
    ("SB+rel+acq", "store x 1 rel; load y acq | store y 1 rel; load x acq", "0 | 0"),
    ("SB+sc+acq", "store x 1 sc; load y sc | store y 1 sc; load x acq", "0 | 0"),
    ("SB+one fence", "store x 1; fence sc; load y | store y 1; load x", "0 | 0"),
    ("SB+acqrel fences", "store x 1; fence acqrel; load y | store y 1; fence acqrel; load x", "0 | 0"),
    ("SB+swaps", "swap x 1 acqrel; load y acq | swap y 1 acqrel; load x acq", "0 0 | 0 0"),
    ("SB+stale failed CAS", "store x 1; cas y 1 2 sc rlx | store y 1; cas x 1 2 sc rlx", "50 | 50"),
    ("SB+sc to a third word", "store x 1; store z 1 sc; load y | store y 1; store z 2 sc; load x", "0 | 0"),
    ("MP", "store x 1; store y 1 | load y; load x", " | 1 0"),
    ("MP+rel", "store x 1; store y 1 rel | load y; load x", " | 1 0"),
    ("MP+acq", "store x 1; store y 1 | load y acq; load x", " | 1 0"),
    ("MP+early acquire fence", "store x 1; store y 1 rel | fence acq; load y; load x", " | 1 0"),
    ("MP+early release fence", "fence rel; store x 1; store y 1 | load y acq; load x", " | 1 0"),
    ("MP+late fence", "store x 1; store y 1; fence sc | load y; fence sc; load x", " | 1 0"),
    ("MP+relaxed failed CAS", "store x 1; store y 1 rel | cas y 0 2 acq rlx; load x", " | 51 0"),
    ("RS+own store", "store x 1; store y 1 rel; store y 2 | load y acq; load x", " | 2 0"),
    ("RS+other's store", "store x 1; store y 1 rel | load y; store y 2 | load y acq; load x", " | 1 | 2 0"),
    ("WRC", "store x 1 | load x; store y 1 | load y acq; load x", " | 1 | 1 0"),
    ("IRIW+acq", "store x 1 rel | store y 1 rel | load x acq; load y acq | load y acq; load x acq", " | | 1 0 | 1 0"),
    ("2+2W", "store x 1 rel; store y 2 rel | store y 1 rel; store x 2 rel", " | => 1 1"),
    ("S", "store x 2; store y 1 | load y; store x 1", " | 1 => 2 1"),
    ("R", "store x 1 rel; store y 1 rel | store y 2 rel; load x acq", " | 0 => 1 2"),
];

#[rustfmt::skip]
const FORBIDDEN: &[Row] = &[
    ("SB+sc", "store x 1 sc; load y sc | store y 1 sc; load x sc", "0 | 0"),
    ("SB+fences", "store x 1; fence sc; load y | store y 1; fence sc; load x", "0 | 0"),
    ("SB+fence+sc", "store x 1; fence sc; load y | store y 1 sc; load x sc", "0 | 0"),
    ("SB+updates", "store x 1; add z 0 acqrel; load y | store y 1; add z 0 acqrel; load x", "0 0 | 0 0"),
    ("MP+rel+acq", "store x 1; store y 1 rel | load y acq; load x", " | 1 0"),
    ("MP+fences", "store x 1; fence rel; store y 1 | load y; fence acq; load x", " | 1 0"),
    ("MP+fence+acq", "store x 1; fence rel; store y 1 | load y acq; load x", " | 1 0"),
    ("MP+rel+fence", "store x 1; store y 1 rel | load y; fence acq; load x", " | 1 0"),
    ("MP+acquiring failed CAS", "store x 1; store y 1 rel | cas y 0 2 rlx acq; load x", " | 51 0"),
    ("MP+mutex", "store x 1; lock m 1; unlock m | lock m 2; unlock m; load x", "0 | 1 0"),
    ("RS+update", "store x 1; store y 1 rel | add y 1 | load y acq; load x", " | 1 | 2 0"),
    ("CoRR", "store x 1 | load x; load x", " | 1 0"),
    ("CoRR2", "store x 1 | store x 2 | load x; load x | load x; load x", " | | 1 2 | 2 1"),
    ("CoWW", "store x 1; store x 2", " => 1 0"),
    ("CoWR", "store x 1; load x | store x 2", "2 | => 1 0"),
    ("CoRW", "load x; store x 1 | store x 2", "2 | => 2 0"),
    ("two updates", "add x 1 | add x 2", "0 | 0"),
    ("store into an update", "add x 1 | store x 2", "0 | => 1 0"),
    ("WRC+rel+acq", "store x 1 | load x; store y 1 rel | load y acq; load x", " | 1 | 1 0"),
    ("ISA2", "store x 1; store y 1 rel | load y acq; store z 1 rel | load z acq; load x", " | 1 | 1 0"),
    ("IRIW+sc", "store x 1 sc | store y 1 sc | load x sc; load y sc | load y sc; load x sc", " | | 1 0 | 1 0"),
    ("IRIW+fences", "store x 1 | store y 1 | load x; fence sc; load y | load y; fence sc; load x", " | | 1 0 | 1 0"),
    ("RWC+fences", "store x 1 | load x; fence sc; load y | store y 1; fence sc; load x", " | 1 0 | 0"),
    ("W+RWC", "store x 1; store z 1 rel | load z acq; fence sc; load y | store y 1; fence sc; load x", " | 1 0 | 0"),
    ("2+2W+sc", "store x 1 sc; store y 2 sc | store y 1 sc; store x 2 sc", " | => 1 1"),
    ("2+2W+fences", "store x 1; fence sc; store y 2 | store y 1; fence sc; store x 2", " | => 1 1"),
    ("S+rel+acq", "store x 2; store y 1 rel | load y acq; store x 1", " | 1 => 2 1"),
    ("LB+rel+acq", "load x acq; store y 1 rel | load y acq; store x 1 rel", "1 | 1"),
];

/// C++20 allows these, and `explore` does not: the SeqCst order goes against the flow of data.
#[rustfmt::skip]
const OMITTED: &[Row] = &[
    ("Z6.U", "store x 1 sc; store y 1 rel | add y 1 sc; load y | store y 3 sc; load x sc", " | 1 3 | 0"),
    ("MP+sc data", "store x 1 sc; store y 1 | load y; load x sc", " | 1 0"),
    ("ISA2+fences", "store x 1; fence sc; store y 1 | load y; store z 1 | load z; fence sc; load x", " | 1 | 1 0"),
];

fn shows(outcomes: &std::collections::BTreeSet<Outcome>, wanted: &str) -> bool {
    let numbers = |text: &str| text.split_whitespace().map(|n| n.parse().unwrap()).collect_vec();
    let (rows, last) = wanted.split_once("=>").unwrap_or((wanted, ""));
    let rows = rows.split('|').map(|row| [numbers(row), vec![DONE]].concat()).collect_vec();
    outcomes.iter().any(|outcome| {
        let (words, seen) = outcome.split_last().unwrap();
        let lengths = |rows: &[Vec<u64>]| rows.iter().map(Vec::len).collect_vec();
        assert_eq!(lengths(seen), lengths(&rows), "`{wanted}` does not fit its program");
        seen == rows && words.starts_with(&numbers(last))
    })
}

fn reaches(program: &str, memory: Memory, wanted: &str) -> bool {
    let report = explore(&Program::parse(program).model(), memory);
    assert_eq!(report.verdict, Verdict::Exhausted, "{program}");
    shows(&report.outcomes, wanted)
}

fn check(rows: &[Row], in_the_standard: bool, in_explore: bool) {
    for &(name, program, wanted) in rows {
        let standard = axioms::enumerate(&Program::parse(program), SeqCstOrder::Standard);
        assert_eq!(shows(&standard.outcomes, wanted), in_the_standard, "{name} by the axioms");
        assert_eq!(reaches(program, Memory::Weak, wanted), in_explore, "{name} under weak");
        assert!(!reaches(program, Memory::Sc, wanted), "{name} under sc");
    }
}

#[test]
fn allowed_outcomes_are_reached() {
    check(ALLOWED, true, true);
}

#[test]
fn forbidden_outcomes_are_not() {
    check(FORBIDDEN, false, false);
}

#[test]
fn a_seq_cst_order_against_the_flow_of_data_is_omitted() {
    check(OMITTED, true, false);
}

#[test]
fn load_buffering_is_omitted() {
    assert!(!reaches("load x; store y 1 | load y; store x 1", Memory::Weak, "1 | 1"));
}

#[test]
fn a_stale_failure_of_try_lock_is_omitted() {
    let program = "lock m 1; unlock m; store x 1 | load x; try_lock m 2";
    assert!(reaches(program, Memory::Weak, "0 | 0 50"));
    assert!(!reaches(program, Memory::Weak, "0 | 1 50"));
}

#[test]
fn a_light_fence_orders_only_against_a_heavy_one() {
    for (one, other, is_ordered) in [
        ("light", "heavy", true),
        ("heavy", "heavy", true),
        ("heavy", "fence sc", true),
        ("light", "light", false),
        ("light", "fence sc", false),
        ("fence acqrel", "heavy", false),
    ] {
        let program = format!("store x 1; {one}; load y | store y 1; {other}; load x");
        assert_eq!(reaches(&program, Memory::Weak, "0 | 0"), !is_ordered, "{program}");
    }
}

#[test]
fn data_races() {
    #[rustfmt::skip]
    let rows = [
        // The program, and whether it races under sc and under weak.
        ("write c 1 | write c 2", true, true),
        ("write c 1 | read c", true, true),
        ("read c | read c", false, false),
        ("write c 1; store x 1 rel | load x acq; read c", true, true),
        ("write c 1; store x 1 rel | load x acq; if 1 read c", false, false),
        ("write c 1; store x 1 | load x acq; if 1 read c", false, true),
        ("write c 1; store x 1 rel | load x; if 1 read c", false, true),
        ("read c; store x 1 | load x acq; if 1 write c 1", false, true),
        ("store x 1 rel; write c 1 | load x acq; if 1 read c", true, true),
        ("write c 1; fence rel; store x 1 | load x; fence acq; if 1 read c", false, false),
        ("lock m 1; write c 1; unlock m | lock m 2; write c 2; unlock m", false, false),
        ("lock m 1; write c 1; unlock m | lock n 2; write c 2; unlock n", true, true),
        ("lock m 1; write c 1; unlock m | read c", true, true),
        ("write c 1; init 1 | get; if 1 read c", false, false),
        // SeqCst fences order writes, and make nothing happen-before anything else.
        ("write c 1; fence sc | fence sc; read c", true, true),
        ("write c 1; fence sc; store x 1 | load x; if 1 store y 1 | load y; fence sc; if 1 read c", false, true),
        ("write c 1; light; store x 1 | load x; heavy; if 1 read c", false, true),
        // Nor does a condition variable, apart from its mutex.
        ("write c 1; notify_all; store x 1 | load x; notify_all; if 1 read c", false, true),
    ];
    for (program, under_sc, under_weak) in rows {
        for (memory, races) in [(Memory::Sc, under_sc), (Memory::Weak, under_weak)] {
            let report = explore(&Program::parse(program).model(), memory);
            assert_eq!(
                report.property(),
                races.then_some(Property::DataRace),
                "{memory}: {program}"
            );
        }
    }
}

#[test]
fn making_an_object_races_with_a_use_that_it_does_not_happen_before() {
    fn races<T: Send + Sync + 'static>(make: fn() -> T, touch: fn(&T), store: Ordering) -> bool {
        // std's OnceLock stands in for the heap, so that following the pointer needs no `unsafe`.
        let setup = || (std::sync::OnceLock::new(), AtomicPtr::<T>::default());
        let model = threads(2, setup, move |(heap, flag), me| {
            if me == 0 {
                flag.store(std::ptr::from_ref(heap.get_or_init(make)).cast_mut(), store);
            } else if !flag.load(Acquire).is_null() {
                touch(heap.get().unwrap());
            }
            0
        });
        explore(&model, Memory::Weak).property() == Some(Property::DataRace)
    }
    for (store, expected) in [(Relaxed, true), (Release, false)] {
        assert_eq!(races(|| Plain::new(1), |cell| _ = cell.get(), store), expected);
        assert_eq!(races(AtomicPtr::<u8>::default, |word| _ = word.load(Relaxed), store), expected);
        assert_eq!(races(|| Mutex::new(1), |mutex| drop(mutex.lock()), store), expected);
        assert_eq!(races(OnceLock::<u8>::new, |once| _ = once.get(), store), expected);
    }
}
