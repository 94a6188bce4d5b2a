//! A reduction that stops acting changes no verdict. It shows only in the number of states.

#[path = "../../benches/plain/rows.rs"]
mod rows;

use bagcheck::{Limits, Verdict};

/// By program, its threads and about twice the states that it has: as a program, and as a closure.
const CEILINGS: &[(&str, usize, &[u64])] = &[
    ("ticket", 10, &[150, 150]),
    ("apart", 12, &[30, 30]),
    ("ttas", 8, &[20, 25]),
    ("tas", 8, &[3_000, 500]),
    ("treiber", 3, &[1_000, 1_000]),
    ("locked", 7, &[75, 75]),
    ("slots", 4, &[2_000, 3_000]),
    ("mcs", 4, &[2_500, 2_500]),
    ("clh", 5, &[3_000, 3_000]),
    ("seqlock", 5, &[20, 100]),
    ("barrier", 4, &[2_000, 2_000]),
    ("ring", 5, &[80, 80]),
    ("deque", 4, &[400, 1_200]),
    ("refcount", 8, &[5_000, 20_000]),
    ("pool", 6, &[1_500]),
];

#[test]
fn plain_programs_keep_below_their_ceilings() {
    let (limits, mut excesses) = (Limits { workers: 1, ..Limits::default() }, Vec::new());
    for &(name, threads, ceilings) in CEILINGS {
        let row = rows::rows().into_iter().find(|row| row.name == name).unwrap();
        assert!(threads <= row.threads, "{name} is larger than in the benchmark");
        for (search, &ceiling) in [row.ways.0].into_iter().chain(row.ways.1).zip(ceilings) {
            let (verdict, states) = search(threads, &limits);
            assert_eq!(verdict, Verdict::Exhausted, "{name}");
            excesses.extend((states > ceiling).then_some((name, states, ceiling)));
        }
    }
    assert_eq!(excesses, []);
}
