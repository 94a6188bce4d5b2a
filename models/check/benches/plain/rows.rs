//! Each program, and the ways in which it is given to the engine.

#[path = "pool.rs"]
mod pool;
#[path = "programs.rs"]
mod programs;

use bagcheck::closure::Builder;
use bagcheck::{Adapter, Engine, Limits, Memory, Model, Plan, Scenario, Verdict, Word};
use bagcheck_sync::thread;
use programs::*;

/// How a search ended, and how many states it had.
pub type Searched = (Verdict, u64);
pub type Search = fn(usize, &Limits) -> Searched;

pub struct Row {
    pub name: &'static str,
    pub threads: usize,
    /// As a [`Model`], and if it can be, as a closure that spawns its threads.
    pub ways: (Search, Option<Search>),
}

fn row<P: Program>(name: &'static str, threads: usize) -> Row {
    Row { name, threads, ways: (as_model::<P>, Some(as_closure::<P>)) }
}

pub fn rows() -> Vec<Row> {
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
