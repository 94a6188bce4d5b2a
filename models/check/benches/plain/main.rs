//! How long plain code takes to exhaust under weak memory, with one worker and no hints.
//!
//! `cargo bench -p bagcheck --bench plain` prints the table in docs/REACH.md. `-- mcs=6 pool=4` runs only
//! those programs, with those numbers of threads. `BAGCHECK_SECONDS` is the budget of each.

mod rows;

use std::time::{Duration, Instant};

use bagcheck::{Limits, Verdict};
use rows::{Row, Search, rows};

fn cells(search: Search, threads: usize, limits: &Limits) -> String {
    let start = Instant::now();
    match search(threads, limits) {
        (Verdict::Exhausted, states) => {
            format!("{states} | {:.3} s", start.elapsed().as_secs_f64())
        }
        (verdict, states) => format!("{states} | {verdict}"),
    }
}

fn main() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse().expect("a whole number"));
    let limits = Limits {
        time: Duration::from_secs(number("BAGCHECK_SECONDS").unwrap_or(30)),
        workers: number("BAGCHECK_WORKERS").unwrap_or(1) as usize,
        ..Limits::default()
    };
    let chosen = |argument: String| {
        let (name, threads) = argument.split_once('=').expect("a name, `=` and a number");
        let row = rows().into_iter().find(|row| row.name == name).expect("a program's name");
        Row { threads: threads.parse().expect("a number of threads"), ..row }
    };
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench").map(chosen));
    println!("| Program | Threads | States | Time | As a closure: states | Time |");
    println!("|---|--:|--:|--:|--:|--:|");
    for Row { name, threads, ways } in if chosen.is_empty() { rows() } else { chosen } {
        let closure = ways.1.map_or(" | ".into(), |search| cells(search, threads, &limits));
        println!("| {name} | {threads} | {} | {closure} |", cells(ways.0, threads, &limits));
    }
}
