//! Suites that say exactly what runs where, for a subject too large for the standard sizes.

use bagcheck_explore::Memory;

use super::{Case, Suite};
use crate::adapter::Adapter;
use crate::contract::{Witness, Witnesses};
use crate::engines::Engine;
use crate::job::Job;
use crate::profile::{Profile, Runs};
use crate::scenario::Family;

impl Suite {
    /// A suite with no standard or generated scenarios until they are added.
    pub fn handpicked(subject: Adapter) -> Self {
        Self { cases: Vec::new(), families: Some(Vec::new()), ..Self::new(subject) }
    }

    /// Like [`scenario`](Self::scenario), for one that has just these runs.
    #[track_caller]
    pub fn scenario_on(
        mut self,
        runs: Runs,
        name: &'static str,
        entries: u8,
        text: &'static str,
        witnesses: &[Witness],
    ) -> Self {
        self.add(Case { own: true, runs: Some(runs), ..Case::new(name, entries, text, witnesses) });
        self
    }

    /// Exhausts every generated scenario of this size. It replaces the usual sizes.
    pub fn family(mut self, profile: Profile, memory: Memory, threads: usize, entries: u8) -> Self {
        self.families.get_or_insert_default().push((profile, (memory, threads), entries));
        self
    }

    pub(super) fn family_job(&self, (memory, threads): (Memory, usize), entries: u8) -> Job {
        let case = format!("all_of_{threads}_threads_on_{entries}_entries");
        let family = Family::new(entries, threads, &self.words());
        self.job(&case, family, Engine::Explore(memory), Witnesses::of(&[Witness::Lent]))
    }

    pub(super) fn two_rounds_job(&self, memory: Memory, entries: u8) -> Job {
        let case = format!("all_of_2_threads_2_rounds_on_{entries}_entries");
        let family = Family::new(entries, 2, &self.words()).twice();
        let witnesses = self.standard_witnesses(Witnesses::of(&[Witness::Lent, Witness::Hinted]));
        self.job(&case, family, Engine::Explore(memory), witnesses)
    }
}
