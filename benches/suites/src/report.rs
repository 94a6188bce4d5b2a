//! Prints the comparison. Only a path may pass 80 columns.

use std::time::Duration;

use crate::args::Args;
use crate::compare::{Row, Shared};
use crate::outcome::{Outcome, Pass, statement};
use crate::runner::Run;
use crate::side::Side;
use crate::suite::Suite;

pub fn suite(suite: &Suite, rows: &[Row], ignored: usize) {
    let bound = suite.ci_bound.map(|bound| format!("bound {bound}"));
    println!(
        "\n{} {} on loom {}: {} tests, and {ignored} ignored",
        suite.name,
        suite.version,
        suite.loom,
        rows.len()
    );
    table(rows, bound.as_deref());
    for (pass, label) in
        [(Pass::Panicked, "Panic as expected"), (Pass::Unstated, "No verdict printed")]
    {
        let these = rows.iter().filter(|row| row.ours_unbounded.outcome == Outcome::Passed(pass));
        let names: Vec<_> = these.map(|row| row.test.as_str()).collect();
        if !names.is_empty() {
            paragraph("- ", &format!("{label} on bagcheck: {}", names.join(", ")));
        }
    }
    for row in rows {
        let ours = &row.ours_unbounded;
        if !ours.outcome.is_pass() || ours.outcome == Outcome::Passed(Pass::Bounded) {
            detail(row, Side::Bagcheck, "no bound", ours);
        }
        if let (Some(bound), Some(ours)) = (&bound, &row.ours_bounded)
            && !ours.outcome.is_pass()
        {
            detail(row, Side::Bagcheck, bound, ours);
        }
        if row.falls_behind() {
            let seconds = row.loom_in_ci.cpu.as_secs_f64();
            println!("  At the CI bound, loom finishes it in {seconds:.2} s.");
        }
        if row.loom_in_ci.outcome.is_failure() {
            detail(row, Side::Loom, bound.as_deref().unwrap_or("no bound"), &row.loom_in_ci);
        }
    }
}

pub fn overall(rows: &[Row], args: &Args) {
    let mut build = String::from(if args.debug { "debug" } else { "release" });
    if !args.optimise.is_empty() {
        build += &format!(", with {} at opt-level 3", args.optimise.join(" and "));
    }
    println!();
    paragraph("", &format!("All {} tests ({build}; {:?} of CPU each)", rows.len(), args.limit));
    table(rows, Some("CI bound"));
    paragraph(
        "",
        "A pass on bagcheck is exhausted, is bounded, is a panic that the test expects, or \
         printed no verdict. CPU is the total of the passes, in seconds.",
    );
}

/// `bound` names the CI bound, if there is one.
fn table(rows: &[Row], bound: Option<&str>) {
    println!("{:20}passed  exhausted  bounded  panic  failed  unfinished    CPU", "");
    if let Some(runs) = rows.iter().map(Row::loom_unbounded).collect() {
        line(Side::Loom, "no bound", runs);
    }
    if let Some(bound) = bound {
        line(Side::Loom, bound, rows.iter().map(|row| &row.loom_in_ci).collect());
    }
    line(Side::Bagcheck, "no bound", rows.iter().map(|row| &row.ours_unbounded).collect());
    if let Some(bound) = bound {
        line(Side::Bagcheck, bound, rows.iter().map(Row::ours_in_ci).collect());
    }

    match rows.iter().filter(|row| row.falls_behind()).count() {
        0 => println!("At the CI bound, bagcheck finishes all that loom finishes."),
        count => println!("At the CI bound, bagcheck does not finish {count} that loom finishes."),
    }
    let shared = Shared::of(rows);
    match shared.ratio() {
        None => println!("No test passes on both, so there is no ratio of times."),
        Some(ratio) => println!(
            "bagcheck with no bound takes {ratio:.2} of loom's CPU time at the CI bound:\n  \
             {:.2} s to {:.2} s, on the {} tests that both pass.",
            shared.ours.as_secs_f64(),
            shared.loom.as_secs_f64(),
            shared.tests
        ),
    }
}

fn line(side: Side, bound: &str, runs: Vec<&Run>) {
    let count = |is: &dyn Fn(&Outcome) -> bool| runs.iter().filter(|run| is(&run.outcome)).count();
    let [exhausted, bounded, panicked] =
        [Pass::Exhausted, Pass::Bounded, Pass::Panicked].map(|pass| match side {
            Side::Loom => String::new(),
            Side::Bagcheck => count(&|outcome| *outcome == Outcome::Passed(pass)).to_string(),
        });
    let cpu: Duration = runs.iter().filter(|run| run.outcome.is_pass()).map(|run| run.cpu).sum();
    println!(
        "{:20}{:6}{exhausted:>11}{bounded:>9}{panicked:>7}{:8}{:12}{:7.2}",
        format!("{side}, {bound}"),
        count(&Outcome::is_pass),
        count(&Outcome::is_failure),
        count(&|outcome| *outcome == Outcome::Unfinished),
        cpu.as_secs_f64(),
    );
}

fn detail(row: &Row, side: Side, bound: &str, run: &Run) {
    paragraph("- ", &format!("{}: {} on {side}, {bound}", row.test, run.outcome));
    for said in
        ["bounded", "incomplete"].iter().flat_map(|it| statement(&row.test, &run.output, it))
    {
        paragraph("  ", &said);
    }
    if let Some(reason) = row.suite.difference(&row.test) {
        paragraph("  ", &format!("Expected to differ. {reason}"));
    }
    if let Outcome::Failed { trace } = &run.outcome {
        println!("  log: {}", run.log.display());
        if let Some(trace) = trace {
            println!("  trace: {trace}");
        }
    }
}

pub fn paragraph(lead: &str, text: &str) {
    let indent = " ".repeat(lead.len());
    let options = textwrap::Options::new(80).initial_indent(lead).subsequent_indent(&indent);
    println!("{}", textwrap::fill(text, options));
}
