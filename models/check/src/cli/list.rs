//! `bagcheck list`: what there is to run.

use anyhow::Result;
use itertools::Itertools;

use super::args::ListArgs;
use super::{Workbench, console};
use crate::report::plain;
use crate::scenario::{MAX_ADDS, MAX_INITIAL_ENTRIES, MAX_SCRIPTS, MAX_WORDS};

pub(super) fn list(workbench: &Workbench, args: &ListArgs) -> Result<u8> {
    let suite = workbench.suite(args.subject.as_deref())?;
    let name = plain(suite.subject.name);
    let paragraph = |text: String| {
        let options = textwrap::Options::new(80).initial_indent("  ").subsequent_indent("  ");
        textwrap::fill(&plain(&text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
    };
    let subjects = paragraph(workbench.subjects().map(|subject| subject.name).join(", "));
    let words = paragraph(suite.subject.words.iter().join(", "));
    let rows = suite
        .cases()
        .map(|(case, scenario)| [case.name.into(), case.entries.to_string(), scenario.to_string()]);
    let scenarios = console::table(["name", "entries", "scenario"], 3, rows);
    console::print(&format!(
        "Subjects:\n{subjects}\n\nWords of {name}:\n{words}\n\nScenarios of {name}:\n{scenarios}\n{}\
         A scenario has at most {MAX_SCRIPTS} threads of {MAX_WORDS} words, {MAX_ADDS} adds and {MAX_INITIAL_ENTRIES} entries.\n",
        super::skipped(&suite)
    ));
    Ok(0)
}
