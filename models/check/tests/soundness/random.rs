//! Random small programs: `explore` against the enumerators, itself, and the other engines.

use bagcheck::explore::Reduction;
use bagcheck::{Engine, Memory, Property, Report, Scheduler, Verdict};
use fastrand::Rng;
use itertools::Itertools;

use crate::axioms;
use crate::program::Program;
use crate::{Behaviours, explore, explore_without, interleavings, limits};

/// Pieces of a thread. A capital letter stands for one of its [`OPTIONS`].
pub type Phrases = &'static [&'static str];

const OPTIONS: [(&str, &[&str]); 8] = [
    ("X", &["x", "y"]),
    ("M", &["m", "n"]),
    ("V", &["1", "2"]),
    ("B", &["0", "1"]),
    ("L", &["rlx", "acq", "sc"]),
    ("S", &["rlx", "rel", "sc"]),
    ("U", &["rlx", "acq", "rel", "acqrel", "sc"]),
    ("F", &["acq", "rel", "acqrel", "sc", "sc"]),
];

pub const ATOMICS: Phrases = &[
    "load X L",
    "load x L; load y L",
    "load y L; load x L",
    "store X V S",
    "store X B S",
    "store x V S; store y V S",
    "store x V S; load y L",
    "store y V S; load x L",
    "store x V S; fence F; load y L",
    "store y V S; fence F; load x L",
    "load y L; fence F; load x L",
    "store x V S; fence F; store y V S",
    "swap X B U",
    "add X B U",
    "cas X B V U L",
    "weak_cas X B V U L",
    "set_bit X U",
    "fence F",
    "lock m V; unlock m",
    "lock m V; store X V S; unlock m",
];

pub const CELLS: Phrases = &[
    "write c V; store x 1 S",
    "write c V; fence F; store x 1 S",
    "load x L; if 1 read c",
    "load x L; fence F; if 1 read c",
    "load x L; if 1 store y 1 S",
    "load y L; if 1 read c",
    "add x 0 U",
    "set_bit y U; if 0 write d V; if 0 store y 0 S",
    "lock m V; write d V; unlock m",
    "lock m V; read d; unlock m",
];

pub const BLOCKING: Phrases = &[
    "load X L",
    "store X V S",
    "weak_cas X B V U L",
    "lock M V",
    "lock M V; unlock m",
    "lock m V; lock n V; unlock m; unlock n",
    "lock n V; store x V S; load y L; unlock n",
    "lock m V; write c V; unlock m",
    "try_lock M V",
    "lock n V; if 0 wait n; unlock n",
    "lock m V; wait m",
    "notify_one",
    "notify_all",
    "tally V",
    "enlist; park",
    "enlist",
    "unpark",
    "park",
    "init V",
    "get",
];

pub const FENCES: Phrases =
    &["store X V S; light; load X L", "store X V S; heavy; load X L", "load X L", "store X B S"];

