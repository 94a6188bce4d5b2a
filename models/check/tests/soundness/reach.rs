//! A reduction that stops acting changes no verdict. It shows only in the number of states.

#[path = "../../benches/plain/rows.rs"]
mod rows;

use bagcheck::{Limits, Verdict};

/// By program, its threads and about twice the states that it has: as a program, and as a closure.
const CEILINGS: &[(&str, usize, [u64; 2])] = &[
    ("ticket", 10, [0, 0]),
    ("apart", 12, [0, 0]),
    ("ttas", 8, [0, 0]),
    ("tas", 8, [0, 0]),
    ("treiber", 3, [0, 0]),
    ("locked", 7, [0, 0]),
    ("slots", 4, [0, 0]),
    ("mcs", 4, [0, 0]),
    ("clh", 5, [0, 0]),
    ("seqlock", 5, [0, 0]),
    ("barrier", 4, [0, 0]),
    ("ring", 5, [0, 0]),
    ("deque", 4, [0, 0]),
    ("refcount", 8, [0, 0]),
    ("pool", 6, [0, 0]),
];

#[test]
fn plain_programs_keep_below_their_ceilings() {
    let (limits, mut excesses) = (Limits { workers: 1, ..Limits::default() }, Vec::new());
    for &(name, threads, ceilings) in CEILINGS {
        let row = rows::rows().into_iter().find(|row| row.name == name).unwrap();
        assert!(threads <= row.threads, "{name} is larger than in the benchmark");
        for (search, ceiling) in [row.ways.0].into_iter().chain(row.ways.1).zip(ceilings) {
            let (verdict, states) = search(threads, &limits);
            assert_eq!(verdict, Verdict::Exhausted, "{name}");
            excesses.extend((states > ceiling).then_some((name, states, ceiling)));
        }
    }
    assert_eq!(excesses, []);
}
