//! Moves work from the default profile to the deep one, for a subject with too many states.

use super::Suite;
use crate::job::Job;
use crate::profile::Profile;

#[derive(Clone, Copy, Debug)]
pub(super) struct Deferral {
    picks: fn(&Job) -> bool,
    /// If set, the default profile still runs those jobs, with at most this many driver faults.
    faults: Option<u8>,
}

impl Suite {
    /// Leaves the jobs that `picks` says true of to the deep profile. The report lists them.
    pub fn defer(mut self, picks: fn(&Job) -> bool) -> Self {
        self.deferred.push(Deferral { picks, faults: None });
        self
    }

    /// Like [`defer`](Self::defer), but the default profile still runs those jobs with at most
    /// `most` driver faults.
    pub fn defer_faults_beyond(mut self, most: u8, picks: fn(&Job) -> bool) -> Self {
        self.deferred.push(Deferral { picks, faults: Some(most) });
        self
    }

    /// What the default profile runs of one of its jobs.
    pub(super) fn kept(&self, job: Job) -> Option<Job> {
        let mut most = job.subject.most_faults;
        for deferral in self.deferred.iter().filter(|deferral| (deferral.picks)(&job)) {
            most = most.min(deferral.faults?);
        }
        let native = job.native.with_faults(most.min(job.native.most_faults));
        Some(Job { subject: job.subject.with_faults(most), native, ..job })
    }

    /// The default profile's jobs that it does not run in full.
    pub(super) fn deferred_jobs(&self) -> Vec<Job> {
        if self.deferred.is_empty() {
            return Vec::new();
        }
        let is_cut = |job: &Job| {
            self.kept(job.clone()).is_none_or(|kept| kept.subject.faults() < job.subject.faults())
        };
        self.planned(Profile::Default).into_iter().filter(is_cut).collect()
    }
}
