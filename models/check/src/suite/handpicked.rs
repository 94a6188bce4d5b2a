//! Suites that say exactly what runs where, for a subject too large for the standard sizes.

use bagcheck_explore::Memory;

use super::{Case, Suite};
use crate::adapter::Adapter;
use crate::contract::Witness;
use crate::profile::{Profile, Runs};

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

    /// Exhausts every generated scenario of this size, with one round of stock words for each
    /// thread. It replaces the usual sizes.
    pub fn family(mut self, profile: Profile, memory: Memory, threads: usize, entries: u8) -> Self {
        self.families.get_or_insert_default().push((profile, (memory, threads), entries));
        self
    }
}
