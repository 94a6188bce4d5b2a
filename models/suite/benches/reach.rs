//! How far and how fast `explore` gets, beside unbounded loom and shuttle's depth-first search.
//!
//! `cargo bench -p bagcheck-suite --bench reach` prints the tables of docs/REACH.md. Add
//! `-- frontier` for the largest scenarios, which take minutes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bagcheck::Memory::{Sc, Weak};
use bagcheck::{Engine, Limits, Memory, Plan, Profile, Report};
use bagcheck_modelled::ConcurrentBag;
use bagcheck_suite::BAG;

/// How long loom and shuttle get: this, or 100 times what `explore` took if that is more.
const PATIENCE: Duration = Duration::from_secs(5);

fn main() {
    let one = |entries, text| Plan::from(BAG.scenario(text, entries).expect("a valid scenario"));
    if std::env::args().any(|argument| argument == "frontier") {
        return reach(&[
            (one(1, "8x borrow requite"), Sc),
            (one(2, "7x borrow requite"), Sc),
            (one(2, "8x borrow requite"), Sc),
            (one(1, "5x borrow requite"), Weak),
            (one(1, "6x borrow requite"), Weak),
        ]);
    }
    beside_the_others();
    reach(&[
        (one(2, "4x borrow_cancel requite"), Sc),
        (
            one(
                2,
                "borrow_cancel requite | borrow_timeout requite | borrow remove | reserve remove add",
            ),
            Sc,
        ),
        (one(2, "3x borrow requite borrow requite"), Sc),
        (one(2, "3x borrow_cancel requite borrow_timeout requite"), Sc),
        (one(2, "5x borrow requite"), Sc),
        (one(1, "4x borrow requite"), Weak),
    ]);
}

fn explore(plan: &Plan, memory: Memory) -> Report {
    let limits = Limits { time: Duration::from_secs(90), ..Profile::Default.limits() };
    Engine::Explore(memory).run(&BAG.model(plan, false), &limits).expect("the bag can be checked")
}

fn reach(plans: &[(Plan, Memory)]) {
    println!(
        "| Scenario | Entries | Memory | Verdict | States | Time |\n|---|--:|---|---|--:|--:|"
    );
    for (plan, memory) in plans {
        let Report { verdict, states, seconds, .. } = explore(plan, *memory);
        let (text, entries) = (plan.to_string().replace('|', "\\|"), plan.entries());
        println!("| `{text}` | {entries} | {memory} | {verdict} | {states} | {seconds:.2} s |");
    }
}

fn beside_the_others() {
    println!(
        "| Threads on one entry | explore, sc | explore, weak | loom, no bound | shuttle DFS |"
    );
    println!("|--:|--:|--:|--:|--:|");
    for threads in [2, 3] {
        let plan = BAG
            .scenario(&format!("{threads}x borrow requite"), 1)
            .expect("a valid scenario")
            .into();
        let [sc, weak] = [Sc, Weak].map(|memory| {
            let mut times = [(); 5].map(|()| explore(&plan, memory).seconds);
            times.sort_by(f64::total_cmp);
            times[2]
        });
        let budget = PATIENCE.max(Duration::from_secs_f64(100.0 * sc.max(weak)));
        // loom has a weak memory model, and shuttle does not.
        let loom = against(weak, budget, |runs| with_loom(threads, budget, runs));
        let shuttle = against(sc, budget, |runs| with_shuttle(threads, budget, runs));
        println!("| {threads} | {:.1} ms | {:.1} ms | {loom} | {shuttle} |", sc * 1e3, weak * 1e3);
    }
    println!();
}

fn against(ours: f64, budget: Duration, search: impl FnOnce(Arc<AtomicU64>)) -> String {
    let (start, runs) = (Instant::now(), Arc::default());
    search(Arc::clone(&runs));
    let (taken, runs) = (start.elapsed(), runs.load(Relaxed));
    let (seconds, ratio) = (taken.as_secs_f64(), taken.as_secs_f64() / ours);
    if taken < budget {
        format!("{seconds:.3} s, {runs} executions ({ratio:.0}x)")
    } else {
        format!("unfinished at {seconds:.0} s, {runs} executions (over {ratio:.0}x)")
    }
}

/// The model that a user of loom or shuttle would write: no harness, no monitor and no joins.
fn model(threads: usize, runs: &AtomicU64, spawn: impl Fn(Box<dyn FnOnce() + Send>)) {
    runs.fetch_add(1, Relaxed);
    let bag = Arc::new(ConcurrentBag::new());
    bag.add(0).expect("the bag is open");
    let round = move || *bag.borrow().expect("the bag is open") += 1;
    (1..threads).for_each(|_| spawn(Box::new(round.clone())));
    round();
}

fn with_loom(threads: usize, budget: Duration, runs: Arc<AtomicU64>) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_permutations) = (None, None);
    (builder.max_duration, builder.checkpoint_interval) = (Some(budget), 100);
    builder.check(move || model(threads, &runs, |body| drop(loom::thread::spawn(body))));
}

fn with_shuttle(threads: usize, budget: Duration, runs: Arc<AtomicU64>) {
    let mut config = shuttle::Config::new();
    (config.max_time, config.silence_warnings) = (Some(budget), true);
    shuttle::Runner::new(shuttle::scheduler::DfsScheduler::new(None, false), config)
        .run(move || model(threads, &runs, |body| drop(shuttle::thread::spawn(body))));
}
