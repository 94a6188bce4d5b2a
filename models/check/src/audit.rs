//! Shows that each memory ordering is needed, by weakening it and finding a scenario that fails.
//!
//! `explore` is told to take one source site for weaker than it is, so nothing is recompiled. An
//! ordering that survives is *not refuted*, which is not the same as safe to weaken: a larger
//! scenario, or a behaviour that the memory model leaves out, may need it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use bagcheck_explore::{Limits, Memory, OrderingSite, Place, Strength, Verdict, Weakening};
use itertools::Itertools;

use crate::contract::Property;
use crate::engines::Engine;
use crate::job::{Finished, Job};
use crate::profile::Profile;
use crate::runner::{self, run_all};
use crate::suite::Suite;

/// What came of weakening one ordering.
#[derive(Clone, Debug)]
pub enum Finding {
    /// This job then breaks this property.
    Needed(Box<Job>, Property),
    /// This many jobs reach it, and all were still exhausted.
    NotRefuted(usize),
    /// A job that reaches it did not finish, for this reason.
    Incomplete(String),
}

/// The result of an audit.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// The jobs, run with nothing weakened. Unless all are green, nothing else was tried.
    pub checks: Vec<Finished>,
    /// Each ordering stronger than Relaxed that a scenario reaches.
    pub findings: Vec<(Weakening, Finding)>,
    /// Orderings in the source that no scenario reaches, or `None` if the source is not at hand.
    pub unreached: Option<Vec<(Place, Strength)>>,
}

impl Audit {
    /// The first job that is not green even with nothing weakened.
    pub fn red(&self) -> Option<&Finished> {
        self.checks.iter().find(|one| one.exit_code() != 0)
    }

    /// 0 if there were jobs and they showed every ordering to be needed, and otherwise as for a
    /// verdict.
    pub fn exit_code(&self) -> u8 {
        let is_needed = |(_, finding): &(_, Finding)| matches!(finding, Finding::Needed(..));
        let is_whole = !self.checks.is_empty()
            && self.findings.iter().all(is_needed)
            && self.unreached.iter().all(Vec::is_empty);
        let open = if is_whole { 0 } else { Verdict::Incomplete.exit_code() };
        runner::exit_code(&self.checks).unwrap_or(open)
    }
}

/// Audits the default profile's weak-memory jobs. Builds of one source file count as one.
pub fn audit(suites: &[Suite], limits: &Limits) -> Audit {
    let limits = &Limits { since: Some(Instant::now()), ..limits.clone() };
    let jobs = suites.iter().flat_map(|suite| suite.jobs(Profile::Default));
    let jobs = jobs.filter(|job| job.engine == Engine::Explore(Memory::Weak)).collect_vec();
    let checks = run_all(&jobs, limits, |_| ());
    if checks.iter().any(|one| one.exit_code() != 0) {
        return Audit { checks, ..Audit::default() };
    }

    let reports = checks.iter().filter_map(|one| Some((&one.job, one.result.as_ref().ok()?)));
    let (mut reached, mut real_paths) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for (job, report) in
        reports.sorted_by_key(|(job, report)| (job.plan.scenarios() > 1, report.states))
    {
        for site in &report.sites {
            let file =
                real_paths.entry(&site.file).or_insert_with(|| source_file(&site.place())).clone();
            reached.entry(OrderingSite { file, ..site.clone() }).or_default().push((job, site));
        }
    }
    let weakenings =
        reached.iter().flat_map(|(site, jobs)| site.weaker().iter().map(move |&to| (to, jobs)));
    let findings = weakenings.map(|(to, jobs)| refute(jobs, to, limits)).collect();
    let unreached = unreached(&reached.into_keys().collect_vec());
    Audit { checks, findings, unreached }
}

/// Names a file alike in all the packages that are built from it. Without the source, a link cannot
/// be followed, so what comes after the package's folder must do.
fn source_file(place: &Place) -> String {
    match (place.locate(), place.file.rsplit_once("src/")) {
        (None, Some((_, within))) => within.into(),
        _ => place.real_path(),
    }
}

fn refute(jobs: &[(&Job, &OrderingSite)], to: Strength, limits: &Limits) -> (Weakening, Finding) {
    let weakening = |site: &OrderingSite| Weakening { site: site.clone(), to };
    let mut finding = Finding::NotRefuted(jobs.len());
    for &(job, site) in jobs {
        let mut limits = limits.clone();
        limits.tuning.weakening = Some(weakening(site));
        match job.run(&limits).map(|report| (report.property(), report)) {
            Ok((Some(property), _)) => {
                return (weakening(site), Finding::Needed(Box::new(job.clone()), property));
            }
            Ok((None, report)) if report.verdict.is_green() => {}
            Ok((None, report)) => finding = Finding::Incomplete(report.scope),
            Err(error) => finding = Finding::Incomplete(error.to_string()),
        }
    }
    (weakening(jobs[0].1), finding)
}

/// Looks through the files beside those that were reached, but not through adapters and tests.
fn unreached(reached: &[OrderingSite]) -> Option<Vec<(Place, Strength)>> {
    /// A call that is laid out on several lines has its ordering this far below its name at most.
    const CALL_LINES: u32 = 6;
    let paths: Vec<_> = reached.iter().map(|site| site.place().locate()).collect::<Option<_>>()?;
    let folders = paths.iter().filter_map(|path| path.parent()).unique();
    let files = folders
        .filter_map(|folder| folder.read_dir().ok())
        .flatten()
        .flatten()
        .map(|file| file.path());
    let mut unreached = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "rs")).sorted() {
        let source = std::fs::read_to_string(&file).ok()?;
        let mut sites = reached
            .iter()
            .zip(&paths)
            .filter(|(_, path)| **path == file)
            .map(|(site, _)| site)
            .collect_vec();
        if sites.is_empty() && source.contains("bagcheck::") {
            continue;
        }
        for (line, strength) in orderings_in(&source) {
            let is_it = |site: &&OrderingSite| {
                site.strength == strength && (site.line..=site.line + CALL_LINES).contains(&line)
            };
            match sites.iter().position(is_it) {
                Some(at) => _ = sites.remove(at),
                None => unreached.push((
                    Place { file: Path::display(&file).to_string(), line, column: 1 },
                    strength,
                )),
            }
        }
    }
    Some(unreached)
}

/// The line of each ordering stronger than Relaxed, outside comments, imports and a test module.
fn orderings_in(source: &str) -> Vec<(u32, Strength)> {
    let (mut found, mut importing) = (Vec::new(), false);
    for (text, line) in source.lines().take_while(|text| !text.starts_with("mod tests {")).zip(1..)
    {
        let code = text.split("//").next().unwrap_or_default();
        for word in code.split(|c: char| !c.is_alphanumeric() && c != '_') {
            importing |= word == "use";
            let strength = match word {
                "Acquire" => Strength::Acquire,
                "Release" => Strength::Release,
                "AcqRel" => Strength::AcqRel,
                "SeqCst" => Strength::SeqCst,
                "light_fence" => Strength::Light,
                "heavy_fence" => Strength::Heavy,
                _ => continue,
            };
            found.extend((!importing).then_some((line, strength)));
        }
        importing &= !code.contains(';');
    }
    found
}
