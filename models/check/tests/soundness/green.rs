//! A pass means all that it says, and a correct pool gets one.

use std::process::ExitCode;

use bagcheck::sync::Mutex;
use bagcheck::{
    Adapter, Engine, EngineKind, Entry, Memory, Probe, Profile, Property, Refusal, Report,
    Scheduler, Setup, Subject, Suite, Verdict, Witness, Witnesses, Word, run_as_tests,
};

use crate::limits;
use crate::subject::{CORRECT, Stack};

const STACK: Adapter = Adapter::of::<Stack<CORRECT>>("stack");
const ENGINES: [Engine; 4] = [
    Engine::Explore(Memory::Sc),
    Engine::Loom { bound: None },
    Engine::Shuttle(Scheduler::RandomAndPct { runs: 10 }),
    Engine::Native { runs: 5 },
];

const UNWINDS: u8 = 1;
const SAYS_FAILED: u8 = 2;
const OVERFLOWS: u8 = 3;
const HAS_LARGE_FRAMES: u8 = 4;

#[inline(never)]
fn use_stack<const BYTES: usize>() {
    std::hint::black_box(&mut [0_u8; BYTES]);
}

/// A stack that claims a handoff at each requite.
struct Odd<const FAULT: u8>(Mutex<Vec<Entry>>, Probe);

impl<const FAULT: u8> Subject for Odd<FAULT> {
    type Held<'a> = Entry;

    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        if FAULT == HAS_LARGE_FRAMES {
            use_stack::<65_536>();
        }
        Self(Mutex::new(setup.entries()), setup.probe())
    }

    fn entry(held: &Entry) -> &Entry {
        held
    }

    fn try_borrow(&self) -> Result<Entry, Refusal> {
        match FAULT {
            HAS_LARGE_FRAMES => use_stack::<65_536>(),
            OVERFLOWS => use_stack::<1_048_576>(),
            _ => {}
        }
        let refusal = if FAULT == SAYS_FAILED { Refusal::Failed } else { Refusal::Empty };
        self.0.lock().unwrap().pop().ok_or(refusal)
    }

    fn requite(&self, entry: Entry) {
        self.0.lock().unwrap().push(entry);
        self.1.witness(Witness::Handoff);
        if FAULT == UNWINDS {
            // No hook hears of this, as of any panic once the subject has set a hook of its own.
            std::panic::resume_unwind(Box::new("unheard"));
        }
    }
}

fn run(subject: Adapter, text: &str, engine: Engine) -> Report {
    let model = subject.model(&subject.scenario(text, 1).unwrap().into(), false);
    engine.run(&model, &limits()).unwrap()
}

#[test]
fn the_teardown_witnesses_nothing() {
    for engine in ENGINES {
        let alone = run(STACK, "borrow borrow", engine);
        assert!(!alone.witnesses.contains(Witness::Overlap), "{engine}");
        let keeper = run(Adapter::of::<Odd<CORRECT>>("odd"), "try_borrow", engine);
        assert_eq!(keeper.witnesses, Witnesses::of(&[Witness::Lent]), "{engine}");
    }
}

#[test]
fn one_thread_passes_on_every_engine() {
    for engine in ENGINES {
        let report = run(STACK, "borrow", engine);
        assert!(report.verdict.is_green(), "{engine}: {:?}", report.violation);
    }
}

#[test]
fn a_call_that_unwinds_unheard_is_a_panic() {
    for engine in ENGINES {
        let report = run(Adapter::of::<Odd<UNWINDS>>("odd"), "try_borrow requite", engine);
        assert_eq!(report.property(), Some(Property::Panic), "{engine}");
    }
}

#[test]
fn a_stack_overflow_on_loom_is_no_pass() {
    let report = run(Adapter::of::<Odd<OVERFLOWS>>("odd"), "try_borrow", ENGINES[1]);
    assert!(!report.verdict.is_green(), "{report:?}");
}

#[test]
fn every_engine_has_room_for_large_frames() {
    for engine in ENGINES {
        let report = run(Adapter::of::<Odd<HAS_LARGE_FRAMES>>("odd"), "2x try_borrow", engine);
        assert!(report.verdict.is_green() && report.witnesses.contains(Witness::Lent), "{engine}");
    }
}

#[test]
fn a_bag_with_no_driver_cannot_blame_one() {
    let report = run(Adapter::of::<Odd<SAYS_FAILED>>("odd"), "2x try_borrow", ENGINES[0]);
    assert_eq!(report.property(), Some(Property::NotLinearizable));
}

#[test]
fn a_sample_of_nothing_is_incomplete() {
    for engine in [Engine::Shuttle(Scheduler::Random { runs: 0 }), Engine::Native { runs: 0 }] {
        assert_eq!(run(STACK, "2x borrow", engine).verdict, Verdict::Incomplete, "{engine}");
    }
}

#[test]
fn what_a_suite_s_engines_cannot_see_is_listed() {
    let lists_races =
        |suite: Suite| suite.skipped().iter().any(|line| line.starts_with("data-race"));
    assert!(lists_races(Suite::new(STACK).engines(&[EngineKind::Native])));
    assert!(!lists_races(Suite::new(STACK)));
}

#[test]
fn a_test_target_that_would_leave_checks_out_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let saved = r#"{ "bagcheck": "counterexample", "format": 1, "subject": "stack", "entries": 1,
        "scenario": "2x borrow", "memory": "sc", "weakening": null, "schedule": [],
        "violation": { "property": "panic", "message": "" } }"#;
    std::fs::write(folder.path().join("old.json"), saved).unwrap();
    let on_loom = |subject| Suite::new(subject).engines(&[EngineKind::Loom]).regressions(&folder);
    assert!(on_loom(STACK).jobs(Profile::Default).iter().any(|job| job.case == "regression_old"));

    let renamed = on_loom(Adapter::of::<Stack<CORRECT>>("renamed"));
    let namesakes = [STACK, Adapter::of::<Odd<UNWINDS>>("stack")].map(Suite::new);
    for suites in [&[renamed][..], &namesakes, &[Suite::handpicked(STACK)]] {
        assert_eq!(run_as_tests(suites), ExitCode::from(2), "{suites:?}");
    }
}
