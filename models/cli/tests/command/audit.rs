//! The ordering audit. `.ci/run` audits the shipped bag whole; these use a tiny subject.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use bagcheck::explore::Strength;
use bagcheck::gate::{self, Finding};
use bagcheck::sync::atomic::{AtomicBool, fence};
use bagcheck::{
    Adapter, EngineKind, Entry, Limits, Property, Refusal, Setup, Subject, Suite, Word,
};

use crate::Desk;

struct Flags(Vec<(AtomicBool, Entry)>);

impl Subject for Flags {
    type Held<'a> = &'a (AtomicBool, Entry);
    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        Self(setup.entries().into_iter().map(|entry| (AtomicBool::new(false), entry)).collect())
    }

    fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
        &held.1
    }

    fn try_borrow(&self) -> Result<Self::Held<'_>, Refusal> {
        let claim = |taken: &AtomicBool| taken.compare_exchange(false, true, Acquire, Relaxed);
        self.0.iter().find(|(taken, _)| claim(taken).is_ok()).ok_or(Refusal::Empty)
    }

    fn requite<'a>(&'a self, held: Self::Held<'a>) {
        held.0.store(false, SeqCst);
    }

    fn close(&self) {
        fence(Release);
    }
}

#[test]
fn orderings_are_needed_not_refuted_or_not_reached() {
    let audit = gate::audit(&[Suite::new(Adapter::of::<Flags>("flags"))], &Limits::default());
    let [(claim, Finding::Needed(_, Property::DataRace)), (free, Finding::NotRefuted(1..))] =
        &audit.findings[..]
    else {
        panic!("{:#?}", audit.findings);
    };
    assert_eq!((claim.site.strength, claim.to), (Strength::Acquire, Strength::Relaxed));
    assert_eq!((free.site.strength, free.to), (Strength::SeqCst, Strength::Release));
    let unreached = audit.unreached.iter().flatten().filter_map(|(place, _)| place.text());
    assert_eq!(unreached.filter(|line| line.trim().starts_with("fence(")).count(), 1);
    assert_eq!(audit.exit_code(), 3);
}

#[test]
fn a_subject_that_already_fails_is_not_audited() {
    let json =
        Desk::new().line("audit --json --subject no-cas").ends(1, "Nothing was weakened").json();
    assert_eq!([&json["verdict"], &json["property"]], ["failed", "double-lease"]);
    assert!(json["executions"].is_u64() && json["states"].is_u64() && json["seconds"].is_f64());
}

#[test]
fn an_audit_with_no_check_to_run_is_incomplete() {
    let suite = Suite::new(Adapter::of::<Flags>("flags")).engines(&[EngineKind::Loom]);
    assert_eq!(gate::audit(&[suite], &Limits::default()).exit_code(), 3);
}
