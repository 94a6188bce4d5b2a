//! `bagcheck replay`: a saved counterexample, on the code as it is now.

use anyhow::{Context, Result, bail};

use super::args::ReplayArgs;
use super::{Workbench, console, quote};
use crate::report::{self, Replayed, Saved, html, plain};
use crate::verdict::Verdict;

pub(super) fn replay(workbench: &Workbench, args: &ReplayArgs) -> Result<u8> {
    let saved = Saved::read(&args.file)?;
    let suite =
        workbench.suite(Some(&saved.subject)).context("the file does not match this program")?;
    match saved.replay(&suite.subject)? {
        Replayed::Reproduced(counterexample) => {
            console::print(&format!(
                "{counterexample}\nfailed: {} is reproduced\n",
                saved.violation.property
            ));
            args.html
                .iter()
                .try_for_each(|path| report::write(path, &html::page(&counterexample)))?;
            Ok(Verdict::Failed.exit_code())
        }
        Replayed::Mismatch(how) => {
            let (subject, scenario) = (quote(suite.subject.name), plain(&saved.scenario));
            bail!(
                "the code no longer matches {}: {}\nThat does not show that the fault is gone. To find out:\n  \
                 {} run --subject {subject} --entries {} --memory {} -- {}",
                args.file.display(),
                how.lines().map(plain).collect::<Vec<_>>().join("\n"),
                workbench.command,
                saved.entries,
                saved.memory,
                quote(&scenario),
            )
        }
    }
}
