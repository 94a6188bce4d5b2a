//! Standard litmus tests, with RC11's answers. An ordering that is not written is Relaxed.
//!
//! Each row has a name, a program, and an outcome: what each thread sees, and after `=>` the last
//! values of `x` and `y` if they matter.

use bagcheck::closure::Builder;
use bagcheck::explore::Reduction;
use bagcheck::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use bagcheck::sync::atomic::{AtomicPtr, AtomicU64};
use bagcheck::sync::cell::Plain;
use bagcheck::sync::{Mutex, OnceLock, thread};
use bagcheck::{Memory, Outcome, Property, Verdict};
use itertools::Itertools;

use crate::axioms;
use crate::program::{DONE, Program};
use crate::{explore, explore_without, threads};

type Row = (&'static str, &'static str, &'static str);

/// RC11 allows these, with C++20's release sequences, and sequential consistency does not.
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
    // The SeqCst order need not follow the flow of data.
    ("Z6.U", "store x 1 sc; store y 1 rel | add y 1 sc; load y | store y 3 sc; load x sc", " | 1 3 | 0"),
    ("MP+sc data", "store x 1 sc; store y 1 | load y; load x sc", " | 1 0"),
    ("ISA2+fences", "store x 1; fence sc; store y 1 | load y; store z 1 | load z; fence sc; load x", " | 1 | 1 0"),
    // Reading a write with SeqCst does not make it SeqCst.
    ("SB+read back", "store x 1 rel; load x sc; load y sc | store y 1 sc; load x sc", "1 0 | 0"),
    ("IRIW+sc readers", "store x 1 | store y 1 | load x sc; load y sc | load y sc; load x sc", " | | 1 0 | 1 0"),
    ("IRIW+acq+sc", "store x 1 sc | store y 1 sc | load x acq; load y sc | load y acq; load x sc", " | | 1 0 | 1 0"),
    ("RWC+sc+fence", "store x 1 | load x; fence sc; load y | store y 1 sc; load x sc", " | 1 0 | 0"),
    ("RWC+released at its own word", "store x 1 sc; store x 2 rel | load x acq; load y sc | store y 1 sc; load x sc", " | 2 0 | 0"),
    // A lock is no fence, and a `try_lock` that fails is a Relaxed load.
    ("SB+two mutexes", "store x 1; lock m 1; unlock m; load y | store y 1; lock n 1; unlock n; load x", "0 0 | 0 0"),
    ("stale try_lock", "lock m 1; unlock m; store x 1 | load x; try_lock m 2; unlock m", "0 | 1 50"),
    ("SB+try_lock", "lock m 1; unlock m; load x sc | store x 1 sc; try_lock m 2; unlock m", "0 0 | 50"),
    ("MP+failed try_lock", "store x 1; lock m 1; unlock m | try_lock m 2; unlock m; load x", "0 | 50 0"),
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
    ("Z6.U+another place", "store x 1 sc; store y 1 rel | load y acq; store z 1 sc | store z 2 sc; load x sc", " | 1 | 0 => 1 1 2"),
    ("RWC+by way of another word", "store x 1 sc | load x acq; store z 1 rel | load z acq; load x sc; load y sc | store y 1 sc; load x sc", " | 1 | 1 1 0 | 0"),
    ("RWC+released after a cell", "store x 1 sc; read c; store x 2 rel | load x acq; load y sc | store y 1 sc; load x sc", "0 | 2 0 | 0"),
    ("RWC+sc+acq+fence", "store x 1 rel | load x acq; fence sc; load y | store y 1 sc; load x sc", " | 1 0 | 0"),
    ("fences through a Relaxed read", "store x 1; fence sc; store z 1 rel | load z acq; store y 1 | load y; fence sc; load x", " | 1 | 1 0"),
    ("3.SB+fences", "store x 1; fence sc; load y | store y 1; fence sc; load z | store z 1; fence sc; load x", "0 | 0 | 0"),
    ("MP+try_lock", "lock m 1; unlock m; store x 1 rel | load x acq; try_lock m 2; unlock m", "0 | 1 50"),
    ("SB+try_lock+fences", "lock m 1; unlock m; fence sc; load x | store x 1; fence sc; try_lock m 2; unlock m", "0 0 | 50"),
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

fn check(rows: &[Row], is_allowed: bool) {
    for &(name, text, wanted) in rows {
        let program = Program::parse(text);
        let right = axioms::enumerate(&program);
        assert_eq!(shows(&right.outcomes, wanted), is_allowed, "{name} by the axioms");
        for off in [&[][..], &[Reduction::Constants]] {
            right.assert_matches(&explore_without(&program.model(), Memory::Weak, off), name);
        }
        assert!(!reaches(text, Memory::Sc, wanted), "{name} under sc");
    }
}

#[test]
fn allowed_outcomes_are_reached() {
    check(ALLOWED, true);
}

#[test]
fn forbidden_outcomes_are_not() {
    check(FORBIDDEN, false);
}

#[test]
fn load_buffering_is_omitted() {
    assert!(!reaches("load x; store y 1 | load y; store x 1", Memory::Weak, "1 | 1"));
}

#[test]
fn waking_a_thread_is_no_fence() {
    for (between, wanted) in [("enlist; unpark; park", "1 0 | 0"), ("notify_all", "0 | 0")] {
        let text = format!("store x 1; {between}; load y | store y 1; fence sc; load x");
        assert!(reaches(&text, Memory::Weak, wanted), "{text}");
    }
}

#[test]
fn spawning_and_joining_are_no_fences() {
    let report = Builder::new().run(|| {
        let (x, y) = (&AtomicU64::new(0), &AtomicU64::new(0));
        let buffer = |mine: &AtomicU64, theirs: &AtomicU64| {
            thread::scope(|scope| scope.spawn(|| mine.store(1, SeqCst)).join().unwrap());
            theirs.load(Acquire)
        };
        thread::scope(|scope| {
            let other = scope.spawn(move || buffer(y, x));
            assert_ne!((buffer(x, y), other.join().unwrap()), (0, 0));
        });
    });
    assert_eq!(report.unwrap().failure().map(Property::from), Some(Property::Panic));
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
