//! Decides which scenarios a subject goes through on which engines.

mod handpicked;
mod pairs;
mod standard;

use std::path::Path;

use bagcheck_explore::Memory;
use itertools::Itertools;

pub use standard::{Case, STANDARD};

use crate::adapter::Adapter;
use crate::contract::{Progress, Witness, Witnesses};
use crate::engines::EngineKind::{self, Explore, Loom, Native, Shuttle};
use crate::engines::{Engine, Scheduler};
use crate::job::Job;
use crate::profile::Profile;
use crate::report::Saved;
use crate::scenario::{Plan, Scenario, Word};
use crate::subject::Supply;
use standard::OnLoom;

/// A profile, the memory model and threads, and the entries.
type PickedFamily = (Profile, (Memory, usize), u8);

/// A subject, and the scenarios that it must pass.
#[derive(Clone, Debug)]
pub struct Suite {
    /// The subject, built against the sync layer.
    pub subject: Adapter,
    /// The build of it to run on real threads.
    pub native: Adapter,
    cases: Vec<Case>,
    pub(crate) regressions: Vec<(String, Scenario, Memory)>,
    /// The name and the subject of each saved counterexample that is some other suite's.
    pub(crate) passed_over: Vec<(String, String)>,
    engines: Vec<EngineKind>,
    /// The most threads in a generated scenario, and in a standard one, in the default profile.
    threads: (usize, usize),
    /// Whether pairs of threads with two rounds each are generated too.
    two_rounds: bool,
    /// The generated scenarios, if they are picked by hand.
    families: Option<Vec<PickedFamily>>,
}

impl Suite {
    /// The standard and generated scenarios that `subject` has the words for.
    ///
    /// Generated ones have two threads by default and three in the deep profile. See
    /// [`threads`](Self::threads).
    pub fn new(subject: Adapter) -> Self {
        Self {
            subject,
            native: subject,
            cases: STANDARD.to_vec(),
            regressions: Vec::new(),
            passed_over: Vec::new(),
            engines: vec![Explore, Loom, Shuttle, Native],
            threads: (2, 3),
            two_rounds: false,
            families: None,
        }
    }

    /// Adds a scenario of your own. `witnesses` must be seen in it.
    ///
    /// # Panics
    /// If the scenario has a mistake in it, or its name is taken.
    #[track_caller]
    pub fn scenario(
        mut self,
        name: &'static str,
        entries: u8,
        text: &'static str,
        witnesses: &[Witness],
    ) -> Self {
        self.add(Case { own: true, ..Case::new(name, entries, text, witnesses) });
        self
    }

    #[track_caller]
    fn add(&mut self, case: Case) {
        assert!(
            self.cases.iter().all(|other| other.name != case.name),
            "two scenarios are called {}",
            case.name
        );
        if let Err(error) = self.subject.scenario(case.text, case.entries) {
            panic!("in scenario {}: {error}", case.name);
        }
        self.cases.push(case);
    }

    /// Makes a regression test of each saved counterexample of this subject in `folder`.
    ///
    /// The test has `explore` exhaust the saved scenario, so it does not depend on the saved
    /// schedule. [`run_as_tests`](crate::run_as_tests) refuses a file that none of its suites takes.
    ///
    /// # Panics
    /// If the folder, or a `.json` file in it, cannot be read.
    #[track_caller]
    pub fn regressions(mut self, folder: impl AsRef<Path>) -> Self {
        let saved = Saved::all_in(folder.as_ref()).unwrap_or_else(|error| panic!("{error}"));
        for (name, saved) in saved {
            if saved.subject != self.subject.name {
                self.passed_over.push((name, saved.subject));
                continue;
            }
            let scenario = self.subject.scenario(&saved.scenario, saved.entries);
            let scenario = scenario.unwrap_or_else(|error| panic!("in {name}: {error}"));
            self.regressions.push((format!("regression_{name}"), scenario, saved.memory));
        }
        self
    }

    /// How many threads the default profile exhausts in generated and in standard scenarios. The
    /// deep profile goes one further. A subject with few states can afford `(3, 4)`.
    pub fn threads(self, generated: usize, standard: usize) -> Self {
        Self { threads: (generated, standard), ..self }
    }

