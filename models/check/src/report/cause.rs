//! From failed jobs to the few small stories that explain them.

use bagcheck_explore::Limits;
use itertools::Itertools;

use super::{Counterexample, shrink};
use crate::contract::Violation;
use crate::engines::Engine;
use crate::job::{Finished, Job};
use crate::scenario::Plan;
use crate::verdict::Report;

impl Counterexample {
    /// The smallest counterexample that `explore` finds for a failed job, on whichever engine.
    pub fn explain(job: &Job, report: &Report, limits: &Limits) -> Option<Self> {
        let (subject, property) = (&job.subject, report.property()?);
        // What is found must not depend on the failed run's budget, or on what replay leaves on.
        let mut limits = Limits { workers: 1, time: Limits::default().time, ..limits.clone() };
        limits.tuning.without.clear();
        let failed = match (&job.plan, job.engine) {
            (Plan::One(scenario), _) => scenario.clone(),
            (Plan::All(family), Engine::Explore(memory)) => {
                let schedule = report.schedule.as_ref()?;
                shrink::picked(subject, family, (memory, property), &limits, schedule)?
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
