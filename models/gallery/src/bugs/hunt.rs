//! Looks for a subject's fault with the stock suite, knowing nothing of the fault.

use std::time::{Duration, Instant};

use bagcheck::{Adapter, EngineKind, Error, Job, Limits, Plan, Profile, Report, Suite, Verdict};

/// The first fault that the stock suite meets.
#[derive(Clone, Debug)]
pub struct Catch {
    /// The job that fails. Its plan is one scenario.
    pub job: Job,
    /// That job's report.
    pub report: Report,
    /// How long it took to get there, with the jobs that passed.
    pub took: Duration,
}

/// The stock suite's jobs for `explore`, in the gate's order.
pub fn explore_jobs(subject: Adapter) -> Vec<Job> {
    Suite::new(subject).engines(&[EngineKind::Explore]).jobs(Profile::Default)
}

/// Runs [`explore_jobs`] until one fails. A family that fails is narrowed to its smallest member
/// that does. `limits.time` is for the whole hunt.
///
/// `None` is not a pass, since a job may have been incomplete.
pub fn hunt(subject: Adapter, limits: &Limits) -> Result<Option<Catch>, Error> {
    let start = Instant::now();
    let first_failure = |jobs: Vec<Job>| {
        for job in jobs {
            let time = limits.time.saturating_sub(start.elapsed());
            let report = job.run(&Limits { time, ..limits.clone() })?;
            if report.verdict == Verdict::Failed {
                return Ok(Some(Catch { job, report, took: start.elapsed() }));
            }
        }
        Ok(None)
    };
    match first_failure(explore_jobs(subject))? {
        Some(Catch { job: ref whole @ Job { plan: Plan::All(ref family), .. }, .. }) => {
            let members =
                subject.members(family).map(|one| Job { plan: one.into(), ..whole.clone() });
            first_failure(members.collect())
        }
        other => Ok(other),
    }
}
