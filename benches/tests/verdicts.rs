//! Made-up rounds go in, and the figures and verdicts that they deserve must come out.

#![cfg(not(any(loom, shuttle)))]

use bagcheck_benches::contender::{Contender, Role, Venue};
use bagcheck_benches::report;
use bagcheck_benches::results::{Results, Row, Score};
use bagcheck_benches::round::{Round, Tally};
use bagcheck_benches::target::{Check, Target, checks};
use bagcheck_benches::workload::{Hold, Op, Workload};

/// A second in which each thread made so many cycles, and waited once.
fn round(cycles: &[u64], wait: u64) -> Round {
    let tallies = cycles.iter().map(|&cycles| Tally { cycles, wait_nanos: vec![wait] }).collect();
    Round { nanos: 1_000_000_000, cpu_nanos: 1_000_000_000, tallies }
}

fn score(role: Role, rounds: &[Round]) -> Score {
    let name = if role.is_ours() { "ours" } else { "theirs" };
    Score::new(Contender { name, role, venue: Venue::Here(|_| None) }, rounds)
}

fn at(role: Role, rate: u64) -> Score {
    score(role, &[round(&[rate], 1)])
}

fn row(target: Target, entries: usize, scores: Vec<Score>) -> Row {
    Row { workload: Workload::new(Op::Borrow, 2, entries), target, scores }
}

/// The verdicts on the first score of the last row.
fn verdicts(rows: &[Row]) -> Vec<bool> {
    let row = rows.last().unwrap();
    checks(&row.scores[0], row, rows).iter().map(Check::is_met).collect()
}

#[test]
fn figures_are_medians_of_the_rounds() {
    let rounds = [round(&[30, 10], 5), round(&[900, 900], 7000), round(&[1, 9], 3)];
    let score = score(Role::Default, &rounds);
    assert_eq!((score.rate, score.worst_wait_nanos, score.evenness), (40.0, 5.0, 0.8));
    assert_eq!((score.shares, score.waits.len()), (vec![0.5, 1.5], 6));
}

#[test]
fn the_best_peer_sets_the_bar_and_the_floor_is_no_peer() {
    let judge = |ours| {
        let others = [at(Role::Hikari, 50), at(Role::Peer, 100), at(Role::Floor, 140)];
        verdicts(&[row(Target::OneThread, 1, [ours].into_iter().chain(others).collect())])
    };
    assert_eq!(judge(at(Role::Default, 119)), [false, false]);
    assert_eq!(judge(at(Role::Default, 121)), [true, false]);
    assert_eq!(judge(at(Role::Default, 128)), [true, true]);
    assert_eq!(judge(at(Role::Asymmetric, 219)), [false]);
    assert_eq!(judge(at(Role::Asymmetric, 221)), [true]);
}

#[test]
fn waits_and_shares_are_held_against_hikari() {
    let judge = |target, ours, role| {
        let scores = vec![score(Role::Default, &[ours]), score(role, &[round(&[60, 40], 1000)])];
        verdicts(&[row(target, 1, scores)])
    };
    assert_eq!(judge(Target::SleepingHolds, round(&[96], 99), Role::Hikari), [true, true]);
    assert_eq!(judge(Target::SleepingHolds, round(&[94], 101), Role::Hikari), [false, false]);
    assert_eq!(judge(Target::EvenShares, round(&[59, 41], 1), Role::Hikari), [true, true]);
    assert_eq!(judge(Target::EvenShares, round(&[61, 39], 1), Role::Hikari), [true, false]);
    // Without HikariCP there is nothing to have beaten.
    assert_eq!(judge(Target::SleepingHolds, round(&[96], 1), Role::Peer), [true, false]);
}

#[test]
fn a_quadratic_cost_is_not_linear() {
    let sized = |entries, rate| {
        row(Target::Linear, entries, vec![at(Role::Default, rate), at(Role::Peer, 1)])
    };
    assert_eq!(verdicts(&[sized(10, 100), sized(100, 90)]), [true, true]);
    assert_eq!(verdicts(&[sized(10, 100), sized(100, 10)]), [true, false]);
}

#[test]
fn the_page_counts_and_marks_a_miss() {
    let mut row =
        row(Target::SleepingHolds, 1, vec![at(Role::Default, 100), at(Role::Hikari, 100)]);
    row.workload.hold = Hold::Sleep;
    let contenders = row.scores.iter().map(|score| score.contender).collect();
    let results = Results { name: "test", contenders, notes: Vec::new(), rows: vec![row] };
    let page = report::page(&results, "");
    for part in ["1 of 2 are met", "1.00 of 0.95: met", "1.00 of 10.00: **missed**"] {
        assert!(page.contains(part), "no {part:?} in {page}");
    }
}
