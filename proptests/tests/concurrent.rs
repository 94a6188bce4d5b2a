//! Generated scenarios, larger than the gate can exhaust, under shuttle's random schedules.

use std::cell::Cell;
use std::time::Duration;

use bagcheck::Witness::*;
use bagcheck::scenario::MAX_ADDS;
use bagcheck::{Adapter, Engine, Family, Limits, Scenario, Scheduler, Verdict, Witnesses, Word};
use bagcheck_gallery::faults::Fault;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::runner::{Failure, check, pinned, seeded};

/// Two to six threads, of one to three rounds each.
fn scenarios(subject: Adapter) -> impl Strategy<Value = Scenario> {
    let rounds = Family::new(0, 1, subject.words).scripts;
    let script = vec(select(rounds), 1..=3).prop_map(|rounds| rounds.concat());
    (0..=3u8, vec(script, 2..=6))
        .prop_map(|(entries, scripts)| Scenario { entries, scripts })
        .prop_filter("too many adds", |scenario| {
            scenario.scripts.iter().flatten().filter(|&&word| word == Word::Add).count() <= MAX_ADDS
        })
}

/// Returns what was seen to happen, if the subject meets the contract.
pub fn check_scenarios(
    subject: Adapter,
    config: ProptestConfig,
) -> Result<Witnesses, Failure<Scenario>> {
    let engine = Engine::Shuttle(Scheduler::RandomAndPct { runs: 100 });
    let limits = Limits { workers: 1, time: Duration::from_secs(60), ..Limits::default() };
    let seen = Cell::new(Witnesses::NONE);
    check(config, scenarios(subject), |scenario| {
        let report = engine.run(&subject.model(&scenario.into(), false), &limits)?;
        seen.set(seen.get().union(report.witnesses));
        report.violation.map_or(Ok(()), Err)?;
        prop_assert_eq!(report.verdict, Verdict::Sampled, "{}", report.scope);
        Ok(())
    })?;
    Ok(seen.get())
}

#[test]
fn the_bag_meets_the_contract() {
    let cases = if cfg!(shuttle) { 600 } else { 120 };
    let seen =
        check_scenarios(bagcheck_suite::BAG, seeded(cases)).unwrap_or_else(|(scenario, why)| {
            panic!("{why}\n  bagcheck run --entries {} \"{scenario}\"", scenario.entries)
        });
    let wanted = [Served, Handoff, LostRace, TimeoutRaced, CancelRaced, WokenByClose, StaleId];
    assert_eq!(Vec::from(Witnesses::of(&wanted).minus(seen)), [], "never witnessed");
}

#[test]
fn a_planted_race_shrinks_to_two_threads_and_a_few_words() {
    let (scenario, why) = check_scenarios(Fault::NoCas.subject(), pinned(120)).unwrap_err();
    assert!(why.starts_with("double-lease"), "{scenario}: {why}");
    assert!(scenario.scripts.len() == 2 && scenario.scripts.concat().len() <= 4, "{scenario}");
}
