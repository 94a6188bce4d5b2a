//! Searches a closure by contents if it can, and otherwise by histories.

use std::convert::Infallible;
use std::time::Duration;

use crate::attempts::{self, Conclusion, Searched};
use crate::choice::Decision;
use crate::contents::Contents;
use crate::image::{self, Image, Mail, Obstacle};
use crate::limits::{Reduction, Shortfall};
use crate::model::ClosureRules;
use crate::monitor::NoContract;
use crate::op::Step;
use crate::patience::UNRESPONSIVE;
use crate::stepper::Knowledge;
use crate::verdict::{Error, Failure, Violation};
use crate::world::Task;

/// With a bound, a search of every schedule is given up after this many states.
const CHEAP_STATES: u64 = 300_000;
/// How long to wait before each new fork, for a lock that another test held at the last.
const PAUSES_MS: [u64; 8] = [0, 0, 1, 2, 4, 10, 30, 100];
/// How long past its budget a copy is given to stop by itself.
const GRACE: Duration = Duration::from_secs(5);

/// What a search of a closure came to, before anything is confirmed.
#[derive(Default)]
pub(super) struct Finds {
    pub(super) failure: Option<(Violation<Failure>, Vec<Decision>)>,
    pub(super) shortfall: Option<Shortfall>,
    /// Why states were named by histories, if they were.
    pub(super) slow_because: Option<String>,
    pub(super) states: u64,
    pub(super) executions: u64,
    pub(super) met_bound: bool,
    pub(super) used_fair_yields: bool,
    pub(super) lost_focus: bool,
    pub(super) excused_leak: bool,
    /// Whether a spin loop was cut short, on the assumption that it keeps no count of its turns.
    pub(super) folded_loop: bool,
    /// Whether that was done although a loop was seen to change memory on every turn.
    pub(super) ignored_count: bool,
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
    let stopped = |shortfall| Ok(Finds { shortfall: Some(shortfall), ..Finds::default() });
    let searched = in_copy(task, |task, image| {
        let contents = Some(Contents::new(image, task.model));
        let mut mail = Mail::default();
        let searched = search_with(task, Knowledge { contents, ..Knowledge::default() });
        mail.put(searched.as_ref().err().map(Error::to_string).unwrap_or_default().as_bytes());
        searched.unwrap_or_default().put(&mut mail);
        mail
    });
    match searched.map(|mut mail| (take_text(&mut mail), Finds::take(&mut mail))) {
        Ok((error, _)) if !error.is_empty() => Err(Error::Unsupported(error)),
        Ok((_, Finds { shortfall: Some(Shortfall::Depth), .. })) => {
            // Histories can still find a failure. Finding none says nothing of the later turns.
            let mut finds = by_histories(&"a loop changes memory on every turn")?;
            finds.ignored_count = finds.folded_loop;
            if finds.ignored_count
                && finds.failure.is_none()
                && !task.model.closure.is_some_and(|rules| rules.fair_yields)
            {
                finds.shortfall.get_or_insert(Shortfall::Depth);
            }
            Ok(finds)
        }
        Ok((_, finds)) => Ok(finds),
        Err(Obstacle::Abandoned) => stopped(Shortfall::Time(task.limits.time)),
        Err(Obstacle::Full) => stopped(Shortfall::Memory(task.limits.memory)),
        // The slow way would only hang.
        Err(Obstacle::Silence) => Err(UNRESPONSIVE),
        Err(obstacle @ Obstacle::HiddenWait) => Err(Error::Unsupported(format!(
            "{obstacle}. Use the model's own lock, or let go of std's before the next shared operation"
        ))),
        Err(obstacle) => by_histories(&obstacle),
    }
}

/// Runs `work` in a copy of this process.
pub(super) fn in_copy(
    task: Task<NoContract>,
    work: impl Fn(Task<NoContract>, Image) -> Mail,
) -> Result<Mail, Obstacle> {
    let watch = |states| {
        (task.pulse)(states);
        task.limits.check_time(task.start + GRACE).is_ok() || task.limits.since.is_some()
    };
    let fork = || {
        image::in_copy(task.limits.memory, watch, |image, pulse| {
            work(Task { pulse, ..task }, image)
        })
    };
    let mut result = fork();
    for pause in PAUSES_MS {
        if matches!(result, Err(Obstacle::OtherThread)) {
            std::thread::sleep(Duration::from_millis(pause));
            result = fork();
        }
    }
    result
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
        searched = Some(unbounded).filter(|it| !matches!(it.conclusion, Conclusion::Incomplete(_)));
        // What that search filled must not count against the budget of the next.
        if searched.is_none() {
            known.memo = Default::default();
        }
    }
    let Searched { conclusion, found, used_fair_yields, ordered_steps } =
        searched.map_or_else(|| attempts::search(task, &mut known), Ok)?;
    let (failure, shortfall) = match conclusion {
        Conclusion::Clean => (None, None),
        Conclusion::Incomplete(shortfall) => (None, Some(shortfall)),
        Conclusion::Failed(violation, recording) => (Some((violation, recording.decisions)), None),
    };
    Ok(Finds {
        failure,
        shortfall,
        slow_because: None,
        states: found.states,
        executions: found.executions,
        met_bound: found.met_bound,
        used_fair_yields,
        lost_focus: found.lost_focus,
        excused_leak: found.excused_leak,
        folded_loop: !known.memo.endless_loops.is_empty(),
        ignored_count: false,
        endings: found.endings.into_values().collect(),
        has_more_endings: found.has_more_endings,
        ordered_steps,
    })
}

pub(super) fn take_text(mail: &mut Mail) -> String {
    String::from_utf8_lossy(&mail.take()).into()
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
            ignored_count: false,
            has_more_endings,
            ordered_steps: mail.take(),
            endings: (0..endings).map(|_| mail.take()).collect(),
        }
    }
}
