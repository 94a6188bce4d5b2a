//! Checks with an expected result, and what to say when the result is another.

use bagcheck::explore::{OrderingSite, Strength};
use bagcheck::report::Counterexample;
use bagcheck::{
    Adapter, Engine, Error, Job, Limits, Memory, Property, Scenario, Verdict, Violation, Witness,
    Witnesses,
};

/// What a check should find.
#[derive(Clone, Copy, Debug)]
pub enum Expect {
    /// No schedule breaks the contract, and each of these happens in some schedule.
    Holds(Witnesses),
    /// Some schedule breaks this property.
    Breaks(Property),
}

/// One scenario for `explore` to exhaust.
#[derive(Clone, Debug)]
pub struct Check {
    /// The bag.
    pub subject: Adapter,
    /// How many entries it starts with.
    pub entries: u8,
    /// What the threads do.
    pub text: String,
    /// The memory model.
    pub memory: Memory,
    /// What should come of it.
    pub expect: Expect,
    /// Orderings that the bag may not use.
    pub too_strong: &'static [Strength],
}

/// Why a check was not passed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Miss {
    /// A promise was broken, and not one that should have been.
    #[error("{0}")]
    Broken(Violation),
    /// The search was cut short, or the interesting thing never happened.
    #[error("nothing broke, but that proves too little: {0}")]
    Unproven(String),
    /// A promise should have been broken.
    #[error("every schedule passes, but one should end in `{0}`")]
    Unbroken(Property),
    /// There is no verdict.
    #[error("{0}")]
    Invalid(String),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Miss {
    /// The property that was broken, if one was.
    pub fn property(&self) -> Option<Property> {
        if let Self::Broken(violation) = self { Some(violation.property) } else { None }
    }
}

impl Check {
    /// A scenario that should pass under sequential consistency, and show `witnesses`.
    pub fn holds(subject: Adapter, entries: u8, text: &str, witnesses: &[Witness]) -> Self {
        let expect = Expect::Holds(Witnesses::of(witnesses));
        Self { subject, entries, text: text.into(), memory: Memory::Sc, expect, too_strong: &[] }
    }

    /// A scenario that should break `property` under sequential consistency.
    pub fn breaks(subject: Adapter, entries: u8, text: &str, property: Property) -> Self {
        Self { expect: Expect::Breaks(property), ..Self::holds(subject, entries, text, &[]) }
    }

    /// The same under weak memory.
    pub fn weak(self) -> Self {
        Self { memory: Memory::Weak, ..self }
    }

    /// Its scenario, which may be a student's and have mistakes in it.
    pub fn scenario(&self) -> Result<Scenario, Miss> {
        let parsed = self.subject.scenario(&self.text, self.entries);
        parsed.map_err(|error| Miss::Invalid(error.to_string()))
    }

    fn job(&self) -> Result<Job, Miss> {
        let witnesses = match self.expect {
            Expect::Holds(witnesses) => witnesses,
            Expect::Breaks(_) => Witnesses::NONE,
        };
        let (plan, engine) = (self.scenario()?.into(), Engine::Explore(self.memory));
        let subject = self.subject;
        Ok(Job { case: "course".into(), subject, native: subject, plan, engine, witnesses })
    }

    /// A way in which its scenario fails, if it does. It is the shortest, where that can be found.
    pub fn counterexample(&self, limits: &Limits) -> Option<Counterexample> {
        Counterexample::find(&self.subject, &self.scenario().ok()?, self.memory, limits)
    }

    fn run(&self, limits: &Limits) -> Result<(), Miss> {
        let report = self.job()?.run(limits)?;
        match (self.expect, report.violation) {
            (Expect::Breaks(wanted), Some(found)) if found.property == wanted => Ok(()),
            (_, Some(found)) => Err(Miss::Broken(found)),
            _ if report.verdict != Verdict::Exhausted => Err(Miss::Unproven(report.scope)),
            (Expect::Breaks(wanted), None) => Err(Miss::Unbroken(wanted)),
            (Expect::Holds(_), None) => {
                let excess = report.sites.iter().find(|at| self.too_strong.contains(&at.strength));
                excess.map_or(Ok(()), |OrderingSite { line, strength, .. }| {
                    let message = format!("line {line} uses {strength:?}, which is not needed");
                    Err(Miss::Broken(Property::Invariant.broken(message)))
                })
            }
        }
    }
}

/// The arguments of `bagcheck run` that repeat it.
impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { subject, entries, text, memory, .. } = self;
        write!(f, "--subject {} --entries {entries} --memory {memory} {text:?}", subject.name)
    }
}

/// Runs the checks in order, and returns the first that is not passed.
pub fn grade<'a>(checks: &'a [Check], limits: &Limits) -> Result<(), (&'a Check, Miss)> {
    checks.iter().try_for_each(|check| check.run(limits).map_err(|miss| (check, miss)))
}
