//! `bagcheck check`: the gate.

use std::fmt::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use bagcheck_explore::Verdict;
use bagcheck_explore::report::{check_writable, paragraph, plain, write};
use itertools::Itertools;

use super::args::CheckArgs;
use super::console::{self, count};
use super::workbench::{Workbench, bare, skipped};
use crate::job::{Finished, Job};
use crate::record::{JobRecord, RunRecord};
use crate::report::Cause;
use crate::runner;
use crate::scenario::Plan;

pub(super) fn check(workbench: &Workbench, args: &CheckArgs) -> Result<u8> {
    let suites = workbench.chosen(args.subject.as_deref())?;
    let is_wanted = |name: &str| {
        let is_subject =
            args.subject.is_none() || name.starts_with(&format!("{}::", suites[0].subject.name));
        let is_engine = args.engine.is_none_or(|engine| name.contains(&format!("::{engine}")));
        is_subject
            && is_engine
            && args.filter.as_ref().is_none_or(|text| bare(name).contains(&bare(text)))
    };
    let jobs = suites.iter().flat_map(|suite| suite.jobs(args.profile));
    let jobs = jobs.filter(|job| is_wanted(&job.to_string())).collect_vec();
    ensure!(!jobs.is_empty(), "no check of the {} profile matches those options", args.profile);
    let mut baseline = args.baseline.as_deref().map(RunRecord::read).transpose()?;
    if let Some(RunRecord { jobs, .. }) = &mut baseline {
        jobs.retain(|job| is_wanted(&job.name));
        ensure!(!jobs.is_empty(), "the baseline has no check that matches those options");
    }
    args.record.iter().try_for_each(|path| check_writable(path))?;
    args.output.prepare()?;

    let (limits, start) = (args.budget.limits(args.profile), Instant::now());
    let bar = console::progress(Some(jobs.len()), &limits);
    let finished = runner::run_all(&jobs, &limits, |one| {
        bar.set_message(plain(&one.job.case));
        bar.inc(1);
    });
    let record = RunRecord::new(&finished, start.elapsed().as_secs_f64());
    bar.set_message("shrinking");
    let causes = Cause::group(&finished, &limits);
    bar.finish_and_clear();

    for suite in &suites {
        let rows = finished
            .iter()
            .zip(&record.jobs)
            .filter(|(one, _)| one.job.subject.name == suite.subject.name);
        let rows = rows.map(|(one, record)| row(one, record)).collect_vec();
        if !rows.is_empty() {
            let header = ["scenario", "engine", "verdict", "executions", "states", "time"];
            let table = console::table(header, 3, rows);
            args.output.say(&format!(
                "Subject: {}\n{table}\n{}",
                plain(suite.subject.name),
                skipped(suite)
            ));
        }
    }
    args.output.tell(workbench, &causes)?;
    let losses = baseline.map_or(Vec::new(), |baseline| record.losses(&baseline));
    args.output.say(&summary(&finished, &record, &losses));
    if args.output.json {
        console::print(&record.to_json());
    }
    args.record.iter().try_for_each(|path| write(path, &record.to_json()))?;
    Ok(runner::exit_code(&finished).unwrap_or(u8::from(!losses.is_empty())))
}

fn row(Finished { job, result }: &Finished, record: &JobRecord) -> [String; 6] {
    let verdict = if result.is_err() { "ERROR".into() } else { record.verdict.to_string() };
    let verdict = if record.verdict.is_green() { verdict } else { verdict.to_uppercase() };
    let bound = record
        .depth
        .filter(|_| record.verdict == Verdict::Bounded)
        .map(|bound| format!(" bound {bound}"));
    let engine = format!("{}{}", job.engine, bound.unwrap_or_default());
    let states = if record.states == 0 { String::new() } else { count(record.states) };
    [
        job.case.clone(),
        engine,
        verdict,
        count(record.executions),
        states,
        format!("{:.2}s", record.seconds),
    ]
}

fn summary(finished: &[Finished], record: &RunRecord, losses: &[String]) -> String {
    let mut text = String::new();
    let open = record.jobs.iter().filter(|job| job.verdict == Verdict::Incomplete);
    for (detail, jobs) in
        open.into_group_map_by(|job| &job.detail).into_iter().sorted_by_key(|group| group.0)
    {
        let others =
            if jobs.len() > 1 { format!(" and {} more", jobs.len() - 1) } else { String::new() };
        let _ =
            writeln!(text, "No verdict for {}{others}: {}\n", plain(&jobs[0].name), plain(detail));
    }
    if !losses.is_empty() {
        let _ = writeln!(
            text,
            "Lost since the baseline:\n  {}\n",
            losses.iter().map(|loss| plain(loss)).format("\n  ")
        );
    }

    let families = finished.iter().zip(&record.jobs).filter(|(one, _)| one.exit_code() == 0);
    let families = families.filter_map(|(one, record)| {
        let Job { subject, engine, plan: Plan::All(family), .. } = &one.job else { return None };
        Some(((subject.name, engine.to_string(), family.extent()), record.scenarios))
    });
    for ((subject, engine, extent), scenarios) in
        families.into_grouping_map().sum().into_iter().sorted()
    {
        let (subject, scenarios) = (plain(subject), count(scenarios));
        let _ = writeln!(
            text,
            "{subject}: {engine} exhausted {scenarios} generated scenarios of {extent}"
        );
    }
    if record.verdict.is_green() {
        text += &paragraph(bagcheck_explore::unseen(), "", "  ");
    }
    let verdicts = record.jobs.iter().map(|job| job.verdict).counts().into_iter().sorted().rev();
    let verdicts = verdicts.map(|(verdict, jobs)| format!("{jobs} {verdict}")).join(", ");
    let outcome =
        if record.verdict.is_green() && losses.is_empty() { "PASS" } else { "NOT A PASS" };
    let _ = writeln!(
        text,
        "{outcome}: {} checks in {:.1} s: {verdicts}",
        record.jobs.len(),
        record.seconds
    );
    text
}
