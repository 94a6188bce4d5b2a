//! How long plain code takes to exhaust under weak memory, with one worker and no hints.
//!
//! `cargo bench -p bagcheck --bench plain` prints the table in docs/REACH.md. `-- mcs=6 pool=4` runs only
//! those programs, with those numbers of threads. `BAGCHECK_SECONDS` is the budget of each.

mod pool;
mod programs;

use std::time::{Duration, Instant};

use bagcheck::closure::Builder;
use bagcheck::{Adapter, Engine, Limits, Memory, Model, Plan, Scenario, Verdict, Word};
use bagcheck_sync::thread;
use programs::*;

/// How a search ended, and how many states it had.
type Searched = (Verdict, u64);
type Search = fn(usize, &Limits) -> Searched;

struct Row {
    name: &'static str,
    threads: usize,
    /// As a [`Model`], and if it can be, as a closure that spawns its threads.
    ways: (Search, Option<Search>),
}

fn row<P: Program>(name: &'static str, threads: usize) -> Row {
    Row { name, threads, ways: (as_model::<P>, Some(as_closure::<P>)) }
}

fn rows() -> Vec<Row> {
    vec![
        row::<Counter>("trivial", 1),
        row::<TicketLock>("ticket", 10),
        row::<OwnWords>("apart", 12),
        row::<SpinLock<true>>("ttas", 8),
        row::<SpinLock<false>>("tas", 8),
        row::<TreiberStack>("treiber", 3),
        row::<TreiberStack>("treiber", 4),
        row::<Counter>("locked", 7),
        row::<Slots>("slots", 5),
        row::<McsLock>("mcs", 5),
        row::<ClhLock>("clh", 6),
        row::<SeqLock>("seqlock", 6),
        row::<Barrier>("barrier", 6),
        row::<Ring>("ring", 7),
        row::<Deque>("deque", 6),
        row::<RefCount>("refcount", 8),
        Row { name: "pool", threads: 6, ways: (as_scenario, None) },
    ]
}

fn play<P: Program>(program: &P, leads: bool) {
    if leads { program.lead() } else { program.run() }
}

fn parts<P: Program>(threads: usize) -> impl Iterator<Item = bool> {
    (0..threads).map(|thread| P::HAS_LEADER && thread == 0)
}

fn explore(model: &Model, limits: &Limits) -> Searched {
    let report = Engine::Explore(Memory::Weak).run(model, limits).expect("a verdict");
    (report.verdict, report.states)
}

fn as_model<P: Program>(threads: usize, limits: &Limits) -> Searched {
    let run = |program: &P, &leads: &bool| {
        play(program, leads);
        Vec::new()
    };
    let parts = parts::<P>(threads).collect();
    explore(&Model::program(move || P::new(threads), parts, run, |_| Vec::new()), limits)
}

fn as_closure<P: Program>(threads: usize, limits: &Limits) -> Searched {
    let report = Builder::new().limits(limits.clone()).run(move || {
        let program = bagcheck_sync::Arc::new(P::new(threads));
        let spawn = |leads| {
            let program = program.clone();
            thread::spawn(move || play(&*program, leads))
        };
        let handles = Vec::from_iter(parts::<P>(threads).map(spawn));
        handles.into_iter().for_each(|handle| handle.join().unwrap());
    });
    let report = report.expect("a verdict");
    (report.verdict, report.states)
}

fn as_scenario(threads: usize, limits: &Limits) -> Searched {
    let scenario =
        Scenario::parse(&format!("{threads}x borrow requite"), 2, &Word::BAG).expect("a scenario");
    explore(&Adapter::of::<pool::Pool>("pool").model(&Plan::One(scenario), false), limits)
}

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
