//! A subject as a value.

use std::sync::Arc;

use bagcheck_explore::Bounds;

use crate::contract::{Promises, Rules, Witnesses};
use crate::harness::{self, Workload};
use crate::model::Model;
use crate::scenario::{ParseError, Plan, Scenario, Word};
use crate::stage::Stage;
use crate::subject::{Subject, Supply};

/// A [`Subject`] with a name and no type, which is what the engines and the gate take.
#[derive(Clone, Copy)]
pub struct Adapter {
    /// What reports and `--subject` call it.
    pub name: &'static str,
    /// See [`Subject::WORDS`].
    pub words: &'static [Word],
    /// See [`Subject::PROMISES`].
    pub promises: Promises,
    /// See [`Subject::SUPPLY`].
    pub supply: Supply,
    /// See [`Subject::WITNESSES`].
    pub witnesses: Witnesses,
    /// See [`Subject::BOUNDS`].
    pub bounds: Bounds,
    /// See [`Subject::HINTED`].
    pub hinted: bool,
    pub(crate) describe: fn(&str, u64) -> Option<String>,
    objection: fn(&Scenario) -> Option<&'static str>,
    main: fn(&Workload, &Arc<dyn Stage>),
}

impl Adapter {
    /// Names a subject.
    pub const fn of<S: Subject>(name: &'static str) -> Self {
        Self {
            name,
            words: S::WORDS,
            promises: S::PROMISES,
            supply: S::SUPPLY,
            witnesses: S::WITNESSES,
            bounds: S::BOUNDS,
            hinted: S::HINTED,
            describe: S::describe,
            objection: S::objection,
            main: harness::main::<S>,
        }
    }

    /// Whether scenarios for this subject may use `word`.
    pub fn has(&self, word: Word) -> bool {
        self.words.contains(&word) || (word == Word::Elsewhere && self.supply == Supply::Given)
    }

    /// Reads a scenario in this subject's words.
    pub fn scenario(&self, text: &str, entries: u8) -> Result<Scenario, ParseError> {
        let mut words = self.words.to_vec();
        words.extend(Some(Word::Elsewhere).filter(|&word| self.has(word)));
        let scenario = Scenario::parse(text, entries, &words)?;
        (self.objection)(&scenario).map_or(Ok(scenario), |why| Err(ParseError::of_whole(text, why)))
    }

    /// The model in which this subject goes through `plan`. If `outcomes` is set, each execution
    /// reports its answers, which makes the search larger.
    pub fn model(&self, plan: &Plan, outcomes: bool) -> Model {
        let capacity = (self.supply != Supply::Given).then(|| plan.entries());
        let faults = u8::from(!self.supply.faults().is_empty());
        let rules = Rules { promises: self.promises, capacity, faults, real_time: false };
        let (workload, main) = (Workload::new(plan, outcomes), self.main);
        Model {
            rules,
            bounds: self.bounds,
            hinted: self.hinted,
            threads: plan.threads(),
            main: Arc::new(move |stage| main(&workload, stage)),
        }
    }

    /// The model of one scenario, with no outcomes.
    pub(crate) fn model_of(&self, scenario: &Scenario) -> Model {
        self.model(&scenario.clone().into(), false)
    }
}

impl std::fmt::Debug for Adapter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