    /// Also exhausts every scenario in which two threads run up to two rounds each. Without this,
    /// no generated scenario reaches a path that needs an earlier call, such as a per-thread cache.
    pub fn two_rounds(self) -> Self {
        Self { two_rounds: true, ..self }
    }

    /// Runs only on these engines.
    pub fn engines(self, engines: &[EngineKind]) -> Self {
        Self { engines: engines.to_vec(), ..self }
    }

    /// Uses another build of the subject on real threads.
    pub fn native(self, native: Adapter) -> Self {
        Self { native, ..self }
    }

    /// The named scenarios that the subject has the words for.
    pub fn cases(&self) -> impl Iterator<Item = (&Case, Scenario)> {
        self.cases.iter().filter_map(|case| Some((case, self.scenario_of(case)?)))
    }

    fn scenario_of(&self, case: &Case) -> Option<Scenario> {
        let scenario = self.subject.scenario(case.text, case.entries).ok()?;
        let removes = scenario.words().any(|word| word == Word::Remove);
        (self.can_release_sleepers() || (case.entries > 0 && !removes)).then_some(scenario)
    }

    /// Whether a run can be wound down even if no entry is left.
    fn can_release_sleepers(&self) -> bool {
        self.subject.has(Word::Close)
            || self.subject.has(Word::Add)
            || self.subject.supply != Supply::Given
    }

