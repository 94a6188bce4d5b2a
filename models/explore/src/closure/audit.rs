//! Shows which of a closure's memory orderings it needs, by weakening each in turn.

use std::fmt;

use super::outcome::Report;
use crate::ordering::Weakening;
use crate::report::{Counterexample, plain};
use crate::verdict::Error;

/// What came of weakening one ordering.
#[derive(Clone, Debug)]
pub enum Finding {
    /// The closure then fails like this.
    Needed(Box<Counterexample>),
    /// It still passes. That is not "safe": another test may need the ordering.
    NotRefuted,
    /// The search did not finish, for this reason.
    Incomplete(String),
}

/// The result of an audit. It displays as a table.
#[derive(Clone, Debug)]
pub struct Audit {
    /// The closure, checked with nothing weakened. Unless it passed, nothing else was tried.
    pub report: Report,
    /// Each way to weaken an ordering that the closure uses by one step.
    pub findings: Vec<(Weakening, Finding)>,
}

impl Audit {
    pub(super) fn of(
        report: Report,
        check: impl Fn(Weakening) -> Result<Report, Error>,
    ) -> Result<Self, Error> {
        let sites = report.sites.iter().filter(|_| report.verdict.is_green());
        let weakenings = sites
            .flat_map(|site| site.weaker().iter().map(|&to| Weakening { site: site.clone(), to }));
        let finding = |weakening: Weakening| {
            let finding = match check(weakening.clone())? {
                Report { counterexample: Some(example), .. } => Finding::Needed(Box::new(example)),
                Report { verdict, .. } if verdict.is_green() => Finding::NotRefuted,
                Report { scope, .. } => Finding::Incomplete(scope),
            };
            Ok((weakening, finding))
        };
        Ok(Self { findings: weakenings.map(finding).collect::<Result<_, _>>()?, report })
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (Weakening { site, to }, finding) in &self.findings {
            let (place, ordering) =
                (plain(&site.place().to_string()), format!("{} {}", site.strength, site.access));
            write!(f, "  {place:<24} {ordering:<18} as {to:<8} ")?;
            match finding {
                Finding::Needed(example) => {
                    writeln!(f, "needed: {}", example.saved.violation.property)
                }
                Finding::NotRefuted => writeln!(f, "not refuted"),
                Finding::Incomplete(why) => writeln!(f, "incomplete: {why}"),
            }?;
        }
        let needed = self
            .findings
            .iter()
            .filter(|(_, finding)| matches!(finding, Finding::Needed(_)))
            .count();
        write!(f, "  {needed} of {} weakenings are refuted.", self.findings.len())?;
        if needed < self.findings.len() {
            write!(f, " Another test may need the rest.")?;
        }
        Ok(())
    }
}
