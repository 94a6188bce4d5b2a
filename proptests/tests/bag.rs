//! Long sequences of calls on up to three native bags, with futures left pending among them.
//!
//! Any free entry may be lent, so the generator cannot know who holds what. A step picks among
//! whatever is there when it runs, and the contract judges the answer.

mod rig;
mod step;
mod task;

use std::marker::PhantomData;

use bagcheck::Witness::*;
use concurrent_bag::EntryId;
use proptest::prelude::*;
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

use crate::judge::assert_witnessed;
use crate::runner::{check_machine, pinned, seeded};
use rig::Rig;
use step::Step;
use task::Task;

/// The generator's whole state is the number of bags.
struct Steps;

impl ReferenceStateMachine for Steps {
    type State = usize;
    type Transition = (usize, Step);

    fn init_state() -> BoxedStrategy<usize> {
        (1..=3usize).boxed()
    }

    fn transitions(&bags: &usize) -> BoxedStrategy<(usize, Step)> {
        (0..bags, step::any_step()).boxed()
    }

    fn preconditions(bags: &usize, (bag, _): &(usize, Step)) -> bool {
        bag < bags
    }

    fn apply(bags: usize, _: &(usize, Step)) -> usize {
        bags
    }
}

/// How a pending borrow is given up, which is where a bug can be planted from outside.
trait Cancel {
    fn cancel(task: Task<'_>);
}

struct Dropping;

impl Cancel for Dropping {
    fn cancel(task: Task<'_>) {
        drop(task);
    }
}

/// The bag as it would be if a cancelled waiter did not pass on its entry.
struct LosingTheGift;

impl Cancel for LosingTheGift {
    fn cancel(task: Task<'_>) {
        if task.is_woken() {
            std::mem::forget(task);
        }
    }
}

struct Bags<C> {
    rigs: Vec<Rig>,
    /// Every id that any of the bags has issued.
    ids: Vec<EntryId>,
    cancel: PhantomData<C>,
}

impl<C: Cancel> StateMachineTest for Bags<C> {
    type SystemUnderTest = Self;
    type Reference = Steps;

    fn init_test(&bags: &usize) -> Self {
        let rigs = (0..bags).map(|_| Rig::start(C::cancel)).collect();
        Self { rigs, ids: Vec::new(), cancel: PhantomData }
    }

    fn apply(mut bags: Self, _: &usize, (bag, step): (usize, Step)) -> Self {
        bags.rigs[bag].take(step, &mut bags.ids);
        bags
    }

    fn check_invariants(bags: &Self, _: &usize) {
        bags.rigs.iter().for_each(Rig::check_views);
    }

    fn teardown(bags: Self, _: usize) {
        bags.rigs.into_iter().for_each(Rig::finish);
    }
}

#[test]
fn long_sequences_meet_the_contract() {
    assert_eq!(check_machine::<Bags<Dropping>>(seeded(600), 300), Ok(()));
    assert_witnessed(&[
        Lent,
        Empty,
        TimedOut,
        Served,
        Cancelled,
        CancelRaced,
        Refused,
        WokenByClose,
        Reserved,
        Removed,
        LeftAsleep,
        Handoff,
        Hinted,
        StaleId,
    ]);
}

#[test]
fn a_planted_bug_shrinks_to_a_few_steps() {
    let (steps, why) = check_machine::<Bags<LosingTheGift>>(pinned(600), 300).unwrap_err();
    // The least is three: wait, add and cancel.
    assert!(steps.len() <= 5, "{steps:?}: {why}");
    assert!(matches!(steps.last(), Some((_, Step::Cancel(_)))), "{steps:?}: {why}");
}