    /// What is not checked for this subject, and why.
    pub fn skipped(&self) -> Vec<String> {
        let Adapter { promises, supply, .. } = self.subject;
        let lacking = |case: &Case| {
            let words = Scenario::parse(case.text, 0, &Word::stock().collect_vec()).ok();
            let missing =
                words.iter().flat_map(Scenario::words).filter(|&word| !self.subject.has(word));
            missing.max().map_or("`add` or `close`".into(), |word| format!("`{word}`"))
        };
        let skipped = self.cases.iter().filter(|case| self.scenario_of(case).is_none());
        let by_need = skipped.into_group_map_by(|case| lacking(case));
        let scenarios = by_need.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(word, cases)| {
            format!("it has no {word}: {}", cases.iter().map(|case| case.name).join(", "))
        });
        let off = |engines: &[EngineKind]| !engines.iter().any(|kind| self.engines.contains(kind));
        let never_blocks = promises.taking.max(promises.giving) > Progress::Blocking;
        let properties = [
            (off(&[Explore, Loom]), "data-race: only explore and loom see one"),
            (!promises.linearizable || supply != Supply::Given, "not-linearizable: not promised"),
            (off(&[Explore, Shuttle, Native]), "not-linearizable: loom does not check it"),
            (promises.lost_races.is_none(), "starvation: no bound on lost races is promised"),
            (off(&[Explore, Shuttle]), "starvation: only explore and shuttle check it"),
            (!never_blocks, "no-progress: no call is promised not to block"),
            (off(&[Explore]), "no-progress: only explore checks it"),
            (supply == Supply::Given, "over-capacity: the subject does not make its own entries"),
        ];
        let reasons = properties.into_iter().filter_map(|(is_so, why)| is_so.then_some(why));
        // One reason for each property is enough.
        scenarios.chain(reasons.unique_by(|why| why.split(':').next()).map(String::from)).collect()
    }

    /// The jobs of a profile.
    pub fn jobs(&self, profile: Profile) -> Vec<Job> {
        let named = self.cases().flat_map(|(case, scenario)| {
            let witnesses =
                if case.own { case.witnesses } else { self.standard_witnesses(case.witnesses) };
            let engines = self.engines_for(case, scenario.scripts.len(), profile);
            engines
                .into_iter()
                .map(move |engine| self.job(case.name, scenario.clone(), engine, witnesses))
        });
        let pair_engine = match profile {
            Profile::Loom => Some(Engine::Loom { bound: None }),
            Profile::Shuttle => Some(Engine::Shuttle(Scheduler::RandomAndPct { runs: 2_000 })),
            Profile::Default | Profile::Deep => None,
        };
        let pair_engine = pair_engine.filter(|_| self.families.is_none());
        let pairs = pair_engine.into_iter().cartesian_product(pairs::all(&self.words())).map(
            |(engine, (name, scenario, witnesses))| {
                self.job(&name, scenario, engine, self.standard_witnesses(witnesses))
            },
        );
        let regressions = self.regressions.iter().filter(|_| profile == Profile::Default).map(
            |(name, scenario, memory)| {
                self.job(name, scenario.clone(), Engine::Explore(*memory), Witnesses::NONE)
            },
        );
        let jobs = self.generated(profile).into_iter().chain(named).chain(pairs);
        jobs.filter(|job| self.engines.contains(&job.engine.kind())).chain(regressions).collect()
    }

    fn standard_witnesses(&self, wanted: Witnesses) -> Witnesses {
        wanted.intersection(self.subject.witnesses)
    }

    /// A job for this subject.
    pub fn job(
        &self,
        case: &str,
        plan: impl Into<Plan>,
        engine: Engine,
        witnesses: Witnesses,
    ) -> Job {
        // Real threads cannot be seen to sleep, and cannot be made to race.
        let witnesses = if engine.kind() == Native { Witnesses::NONE } else { witnesses };
        let (subject, native) = (self.subject, self.native);
        Job { case: case.into(), subject, native, plan: plan.into(), engine, witnesses }
    }

    fn engines_for(&self, case: &Case, threads: usize, profile: Profile) -> Vec<Engine> {
        if let Some(runs) = case.runs {
            return runs.iter().filter(|run| run.0 == profile).map(|run| run.1).collect();
        }
        let (sc, weak) = (Engine::Explore(Memory::Sc), Engine::Explore(Memory::Weak));
        let shuttle = |runs| Engine::Shuttle(Scheduler::RandomAndPct { runs });
        let loom = |bound| Engine::Loom { bound };
        let most = if case.own { usize::MAX } else { self.threads.1 };
        let exhausts = threads <= most;
        let wanted = match profile {
            Profile::Default => vec![
                (sc, exhausts),
                (weak, exhausts),
                (loom(None), threads <= 2 && case.is_short()),
                (shuttle(2_000), true),
                (Engine::Native { runs: 40 }, true),
            ],
            Profile::Deep => {
                let is_next = !exhausts && threads == most + 1;
                vec![(sc, is_next), (weak, is_next)]
            }
            Profile::Loom => match case.loom {
                OnLoom::Usual => vec![
                    (loom(None), threads <= 2),
                    (loom(Some(2)), threads == 3),
                    (loom(Some(1)), threads == 4),
                ],
                OnLoom::Bound(bound) => vec![(loom(Some(bound)), true)],
                OnLoom::Omitted => Vec::new(),
            },
            Profile::Shuttle => vec![(shuttle(10_000), true)],
        };
        wanted.into_iter().filter(|wanted| wanted.1).map(|wanted| wanted.0).collect()
    }

    /// The stock words that generated scenarios use.
    fn words(&self) -> Vec<Word> {
        let usable = |word: &Word| {
            self.subject.has(*word) && (*word != Word::Remove || self.can_release_sleepers())
        };
        Word::stock().filter(usable).collect()
    }

    fn generated(&self, profile: Profile) -> Vec<Job> {
        if let Some(families) = &self.families {
            let wanted = families.iter().filter(|family| family.0 == profile);
            return wanted.map(|&(_, size, entries)| self.family_job(size, entries)).collect();
        }
        let threads = self.threads.0;
        let sizes: &[_] = match profile {
            Profile::Default => &[(Memory::Sc, threads), (Memory::Weak, 2)],
            Profile::Deep => &[(Memory::Sc, threads + 1), (Memory::Weak, 3)],
            Profile::Loom | Profile::Shuttle => &[],
        };
        let starts_empty = self.subject.has(Word::Add) && self.subject.supply == Supply::Given;
        let entries = u8::from(!starts_empty)..=2;
        let once = sizes.iter().cartesian_product(entries.clone());
        let once = once.map(|(&size, entries)| self.family_job(size, entries));
        let memory = match profile {
            Profile::Default => Some(Memory::Sc),
            Profile::Deep => Some(Memory::Weak),
            Profile::Loom | Profile::Shuttle => None,
        };
        let twice = memory.filter(|_| self.two_rounds).into_iter().cartesian_product(entries);
        once.chain(twice.map(|(memory, entries)| self.two_rounds_job(memory, entries))).collect()
    }
}
