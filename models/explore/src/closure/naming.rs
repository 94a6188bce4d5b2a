//! Searches a closure by contents if it can, and otherwise by histories.

use std::convert::Infallible;

use bagcheck_sync::engine::Site;

use crate::attempts::{self, Conclusion, Searched};
use crate::choice::Decision;
use crate::clock::Periodic;
use crate::contents::Contents;
use crate::copy::{self, Copied, take_text};
use crate::crew;
use crate::image::{Mail, Obstacle};
use crate::limits::{Reduction, Shortfall};
use crate::model::ClosureRules;
use crate::monitor::NoContract;
use crate::op::Step;
use crate::stepper::Knowledge;
use crate::verdict::{Error, Failure, Violation};
use crate::world::Task;

/// With a bound, a search of every schedule is given up after this many states.
const CHEAP_STATES: u64 = 300_000;

/// What a search of a closure came to, before anything is confirmed.
#[derive(Default)]
pub(super) struct Finds {
    pub(super) failure: Option<(Violation<Failure>, Vec<Decision>)>,
    pub(super) shortfall: Option<Shortfall>,
    /// The way into the loop that it fell short for, if it did.
    pub(super) endless: Vec<Decision>,
    /// Why states were named by histories, if they were.
    pub(super) slow_because: Option<String>,
    pub(super) states: u64,
    pub(super) executions: u64,
    pub(super) met_bound: bool,
    pub(super) used_fair_yields: bool,
    pub(super) lost_focus: bool,
    pub(super) excused_leak: bool,
    /// Whether a spin loop was cut short, on the assumption that it keeps no count on the heap.
    pub(super) folded_loop: bool,
    /// Whether the closure was seen to use nothing of the model's.
    is_idle: bool,
    pub(super) periodic: Vec<Periodic>,
    pub(super) bounded_timers: Vec<Site>,
    /// Runs that have only happened in the copy, one for each thing that they left in memory.
    pub(super) endings: Vec<Vec<Decision>>,
    pub(super) has_more_endings: bool,
    pub(super) ordered_steps: Vec<Step<Infallible>>,
}

pub(super) fn search(task: Task<NoContract>) -> Result<Finds, Error> {
    let by_histories = |why: &dyn std::fmt::Display| {
        Ok(Finds {
            slow_because: Some(why.to_string()),
            ..search_with(task, Knowledge::default())?
        })
    };
    if !task.limits.tuning.uses(Reduction::Contents) {
        return by_histories(&"the `contents` reduction is switched off");
    }
    let searched = copy::in_copy(task, |task, image, mail| {
        let contents = Some(Contents::new(image, task));
        search_with(
            task,
            Knowledge { contents, courier: Some(crew::courier()), ..Knowledge::default() },
        )
        .map(|it| it.put(mail))
    });
    match searched? {
        Copied::Done(mut mail) => Ok(Finds::take(&mut mail)),
        Copied::Stopped(why) => Ok(Finds { shortfall: Some(why), ..Finds::default() }),
        Copied::Impossible(obstacle) => {
            let finds: Finds = by_histories(&obstacle)?;
            // It may well start real threads, which were meant to be the model's.
            let is_real = finds.is_idle && matches!(obstacle, Obstacle::SystemCall(_));
            if is_real && finds.failure.is_none() { Err(Error::NotInstrumented) } else { Ok(finds) }
        }
    }
}

/// A bound is a floor: it is used only if a search without it is not cheap.
fn search_with(task: Task<NoContract>, mut known: Knowledge<NoContract>) -> Result<Finds, Error> {
    let mut searched = None;
    if task.model.closure.is_some_and(|rules| rules.preemptions.is_some()) {
        let most_states =
            Some(if known.contents.is_some() { CHEAP_STATES } else { CHEAP_STATES / 10 });
        let model = &task.model.with_rules(|rules| ClosureRules {
            preemptions: None,
            most_states,
            ..rules
        });
        let limits = &crate::limits::Limits { time: task.limits.time / 2, ..task.limits.clone() };
        let unbounded = attempts::search(Task { model, limits, ..task }, &mut known)?;
        searched =
            Some(unbounded).filter(|it| !matches!(it.conclusion, Conclusion::Incomplete(..)));
        // What that search filled must not count against the budget of the next.
        if searched.is_none() {
            known.memo = Default::default();
        }
    }
    let Searched { conclusion, found, facts, ordered_steps } =
        searched.map_or_else(|| attempts::search(task, &mut known), Ok)?;
    let (failure, shortfall, endless) = match conclusion {
        Conclusion::Clean => Default::default(),
        Conclusion::Incomplete(shortfall, way) => (None, Some(shortfall), way),
        Conclusion::Failed(violation, recording) => {
            (Some((violation, recording.decisions)), None, Vec::new())
        }
    };
    Ok(Finds {
        failure,
        shortfall,
        endless,
        slow_because: None,
        states: found.states,
        executions: found.executions,
        met_bound: found.met_bound,
        used_fair_yields: facts.yields_count,
        lost_focus: found.lost_focus,
        excused_leak: found.excused_leak,
        folded_loop: !known.memo.endless_loops.is_empty(),
        is_idle: !known.memo.has_operations(),
        bounded_timers: facts.bounded_timers(),
        periodic: facts.periodic,
        endings: found.endings.into_values().collect(),
        has_more_endings: found.has_more_endings,
        ordered_steps,
    })
}

pub(super) fn put_violation(mail: &mut Mail, violation: Option<&Violation<Failure>>) {
    mail.put(violation.map(|violation| violation.property).as_slice());
    mail.put(violation.map_or(&[][..], |violation| violation.message.as_bytes()));
}

pub(super) fn take_violation(mail: &mut Mail) -> Option<Violation<Failure>> {
    let (property, message) = (mail.take::<Failure>().pop(), take_text(mail));
    Some(property?.with(message))
}

impl Finds {
    fn put(&self, mail: &mut Mail) {
        put_violation(mail, self.failure.as_ref().map(|failure| &failure.0));
        mail.put(self.failure.as_ref().map_or(&[][..], |failure| &failure.1));
        mail.put(self.shortfall.as_slice());
        mail.put(&[self.states, self.executions, self.endings.len() as u64]);
        mail.put(&[
            self.met_bound,
            self.used_fair_yields,
            self.lost_focus,
            self.excused_leak,
            self.has_more_endings,
        ]);
        mail.put(&self.endless);
        mail.put(&self.periodic);
        mail.put(&self.bounded_timers);
        mail.put(&self.ordered_steps);
        self.endings.iter().for_each(|ending| mail.put(ending));
    }

    fn take(mail: &mut Mail) -> Self {
        let (failure, shortfall) = (take_violation(mail).zip(Some(mail.take())), mail.take().pop());
        let (
            &[states, executions, endings],
            &[met_bound, used_fair_yields, lost_focus, excused_leak, has_more_endings],
        ) = (&mail.take::<u64>()[..], &mail.take()[..])
        else {
            unreachable!("mail is taken as it was put")
        };
        Self {
            failure,
            shortfall,
            slow_because: None,
            states,
            executions,
            met_bound,
            used_fair_yields,
            lost_focus,
            excused_leak,
            folded_loop: false,
            is_idle: false,
            endless: mail.take(),
            periodic: mail.take(),
            bounded_timers: mail.take(),
            has_more_endings,
            ordered_steps: mail.take(),
            endings: (0..endings).map(|_| mail.take()).collect(),
        }
    }
}
