//! Measures the two tables of docs/GALLERY.md, and writes them into it.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bagcheck::{Engine, Job, Limits, Plan, Report, Scheduler, Verdict, Witnesses};
use bagcheck_gallery::bugs::{BUGS, Bug, Catch, hunt};
use bagcheck_gallery::hikari::{self, Finding, QUESTIONS, survey};

const DOC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/GALLERY.md");
/// What each of the other engines may spend on one bug.
const BUDGET: Duration = Duration::from_secs(1);
/// A run on real threads that is silent for this long has hung, and is left to finish alone.
const SILENCE: Duration = Duration::from_millis(50);

fn main() -> Result<()> {
    let (bugs, hikari) = (bug_table()?, hikari_table()?);
    println!("{bugs}\n{hikari}");
    let doc = std::fs::read_to_string(DOC).context(DOC)?;
    let doc = splice(&splice(&doc, "bugs", &bugs)?, "hikari", &hikari)?;
    std::fs::write(DOC, doc).context(DOC)
}

fn limits(time: Duration) -> Limits {
    Limits { time, workers: 1, ..Limits::default() }
}

fn bug_table() -> Result<String> {
    let rows = thread::scope(|scope| -> Result<Vec<_>> {
        let mut rows = Vec::new();
        for bug in BUGS {
            let catch = hunt(bug.faulty, &limits(Duration::from_secs(5)))?;
            let catch = catch.with_context(|| format!("bug {} was not caught", bug.number))?;
            let on = |engine| Job { engine, witnesses: Witnesses::NONE, ..catch.job.clone() };
            let loom = on(Engine::Loom { bound: Some(2) }).run(&limits(BUDGET))?;
            let random = Engine::Shuttle(Scheduler::Random { runs: u32::MAX });
            let shuttle = on(random).run(&limits(BUDGET))?;

            let (job, own) = (on(Engine::Native { runs: u32::MAX }), limits(BUDGET));
            let (runs, mut seen) = (own.progress.clone(), None);
            let native = scope.spawn(move || job.run(&own));
            while seen.replace(runs.load(Relaxed)) != Some(runs.load(Relaxed)) {
                thread::sleep(SILENCE);
            }
            rows.push((bug, catch, native, loom, shuttle));
        }
        let finish = |(bug, catch, native, loom, shuttle)| {
            let native = thread::ScopedJoinHandle::join(native).expect("the engine crashed");
            bug_row(bug, &catch, [Result::map_err(native, anyhow::Error::from)?, loom, shuttle])
        };
        rows.into_iter().map(finish).collect()
    })?;
    let heads = [
        "#",
        "Breaks",
        "Entries: scenario",
        "Real threads",
        "loom, bound 2",
        "shuttle, random",
        "explore",
    ];
    Ok(table(&heads, rows))
}

fn bug_row(bug: &Bug, catch: &Catch, others: [Report; 3]) -> Result<Vec<String>> {
    let found = catch.report.property();
    ensure!(found == Some(bug.breaks), "bug {} breaks {found:?}, not {}", bug.number, bug.breaks);
    let cell = |report: Report| match (report.property(), report.executions) {
        (Some(property), runs) => {
            let other =
                if property == bug.breaks { String::new() } else { format!(", as `{property}`") };
            format!("run {runs}, {}{other}", time(Duration::from_secs_f64(report.seconds)))
        }
        (None, runs) if report.verdict == Verdict::Bounded => format!("**passes** all {runs}"),
        (None, runs) => format!("**missed** in {runs}"),
    };
    let start = [bug.number.to_string(), format!("`{}`", bug.breaks), scenario(&catch.job.plan)];
    let memory = catch.job.engine.to_string().replace("explore-", "");
    let explore = format!("{}, {memory}", time(catch.took));
    Ok(start.into_iter().chain(others.map(cell)).chain([explore]).collect())
}

fn hikari_table() -> Result<String> {
    let bag = bagcheck_suite::BAG;
    let open = [bag, hikari::HIKARI, hikari::NO_CAS, hikari::ONE_OFFER];
    let closable = [bag].into_iter().chain(hikari::STRICT);
    // Nothing here is timed, so the surveys run side by side.
    let columns = thread::scope(|scope| {
        let start = |(open, closable)| {
            scope.spawn(move || survey(open, closable, &limits(Duration::from_secs(60))))
        };
        let surveys: Vec<_> = open.into_iter().zip(closable).map(start).collect();
        let finished = surveys.into_iter().map(|survey| survey.join().expect("a survey crashed"));
        finished.collect::<Result<Vec<_>, _>>()
    })?;
    let row = |(index, question): (usize, &hikari::Question)| {
        let mut row = vec![question.claim.to_string(), format!("`{}`", question.property)];
        for column in &columns {
            row.push(match &column[index] {
                Finding::Holds => "holds".into(),
                Finding::Broken(plan) => format!("**fails** {}", scenario(plan)),
                Finding::Masked(other) => format!("unknown: `{other}` comes first"),
                Finding::Unknown => bail!("a search for `{}` was incomplete", question.property),
            });
        }
        Ok(row)
    };
    let heads = ["Claim", "Property", "`bag`", "`hikari`", "`hikari-no-cas`", "`hikari-one-offer`"];
    Ok(table(&heads, QUESTIONS.iter().enumerate().map(row).collect::<Result<_>>()?))
}

fn scenario(plan: &Plan) -> String {
    format!("{}: `{plan}`", plan.entries()).replace('|', "\\|")
}

fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds >= 1.0 => format!("{seconds:.1} s"),
        seconds => format!("{} ms", (seconds * 1e3).ceil()),
    }
}

fn table(heads: &[&str], rows: Vec<Vec<String>>) -> String {
    let body: String = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n{}|\n{body}", heads.join(" | "), "|---".repeat(heads.len()))
}

/// Replaces what lies between `<!-- name -->` and `<!-- /name -->`.
fn splice(doc: &str, name: &str, table: &str) -> Result<String> {
    let (open, close) = (format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
    let (before, rest) = doc.split_once(&open).with_context(|| format!("{DOC} lacks {open}"))?;
    let (_, after) = rest.split_once(&close).with_context(|| format!("{DOC} lacks {close}"))?;
    Ok(format!("{before}{open}\n{table}\n{close}{after}"))
}