/// How many times the usual number of programs to try.
pub fn rounds() -> usize {
    std::env::var("SOUNDNESS_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// Puts one of its [`OPTIONS`] in place of each capital letter.
pub fn fill(text: String, random: &mut Rng) -> String {
    OPTIONS.into_iter().fold(text, |text, (letter, options)| {
        let mut pieces = text.split(letter);
        let first = pieces.next().unwrap().to_owned();
        pieces.fold(first, |text, piece| text + random.choice(options).unwrap() + piece)
    })
}

/// Programs of two or three threads, a third of them with twins, and at most `most` instructions.
pub fn programs(phrases: Phrases, most: usize, count: usize) -> impl Iterator<Item = String> {
    let mut random = Rng::with_seed(most as u64);
    let program = move || {
        let mut thread = || {
            let chosen =
                (0..random.usize(1..=2)).map(|_| random.choice(phrases).unwrap()).join("; ");
            fill(chosen, &mut random)
        };
        let mut threads = [thread(), thread(), thread()];
        if random.u8(..3) == 0 {
            threads[1] = threads[0].clone();
        }
        threads[..random.usize(2..=3)].join(" | ")
    };
    let is_small = move |text: &String| text.split([';', '|']).count() <= most;
    std::iter::repeat_with(program).filter(is_small).take(count * rounds())
}

/// Programs of this many twins, some with another thread beside them, and at most `most` instructions.
pub fn twins(
    phrases: Phrases,
    twins: usize,
    most: usize,
    count: usize,
) -> impl Iterator<Item = String> {
    let mut random = Rng::with_seed((twins * most) as u64);
    let program = move || {
        let mut thread = |longest| {
            let chosen =
                (0..random.usize(1..=longest)).map(|_| random.choice(phrases).unwrap()).join("; ");
            fill(chosen, &mut random)
        };
        let (mut threads, other) = (vec![thread(2); twins], thread(1));
        if random.u8(..3) == 0 {
            threads.insert(random.usize(..=twins), other);
        }
        threads.join(" | ")
    };
    let is_small = move |text: &String| text.split([';', '|']).count() <= most;
    std::iter::repeat_with(program).filter(is_small).take(count * rounds())
}

pub fn enumerate(program: &Program, memory: Memory) -> Behaviours {
    match memory {
        Memory::Sc => interleavings::enumerate(program),
        Memory::Weak => axioms::enumerate(program),
    }
}

/// Returns the faults that came up, so that a test can see that its programs had some.
fn against_enumerator(memory: Memory, programs: impl Iterator<Item = String>) -> Vec<Property> {
    let check = |text: String| {
        let program = Program::parse(&text);
        let report = explore(&program.model(), memory);
        let right = enumerate(&program, memory);
        right.assert_matches(&report, &text);
        right.assert_matches(&crate::by_contents(&program.model(), memory), &text);
        report.property()
    };
    programs.filter_map(check).sorted().dedup().collect()
}

#[test]
fn sc_equals_the_interleavings() {
    let all =
        programs(ATOMICS, 9, 40).chain(programs(CELLS, 9, 60)).chain(programs(BLOCKING, 10, 600));
    let found = against_enumerator(Memory::Sc, all);
    assert_eq!(found, [Property::DataRace, Property::Deadlock, Property::Panic]);
}

#[test]
fn weak_equals_the_axioms() {
    let all = programs(ATOMICS, 9, 700).chain(programs(CELLS, 9, 300));
    assert_eq!(against_enumerator(Memory::Weak, all), [Property::DataRace]);
}

/// Each catches a wrong reduction that few random programs do.
#[test]
fn programs_that_tell_near_states_apart() {
    let blocking = [
        // Taking two locks as one step.
        "lock m 1; lock n 1 | lock n 2; lock m 2",
        // Leaving a thread's tokens out of the fingerprint.
        "enlist; enlist; park; park | unpark; unpark",
        "enlist; enlist; park; park; park | unpark; unpark",
    ];
    let faults = against_enumerator(Memory::Sc, blocking.map(String::from).into_iter());
    assert_eq!(faults, [Property::Deadlock]);
    // Leaving out what a write carries.
    let threads =
        ["store x 1; fence sc; store z 1", "fence sc; store y 1 rel", "load z; load y acq; load x"];
    let orders = threads.into_iter().permutations(3);
    assert_eq!(against_enumerator(Memory::Weak, orders.map(|threads| threads.join(" | "))), []);
}

/// `Cache` is left on, since without it only the smallest programs end.
fn all_but_cache() -> Vec<Reduction> {
    crate::reductions().filter(|&reduction| reduction != Reduction::Cache).collect()
}

#[test]
fn no_reduction_changes_what_is_found() {
    let kinds = [(ATOMICS, 6, 8), (CELLS, 7, 6), (BLOCKING, 6, 14), (FENCES, 7, 3)];
    let all = kinds.into_iter().flat_map(|(phrases, most, count)| programs(phrases, most, count));
    for (text, memory) in all.cartesian_product(crate::MEMORIES) {
        let model = Program::parse(&text).model();
        let (reduced, plain) =
            (explore(&model, memory), explore_without(&model, memory, &all_but_cache()));
        let mut others = all_but_cache().into_iter().map(|reduction| vec![reduction]).collect_vec();
        // `init` can spin, and without the cache a spin never ends.
        let is_small = |report: &Report| report.states < 60 && !text.contains("init");
        others.extend(is_small(&reduced).then(|| vec![Reduction::Cache]));
        others.extend(is_small(&plain).then(|| crate::reductions().collect()));
        let reports = others.into_iter().map(|off| (explore_without(&model, memory, &off), off));
        for (report, off) in reports.chain([(reduced.clone(), vec![])]) {
            let context = format!("{memory} without {off:?}: {text}");
            assert_eq!(report.verdict, plain.verdict, "{context}");
            if plain.verdict == Verdict::Exhausted {
                assert_eq!(report.outcomes, plain.outcomes, "{context}");
                assert!(off != [Reduction::Memo] || report.states == reduced.states, "{context}");
            }
        }
    }
}

#[test]
fn weak_has_every_outcome_and_fault_of_sc() {
    for text in programs(BLOCKING, 8, 50) {
        let model = Program::parse(&text).model();
        let [sc, weak] = crate::MEMORIES.map(|memory| explore(&model, memory));
        let is_covered = sc.verdict == Verdict::Exhausted && sc.outcomes.is_subset(&weak.outcomes);
        assert!(is_covered || weak.verdict == Verdict::Failed, "{text}");
    }
}

/// The other engines run only programs in which every thread finishes.
fn finishing(count: usize) -> impl Iterator<Item = (String, Program)> {
    let all = programs(ATOMICS, 6, count).chain(programs(BLOCKING, 5, 2 * count));
    all.map(|text| (text.clone(), Program::parse(&text))).filter(|(_, program)| {
        let found = interleavings::enumerate(program);
        found.faults.is_empty()
    })
}

#[track_caller]
fn assert_within(engine: Engine, program: &Program, memory: Memory, allowed: &Program, text: &str) {
    let theirs = engine.run(&program.model(), &limits()).unwrap();
    assert!(theirs.verdict.is_green() && !theirs.outcomes.is_empty(), "{theirs:?}: {text}");
    let ours = explore(&allowed.model(), memory).outcomes;
    let extra = theirs.outcomes.difference(&ours).collect_vec();
    assert!(extra.is_empty(), "only {engine} reaches {extra:?}: {text}");
}

#[test]
fn shuttle_reaches_nothing_more() {
    for (text, program) in finishing(15) {
        let shuttle = Engine::Shuttle(Scheduler::Random { runs: 100 });
        assert_within(shuttle, &program, Memory::Sc, &program, &text);
    }
}

#[test]
fn real_threads_reach_nothing_more() {
    for (text, program) in finishing(6) {
        assert_within(Engine::Native { runs: 15 }, &program, Memory::Weak, &program, &text);
    }
}

/// The program as loom understands it, with SeqCst accesses no stronger than AcqRel.
fn as_loom_reads_it(text: &str) -> Program {
    let line = |line: &str| match line.split_whitespace().next() {
        Some("fence") => line.to_owned(),
        Some("load") => line.replace(" sc", " acq"),
        Some("cas" | "weak_cas") => match line.trim().strip_suffix(" sc") {
            Some(rest) => rest.replace(" sc", " acqrel") + " acq",
            None => line.replace(" sc", " acqrel"),
        },
        Some("store") => line.replace(" sc", " rel"),
        _ => line.replace(" sc", " acqrel"),
    };
    Program::parse(&text.split('|').map(|thread| thread.split(';').map(line).join(";")).join("|"))
}

#[test]
fn loom_reaches_nothing_more_but_for_its_weak_seq_cst() {
    for (text, program) in finishing(12) {
        let loom = Engine::Loom { bound: Some(2) };
        assert_within(loom, &program, Memory::Weak, &as_loom_reads_it(&text), &text);
    }
}

#[test]
fn loom_reaches_store_buffering_that_seq_cst_forbids() {
    let text = "store x 1 sc; load y sc | store y 1 sc; load x sc";
    let model = Program::parse(text).model();
    let loom = Engine::Loom { bound: None }.run(&model, &limits()).unwrap().outcomes;
    assert_eq!(loom.difference(&explore(&model, Memory::Weak).outcomes).count(), 1);
    assert_eq!(loom, explore(&as_loom_reads_it(text).model(), Memory::Weak).outcomes);
}
