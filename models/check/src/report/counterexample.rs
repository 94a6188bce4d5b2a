//! From failed jobs to the few small stories that explain them.

use std::path::{Path, PathBuf};

use bagcheck_sync::engine::print::Shape;
use itertools::Itertools;

use super::{FileError, Replayed, Saved, Trace, html, plain, shrink, write};
use crate::contract::Violation;
use crate::engines::{Engine, Limits, Memory};
use crate::gate::{Finished, Job};
use crate::scenario::{Plan, Scenario};
use crate::subject::Adapter;
use crate::verdict::Report;

/// A failure that `explore` can repeat, with its story. It displays as the text report.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// How to repeat it.
    pub saved: Saved,
    /// What happens.
    pub trace: Trace,
}

impl Counterexample {
    /// The failure with the fewest switches in exactly this scenario, if it has one. If that one
    /// cannot be replayed, it is the first that the search meets.
    pub fn find(
        subject: &Adapter,
        scenario: &Scenario,
        memory: Memory,
        limits: &Limits,
    ) -> Option<Self> {
        let model = subject.model(&scenario.clone().into(), false);
        let mut limits = Limits { workers: 1, ..limits.clone() };
        // The shortest may leave its race to the teardown, whose schedule a replay does not keep.
        for shorten in [true, false] {
            limits.tuning.shorten = shorten;
            let report = Engine::Explore(memory).run(&model, &limits).ok()?;
            let found = Self::of(subject, scenario, memory, &limits, &report);
            if found.is_some() || report.violation.is_none() {
                return found;
            }
        }
        None
    }

    fn of(
        subject: &Adapter,
        scenario: &Scenario,
        memory: Memory,
        limits: &Limits,
        report: &Report,
    ) -> Option<Self> {
        let saved = Saved {
            subject: subject.name.into(),
            entries: scenario.entries,
            scenario: scenario.to_string(),
            memory,
            weakening: limits.tuning.weakening.clone(),
            violation: report.violation.clone()?,
            schedule: report.schedule.clone()?,
        };
        match saved.replay(subject) {
            Ok(Replayed::Reproduced(counterexample)) => Some(*counterexample),
            _ => None,
        }
    }

    /// The smallest counterexample that `explore` finds for a failed job, on whichever engine.
    pub fn explain(job: &Job, report: &Report, limits: &Limits) -> Option<Self> {
        let (subject, property) = (&job.subject, report.property()?);
        // What is found must not depend on the failed run's budget, or on what replay leaves on.
        let mut limits = Limits { workers: 1, time: Limits::default().time, ..limits.clone() };
        limits.tuning.without.clear();
        let failed = match (&job.plan, job.engine) {
            (Plan::One(scenario), _) => scenario.clone(),
            (plan, Engine::Explore(memory)) => {
                shrink::picked(subject, plan, memory, &limits, report.schedule.as_ref()?)?
            }
            _ => return None,
        };
        let shrunk = shrink::shrink(subject, failed.clone(), property, &limits);
        let smallest =
            shrunk.and_then(|(scenario, memory)| Self::find(subject, &scenario, memory, &limits));
        smallest.or_else(|| match (&job.plan, job.engine) {
            (Plan::One(_), Engine::Explore(memory)) => {
                Self::of(subject, &failed, memory, &limits, report)
            }
            (_, Engine::Explore(memory)) => Self::find(subject, &failed, memory, &limits),
            _ => None,
        })
    }

