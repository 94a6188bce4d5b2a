//! What one run of a test showed.

use std::fmt;

use crate::process::Exit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed(Pass),
    /// `trace` is where bagcheck saved a counterexample.
    Failed {
        trace: Option<String>,
    },
    /// A budget ran out: this command's or the checker's own.
    Unfinished,
}

/// What a pass rests on. A test of several models is as weak as the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Exhausted,
    /// By fair yields, or by a preemption bound.
    Bounded,
    /// The test expects its model to fail, and it did.
    Panicked,
    /// No verdict was printed. loom never prints one.
    Unstated,
}

impl Outcome {
    /// Reads how `test` ended, and what it printed.
    pub fn read(test: &str, exit: Exit, output: &str) -> Self {
        let says = |verdict| statement(test, output, verdict).is_some();
        let trace = output.lines().find_map(|line| line.trim().strip_prefix("BAGCHECK_REPLAY="));
        match exit {
            Exit::OverLimit => Self::Unfinished,
            // This comes before success, since `should_panic` passes on a spent budget.
            _ if says("incomplete") => Self::Unfinished,
            Exit::Failure => {
                Self::Failed { trace: trace.map(|path| path.trim_matches('\'').into()) }
            }
            Exit::Success if says("bounded") => Self::Passed(Pass::Bounded),
            Exit::Success if says("exhausted") => Self::Passed(Pass::Exhausted),
            Exit::Success if output.contains(" panicked at ") => Self::Passed(Pass::Panicked),
            Exit::Success => Self::Passed(Pass::Unstated),
        }
    }

    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Passed(_))
    }

    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed { .. })
    }
}

/// What bagcheck said after this verdict, if it gave it.
pub fn statement(test: &str, output: &str, verdict: &str) -> Option<String> {
    let (name, verdict) = (format!("{test}: "), format!("{verdict}: "));
    let mut lines = output.lines();
    let first = lines.find_map(|line| {
        let line = line.strip_prefix("bagcheck: ").unwrap_or(line);
        line.strip_prefix(&name).unwrap_or(line).strip_prefix(&verdict)
    })?;
    let rest = lines.map_while(|line| line.strip_prefix("  "));
    Some(std::iter::once(first).chain(rest).collect::<Vec<_>>().join(" "))
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed(Pass::Exhausted) => "exhausted",
            Self::Passed(Pass::Bounded) => "bounded",
            Self::Passed(Pass::Panicked) => "panicked as expected",
            Self::Passed(Pass::Unstated) => "passed",
            Self::Failed { .. } => "failed",
            Self::Unfinished => "unfinished",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXHAUSTED: &str = "exhausted: every behaviour (9 states, 0.00 s)\n";

    #[test]
    fn a_pass_is_as_weak_as_its_weakest_model() {
        let read = |output: &str| Outcome::read("a::b", Exit::Success, output);
        assert_eq!(read(EXHAUSTED), Outcome::Passed(Pass::Exhausted));
        let both = format!("{EXHAUSTED}bagcheck: a::b: bounded: with fair\n  yields\n{EXHAUSTED}");
        assert_eq!(read(&both), Outcome::Passed(Pass::Bounded));
        assert_eq!(statement("a::b", &both, "bounded").unwrap(), "with fair yields");
        assert_eq!(read("the pool is exhausted: try later\n"), Outcome::Passed(Pass::Unstated));
    }

    #[test]
    fn a_spent_budget_is_neither_a_pass_nor_a_failure() {
        let spent = "thread 't' panicked at a.rs:1:1:\n\nincomplete: out of memory\n";
        assert_eq!(Outcome::read("t", Exit::Success, spent), Outcome::Unfinished);
        assert_eq!(Outcome::read("t", Exit::Failure, spent), Outcome::Unfinished);
        assert_eq!(Outcome::read("t", Exit::OverLimit, EXHAUSTED), Outcome::Unfinished);
    }

    #[test]
    fn a_failure_names_its_trace() {
        let output = format!("{EXHAUSTED}run the test again with\n  BAGCHECK_REPLAY='a b.json'\n");
        let trace = Some("a b.json".into());
        assert_eq!(Outcome::read("t", Exit::Failure, &output), Outcome::Failed { trace });
    }
}
