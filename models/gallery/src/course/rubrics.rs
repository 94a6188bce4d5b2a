//! What a bag must pass at each stage of the course.
//!
//! Doing nothing is safe, so safety alone would let cheats through. The witnesses reject a bag that
//! never lends or never sleeps, and the progress that [`Terms`] promises rejects one big lock.

use bagcheck::Witness::{self, *};
use bagcheck::explore::Strength;
use bagcheck::{Adapter, Property};
use itertools::Itertools;

use super::adapters::{Recycling, Terms};
use super::grading::Check;
use super::lessons::aba::Reserve;
use super::lessons::{lockup, mystery};

type Case = (u8, &'static str, &'static [Witness]);

const LENDING: &[Case] = &[
    (1, "2x try_borrow", &[Lent, Empty]),
    (1, "2x try_borrow requite", &[Lent, Empty]),
    (2, "try_borrow requite | try_borrow", &[Lent]),
    (2, "2x try_borrow requite", &[Lent]),
    (2, "try_borrow requite try_borrow | try_borrow requite", &[Lent]),
    (2, "3x try_borrow requite", &[Lent, Empty]),
];
const STEALING: &[Case] = &[
    (1, "try_borrow requite try_borrow | try_borrow", &[Stolen]),
    (2, "try_borrow requite try_borrow try_borrow | try_borrow requite", &[Stolen]),
];
const HINTED: &[Case] = &[(2, "follow_hint", &[])];
const WAITING: &[Case] = &[
    (1, "borrow requite | borrow", &[Waited, Served]),
    (1, "borrow requite | borrow | try_borrow", &[Served, Empty]),
    (1, "3x borrow requite", &[Served]),
    (2, "borrow borrow requite requite | 2x borrow", &[Served]),
];
const BARGING: &[Case] = &[
    (1, "try_borrow requite try_borrow requite try_borrow | borrow", &[Served]),
    (1, "borrow requite try_borrow requite | 2x borrow", &[Served]),
];
const TIMED: &[Case] = &[
    (1, "borrow requite | borrow_timeout", &[Served, TimedOut]),
    (1, "borrow requite | borrow_timeout | borrow", &[Served, TimedOut]),
];
const CANCELLED: &[Case] = &[
    (1, "borrow_async requite | borrow_cancel", &[Served, Cancelled, CancelRaced]),
    (1, "borrow_async requite | borrow_cancel | borrow_async", &[Served, CancelRaced]),
];
const RECYCLING: &[Case] = &[
    (1, "reserve_first | try_borrow remove add", &[Reserved, Removed]),
    (1, "reserve_first requite | try_borrow remove add try_borrow", &[Reserved, AddedLent]),
    (1, "reserve_first requite | try_borrow requite", &[Reserved, Empty]),
];

fn under_sc(subject: Adapter, cases: &[&[Case]]) -> Vec<Check> {
    let check = |(entries, text, seen): Case| Check::holds(subject, entries, text, seen);
    cases.concat().into_iter().map(check).collect()
}

fn under_both(subject: Adapter, cases: &[&[Case]]) -> Vec<Check> {
    let checks = under_sc(subject, cases);
    checks.iter().cloned().chain(checks.iter().cloned().map(Check::weak)).collect()
}

/// For the lessons that come before memory orderings do.
pub(super) fn interleaving(subject: Adapter) -> Vec<Check> {
    under_sc(subject, &[LENDING])
}

fn lending(subject: Adapter) -> Vec<Check> {
    under_both(subject, &[LENDING, STEALING])
}

/// [`lending`], with no ordering stronger than Release or Acquire.
pub(super) fn thrifty(subject: Adapter) -> Vec<Check> {
    let too_strong = &[Strength::AcqRel, Strength::SeqCst];
    lending(subject).into_iter().map(|check| Check { too_strong, ..check }).collect()
}

pub(super) fn hinted(subject: Adapter) -> Vec<Check> {
    under_both(subject, &[LENDING, STEALING, HINTED])
}

pub(super) fn waiting(subject: Adapter) -> Vec<Check> {
    under_both(subject, &[&LENDING[..2], WAITING])
}

pub(super) fn fair(subject: Adapter) -> Vec<Check> {
    under_both(subject, &[&LENDING[..2], WAITING, BARGING])
}

pub(super) fn timed(subject: Adapter) -> Vec<Check> {
    under_both(subject, &[&LENDING[..2], WAITING, TIMED])
}

pub(super) fn cancelled(subject: Adapter) -> Vec<Check> {
    under_both(subject, &[&LENDING[..2], CANCELLED])
}

/// Grades a way to reserve from lesson 9's fixed bag.
pub fn reserving<R: Reserve>(name: &'static str) -> Vec<Check> {
    under_both(Adapter::of::<Recycling<true, R>>(name), &[&LENDING[..2], RECYCLING])
}

pub(super) const NESTED: Adapter = Terms::WAITING.bind::<lockup::Bag>("lesson-11");

/// The scenario in which thread `n` holds `needs[n]` entries at once.
pub(super) fn nested(needs: &[u8]) -> String {
    needs.iter().map(|&need| lockup::script(need)).join(" | ")
}

/// `size` entries are enough for these threads, and one fewer is not.
pub(super) fn is_least(needs: &[u8], size: u8) -> [Check; 2] {
    let text = nested(needs);
    let fewer = Check::breaks(NESTED, size.saturating_sub(1), &text, Property::Invariant);
    [Check::holds(NESTED, size, &text, &[Lent]), fewer]
}

/// Grades a rule for the size of a pool, which must give the least that cannot lock up.
pub fn sizing(pool_size: fn(&[u8]) -> u8) -> Vec<Check> {
    let mixes: [&[u8]; 6] = [&[2, 3], &[1, 3], &[3, 4], &[2, 2, 1], &[4, 2], &[2, 2, 2]];
    mixes.into_iter().flat_map(|needs| is_least(needs, pool_size(needs))).collect()
}

/// Grades a scenario, which must break the mystery bag and pass once its fault is mended.
pub fn hunting(entries: u8, text: &str) -> Vec<Check> {
    let faulty = Terms::MONITOR.bind::<mystery::Bag<false>>("mystery");
    let fixed = Terms::MONITOR.bind::<mystery::Bag<true>>("mystery-fixed");
    let breaks = Check::breaks(faulty, entries, text, Property::LostHandoff);
    vec![breaks, Check::holds(fixed, entries, text, &[Served])]
}
