//! The stock suite must catch each real bug, and pass each repair.

use bagcheck::{
    Adapter, Engine, EngineKind, Job, Limits, Memory, Profile, Property, Suite, Verdict,
};
use bagcheck_gallery::bugs::{BUGS, explore_jobs, hunt};
use bagcheck_gallery::hikari::{self, Finding, QUESTIONS, survey};

fn limits() -> Limits {
    Limits { workers: 1, ..Limits::default() }
}

fn first_fault(subject: Adapter) -> Option<Property> {
    hunt(subject, &limits()).unwrap()?.report.property()
}

fn assert_all_reach(least: Verdict, jobs: Vec<Job>) {
    assert!(!jobs.is_empty());
    for job in jobs {
        let report = job.run(&limits()).unwrap_or_else(|error| panic!("{job}: {error}"));
        assert!(report.verdict >= least, "{job}: {} {:?}", report.scope, report.violation);
    }
}

#[test]
fn each_bug_breaks_its_property() {
    assert!(BUGS.iter().map(|bug| bug.number).eq(1..=20));
    for bug in BUGS {
        assert_eq!(first_fault(bug.faulty), Some(bug.breaks), "{:?}", bug.faulty);
    }
}

#[test]
fn each_repair_is_exhausted() {
    for bug in BUGS {
        let suite = Suite::new(bug.fixed).engines(&[EngineKind::Explore]).threads(2, 3);
        assert_all_reach(Verdict::Exhausted, suite.jobs(Profile::Default));
    }
}

#[test]
#[ignore = "too long for the default run"]
fn each_repair_is_exhausted_with_one_more_thread() {
    for bug in BUGS {
        assert_all_reach(Verdict::Exhausted, explore_jobs(bug.fixed));
    }
}

#[test]
#[ignore = "too long for the default run"]
fn no_other_engine_objects_to_a_repair() {
    let others = [EngineKind::Loom, EngineKind::Shuttle, EngineKind::Native];
    for bug in BUGS {
        let suite = Suite::new(bug.fixed).engines(&others);
        assert_all_reach(Verdict::Sampled, suite.jobs(Profile::Default));
    }
}

#[test]
fn hikari_is_safe_but_spins_starves_and_leaves_waiters_at_close() {
    let findings = survey(hikari::HIKARI, hikari::STRICT[0], &limits()).unwrap();
    let answers = || QUESTIONS.iter().zip(&findings).filter(|(_, found)| **found != Finding::Holds);
    assert!(answers().all(|(_, found)| matches!(found, Finding::Broken(_))), "{findings:?}");
    assert_eq!(
        answers().map(|(question, _)| question.claim).collect::<Vec<_>>(),
        [
            "`requite` and `unreserve` never spin",
            "A waiter keeps its place, and loses one race at most",
            "`close` wakes the waiters",
        ]
    );
}

#[test]
fn a_hikari_waiter_can_lose_every_race() {
    let mut subject = hikari::HIKARI;
    subject.promises.lost_races = Some(3);
    let text = format!("{} | borrow requite", "try_borrow requite ".repeat(5));
    let plan = subject.scenario(&text, 1).unwrap().into();
    let report = Engine::Explore(Memory::Sc).run(&subject.model(&plan, false), &limits()).unwrap();
    let violation = report.violation.expect("the bound is broken");
    assert!(violation.message.contains("loses 4 races"), "{violation}");
}

#[test]
fn the_tutorials_versions_are_not_safe() {
    assert_eq!(first_fault(hikari::NO_CAS), Some(Property::DoubleLease));
    assert_eq!(first_fault(hikari::ONE_OFFER), Some(Property::LostHandoff));
}
