//! Puts unmodified third-party pools through bagcheck's standard scenarios, and prints what it
//! finds as a Markdown table. Arguments name the subjects to run, and the default is all of them.

mod async_lock;
mod bb8;
mod deadpool;
mod r2d2;

use std::process::ExitCode;

use bagcheck::gate::{Finished, run_all};
use bagcheck::{
    Adapter, Driver, Engine, Entry, Fault, Job, Limits, Profile, Report, Scheduler, Setup, Suite,
    Supply, Witnesses,
};
use itertools::Itertools;

const NATIVE: Engine = Engine::Native { runs: 200 };

const fn shuttle(runs: u32) -> Engine {
    Engine::Shuttle(Scheduler::RandomAndPct { runs })
}

const TRIALS: &[(Adapter, Engine)] = &[
    (Adapter::of::<r2d2::Pool<false, false>>("r2d2"), NATIVE),
    (Adapter::of::<r2d2::Pool<false, true>>("r2d2-faults"), NATIVE),
    (Adapter::of::<r2d2::Pool<true, false>>("r2d2-min-idle-0"), NATIVE),
    (Adapter::of::<deadpool::Managed>("deadpool"), NATIVE),
    (Adapter::of::<deadpool::Unmanaged>("deadpool-unmanaged"), NATIVE),
    (Adapter::of::<bb8::on_tokio::Pool<false>>("bb8"), NATIVE),
    (Adapter::of::<bb8::on_shuttle::Pool<false>>("bb8-shuttle"), shuttle(10_000)),
    (Adapter::of::<bb8::on_shuttle::Pool<true>>("bb8-shuttle-faults"), shuttle(2_000)),
    (Adapter::of::<async_lock::Pool<true>>("async-lock-blocking"), NATIVE),
    (Adapter::of::<async_lock::Pool<false>>("async-lock"), NATIVE),
];

/// A hung run on real threads sleeps until it is given up on, so many run side by side.
const SIDE_BY_SIDE: usize = 8;

/// The connection manager of every pool here.
pub struct Manager(Driver);

pub struct Connection {
    entry: Entry,
    /// Set by `remove`, for the pools that ask their manager whether to keep a connection.
    is_broken: bool,
}

impl Manager {
    /// r2d2 and bb8 may open a bad connection's replacement before they close it. With faults that
    /// would end nearly every scenario, so `may_overlap` lifts the limit to see what lies beyond.
    fn new(setup: &Setup, may_overlap: bool) -> Self {
        if may_overlap {
            setup.probe().limit(setup.size() as u8, u8::MAX);
        }
        Self(setup.driver())
    }

    fn open(&self) -> Result<Connection, bagcheck::DriverError> {
        Ok(Connection { entry: self.0.connect()?, is_broken: false })
    }
}

/// A driver whose connects and validations can fail, or one whose cannot.
const fn supply(has_faults: bool) -> Supply {
    Supply::Connects(if has_faults { &[Fault::Error] } else { &[] })
}

fn main() -> ExitCode {
    let wanted = std::env::args().skip(1).collect_vec();
    let names = TRIALS.iter().map(|(subject, _)| subject.name).collect_vec();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no subject {unknown:?}; the subjects are {}", names.join(", "));
        return ExitCode::from(2);
    }
    println!("| Subject | Engine | Scenarios | Verdict | Shortest failing scenario |");
    println!("|---|---|---|---|---|");
    let mut exit_code = 0;
    for &(subject, engine) in TRIALS {
        if wanted.is_empty() || wanted.iter().any(|name| name == subject.name) {
            let results = run(subject, engine);
            print_rows(subject, engine, &results);
            exit_code = results.iter().map(Finished::exit_code).fold(exit_code, u8::max);
        }
    }
    ExitCode::from(exit_code)
}

/// Every standard scenario, and every pair of operations, that the subject has the words for.
fn run(subject: Adapter, engine: Engine) -> Vec<Finished> {
    let on_engine = |job: Job| {
        // Real threads cannot be made to race, so no witness is required of them.
        let witnesses = if engine == NATIVE { Witnesses::NONE } else { job.witnesses };
        Job { engine, witnesses, ..job }
    };
    let jobs = Suite::new(subject).jobs(Profile::Shuttle).into_iter().map(on_engine).collect_vec();
    run_all(&jobs, &Limits { workers: SIDE_BY_SIDE, ..Limits::default() }, |finished| {
        match &finished.result {
            Ok(Report { violation: Some(violation), executions, .. }) => {
                eprintln!("{}, run {executions}: {violation}", finished.job);
            }
            Ok(report) if !report.verdict.is_green() => {
                eprintln!("{}: {}", finished.job, report.scope)
            }
            Ok(_) => {}
            Err(error) => eprintln!("{}: {error}", finished.job),
        }
    })
}

/// One row for each kind of result.
fn print_rows(subject: Adapter, engine: Engine, results: &[Finished]) {
    let verdict = |finished: &&Finished| match &finished.result {
        Ok(report) => match report.property() {
            Some(property) => format!("{}: `{property}`", report.verdict),
            None => format!("{}: {}", report.verdict, report.scope),
        },
        Err(error) => format!("error: {error}"),
    };
    for (verdict, group) in
        results.iter().into_group_map_by(verdict).into_iter().sorted_by_key(|(v, _)| v.clone())
    {
        let failed = group.iter().filter(|finished| finished.exit_code() == 1);
        let texts = failed.map(|finished| format!("`{}`", finished.job.plan).replace('|', "\\|"));
        let shortest = texts.min_by_key(String::len).unwrap_or_default();
        let (name, count, total) = (subject.name, group.len(), results.len());
        println!("| `{name}` | {engine} | {count} of {total} | {verdict} | {shortest} |");
    }
}