    /// Writes it into `folder` as `.json` for replay, `.txt`, and `.html`. Returns the first.
    ///
    /// Under GitHub Actions it also writes a `.annotation`, for the workflow to print.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, FileError> {
        let Saved { subject, violation, .. } = &self.saved;
        let (json, safe) =
            (self.saved.to_json(), |c: char| if c.is_ascii_alphanumeric() { c } else { '-' });
        let subject: String = subject.chars().map(safe).take(60).collect();
        let path = folder.join(format!(
            "{subject}-{}-{:08x}.json",
            violation.property,
            Shape::of(&json) as u32
        ));
        write(&path, &json)?;
        write(&path.with_extension("txt"), &self.to_string())?;
        write(&path.with_extension("html"), &html::page(self))?;
        if std::env::var_os("GITHUB_ACTIONS").is_some() {
            write(&path.with_extension("annotation"), &self.annotation())?;
        }
        Ok(std::path::absolute(&path).unwrap_or(path))
    }

    /// A GitHub Actions command that marks the subject's last step.
    fn annotation(&self) -> String {
        let escape = |text: &str| plain(text).replace('%', "%25");
        let property = |text: &str| escape(text).replace(':', "%3A").replace(',', "%2C");
        let Saved { violation, scenario, .. } = &self.saved;
        let place = self.trace.rows.iter().rev().find_map(|row| row.place.as_ref());
        let place = place
            .map(|place| format!("file={},line={},", property(&place.real_path()), place.line));
        let message = escape(&format!("{} (in `{scenario}`)", violation.message));
        format!("::error {}title={}::{message}\n", place.unwrap_or_default(), violation.property)
    }
}

/// Failures that seem to have one cause.
#[derive(Clone, Debug)]
pub struct Cause {
    /// What is broken.
    pub violation: Violation,
    /// The smallest story of it, unless `explore` cannot find one.
    pub counterexample: Option<Counterexample>,
    /// The scenario that was shrunk to the counterexample's, if they differ.
    pub shrunk_from: Option<String>,
    /// The names of the jobs that failed so.
    pub jobs: Vec<String>,
}

impl Cause {
    /// Groups failures by subject and property, and explains each group by its smallest member.
    /// Groups that then tell the same story, as two builds of one source do, become one.
    pub fn group(finished: &[Finished], limits: &Limits) -> Vec<Self> {
        let failed = finished.iter().filter_map(|one| {
            let report = one.result.as_ref().ok()?;
            Some((&one.job, report, report.violation.as_ref()?))
        });
        let key = |(job, _, violation): &(&Job, &Report, &Violation)| {
            (violation.property, job.subject.name)
        };
        let size = |job: &Job| {
            (
                !matches!(job.engine, Engine::Explore(_)),
                job.plan.threads(),
                job.plan.to_string().len(),
            )
        };
        let mut causes: Vec<Self> = Vec::new();
        for (_, group) in &failed.sorted_by_key(|one| (key(one), size(one.0))).chunk_by(key) {
            let group = group.collect_vec();
            let mut jobs = group.iter().map(|(job, ..)| job.to_string()).collect();
            let explained = group.iter().take(2).find_map(|(job, report, _)| {
                Some((&job.plan, Counterexample::explain(job, report, limits)?))
            });
            let is_shrunk = |(plan, example): &&(&Plan, Counterexample)| {
                (plan.entries(), plan.to_string())
                    != (example.saved.entries, example.saved.scenario.clone())
            };
            let shrunk_from =
                explained.as_ref().filter(is_shrunk).map(|(plan, _)| plan.to_string());
            let counterexample = explained.map(|(_, example)| example);
            let story = |example: &Counterexample| {
                (example.saved.violation.clone(), example.saved.scenario.clone())
            };
            let is_same = |cause: &&mut Self| {
                counterexample
                    .as_ref()
                    .zip(cause.counterexample.as_ref())
                    .is_some_and(|(a, b)| story(a) == story(b))
            };
            match causes.iter_mut().find(is_same) {
                Some(cause) => cause.jobs.append(&mut jobs),
                None => {
                    let violation = counterexample
                        .as_ref()
                        .map_or(group[0].2, |example| &example.saved.violation)
                        .clone();
                    causes.push(Self { violation, counterexample, shrunk_from, jobs });
                }
            }
        }
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.jobs.len()));
        causes
    }
}
