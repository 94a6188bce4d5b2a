//! Puts a subject through a scenario, in the same way on every engine.
//!
//! 1. **Set-up.** The main thread makes the subject, and lets its helper threads settle.
//! 2. **The race.** Each script runs on a thread of its own, which then stands by with whatever it
//!    still holds. The race is over when nothing can run. This is the part that is explored.
//! 3. **The drain.** The main thread borrows everything that should be borrowable.
//! 4. **Teardown.** Holders give up what they kept, sleepers are released, the subject is dropped,
//!    and every entry must have been dropped once.

mod actor;

use std::sync::{Arc, Mutex};

use crate::contract::{Answer, Event, Origin, Property};
use crate::entry::{Driver, Setup};
use crate::model::{Outcome, Stage};
use crate::scenario::{Menu, Plan, Word};
use crate::subject::{Subject, Supply};
use actor::{Actor, Shared};

/// A plan, made ready to run.
pub(crate) struct Cast {
    entries: u8,
    menus: Vec<Menu>,
    second_bag: bool,
    outcomes: bool,
}

impl Cast {
    pub(crate) fn new(plan: &Plan, outcomes: bool) -> Self {
        let second_bag = plan.words().contains(&Word::Elsewhere);
        Self { entries: plan.entries(), menus: plan.menus(), second_bag, outcomes }
    }
}

pub(crate) fn main<S: Subject>(cast: &Cast, stage: &Arc<dyn Stage>) {
    let driver =
        Driver { stage: Arc::clone(stage), faults: S::SUPPLY.faults(), hung: Arc::default() };
    let make = |size, origin| S::new(Setup { size, origin, driver: driver.clone() });
    let shared = Arc::new(Shared {
        subject: make(cast.entries, Origin::Initial),
        elsewhere: cast.second_bag.then(|| make(cast.menus.len() as u8, Origin::Foreign)),
        stage: Arc::clone(stage),
        answers: cast.outcomes.then(|| Mutex::new(vec![Vec::new(); cast.menus.len()])),
        held: Mutex::new(vec![0; cast.menus.len()]),
    });
    stage.rest();

    let spawn = |(index, menu): (usize, &Menu)| {
        let (shared, menu) = (Arc::clone(&shared), menu.clone());
        stage.spawn(Box::new(move || Actor::new(&shared, Some(index)).perform(&menu)))
    };
    stage.report(Event::Race);
    let mut threads: Vec<_> = cast.menus.iter().enumerate().map(spawn).collect();
    stage.rest();

    let spare = stage.report(Event::Drain).0;
    if let Some(answers) = &shared.answers {
        stage.outcome(outcome(&answers.lock().unwrap(), cast));
    }
    let held = shared.held.lock().unwrap().iter().sum();
    if let Err(message) = shared.subject.invariant(held) {
        stage.fail(Property::Invariant.broken(message));
    }
    let mut actor = Actor::new(&shared, None);
    drain(&mut actor, spare, stage);

    threads.append(&mut driver.hung.lock().unwrap());
    stage.report(Event::Release);
    threads.iter().for_each(|thread| stage.dismiss(thread));
    actor.give_up_everything();
    if !release_sleepers(&mut actor, stage) {
        // Sleepers still use the subject, so it cannot be dropped.
        return;
    }
    drop(actor);

    stage.report(Event::Teardown);
    drop(shared);
    stage.rest();
    stage.report(Event::End);
}

/// The borrow that is best for finding out whether an entry can be had.
fn probing_borrow<S: Subject>() -> Option<Word> {
    let waiting = [Word::Borrow, Word::BorrowAsync, Word::BorrowTimeout];
    // A pool that makes its own entries need not make one for a caller that will not wait.
    let first = Some(Word::TryBorrow).filter(|_| S::SUPPLY == Supply::Given);
    first.into_iter().chain(waiting).chain([Word::TryBorrow]).find(|word| S::WORDS.contains(word))
}

fn drain<S: Subject>(actor: &mut Actor<'_, S>, spare: u32, stage: &Arc<dyn Stage>) {
    let Some(word) = probing_borrow::<S>() else { return };
    for _ in 0..spare {
        if !matches!(actor.say(word), Some(Answer::Lent(_))) {
            stage.lost_entry();
        }
    }
    if word == Word::TryBorrow {
        // If there is one more, the monitor will know what is wrong with it.
        actor.say(word);
    }
}

/// Returns whether every sleeper has gone.
fn release_sleepers<S: Subject>(actor: &mut Actor<'_, S>, stage: &Arc<dyn Stage>) -> bool {
    const MOST_ADDS: usize = 7;
    let remedies = std::iter::repeat_n(Word::Add, MOST_ADDS);
    let mut remedies = [Word::Close].into_iter().chain(remedies).filter(|w| S::WORDS.contains(w));
    loop {
        stage.rest();
        if stage.report(Event::Release).0 == 0 {
            return true;
        }
        let Some(remedy) = remedies.next() else { return false };
        actor.say(remedy);
    }
}

/// The answers, in a form that does not depend on the order of twin threads or of added entries.
fn outcome(answers: &[Vec<Answer>], cast: &Cast) -> Outcome {
    let number = |answer: &Answer| match *answer {
        Answer::Lent(entry) => u64::from(entry.0.min(cast.entries.into())),
        Answer::Empty => 100,
        Answer::Timeout => 101,
        Answer::Cancelled => 102,
        Answer::Closed => 103,
        Answer::Failed => 104,
        Answer::Done => 105,
    };
    let first_twin =
        |menu: &Menu| cast.menus.iter().take_while(|other| other.id != menu.id).count();
    let row = |(menu, answers): (&Menu, &Vec<Answer>)| {
        [first_twin(menu) as u64].into_iter().chain(answers.iter().map(number)).collect()
    };
    let mut outcome: Outcome = cast.menus.iter().zip(answers).map(row).collect();
    outcome.sort();
    outcome
}
