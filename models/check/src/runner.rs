//! Runs jobs on all cores.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bagcheck_explore::Limits;
use itertools::Itertools;

use crate::job::{Finished, Job};
use crate::scenario::Plan;

/// Runs every job, whatever becomes of the others, and tells `on_finish` of each.
///
/// `limits.time` is for all of them together. Small jobs run side by side. Families come last, one
/// at a time, each with every worker and all of the memory.
pub fn run_all(
    jobs: &[Job],
    limits: &Limits,
    on_finish: impl Fn(&Finished) + Sync,
) -> Vec<Finished> {
    let since = limits.since.or(Some(Instant::now()));
    let run = |index: usize, workers| {
        let result = jobs[index].run(&Limits { since, workers, ..limits.clone() });
        let finished = Finished { job: jobs[index].clone(), result };
        on_finish(&finished);
        (index, finished)
    };
    let (families, small): (Vec<_>, Vec<_>) =
        (0..jobs.len()).partition(|&index| matches!(jobs[index].plan, Plan::All(_)));
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::from_fn(|| Some(run(*small.get(next.fetch_add(1, Relaxed))?, 1))).collect_vec()
    };
    let mut finished = std::thread::scope(|scope| {
        let workers = (0..limits.workers.max(1)).map(|_| scope.spawn(work)).collect_vec();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("an engine crashed"))
            .collect_vec()
    });
    let smallest_first = families.into_iter().sorted_by_key(|&index| jobs[index].plan.threads());
    finished.extend(smallest_first.map(|index| run(index, limits.workers)));
    finished.into_iter().sorted_by_key(|&(index, _)| index).map(|(_, finished)| finished).collect()
}

/// The exit code of a run that has any job that is not green: a failure outranks an error, and an
/// error outranks `incomplete`.
pub(crate) fn exit_code(finished: &[Finished]) -> Option<u8> {
    finished.iter().map(Finished::exit_code).filter(|&code| code != 0).min()
}
