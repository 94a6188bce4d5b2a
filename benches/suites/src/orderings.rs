//! Rewrites a crate so that a variable can relax any one of its orderings, with no rebuild.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

use crate::suite::{Source, Suite};
use crate::workspace::Files;

/// Goes at the end of the crate's root. `getenv` neither allocates nor locks nor writes, so the
/// lookup leaves nothing in the state of a model.
const LOOKUP: &str = r#"
#[inline(never)]
fn weakenable(switch: &str, ordering: core::sync::atomic::Ordering) -> core::sync::atomic::Ordering {
    unsafe extern "C" {
        fn getenv(name: *const core::ffi::c_char) -> *mut core::ffi::c_char;
    }
    // SAFETY: `switch` ends in a zero, and no test changes its environment.
    let is_unset = unsafe { getenv(switch.as_ptr().cast()) }.is_null();
    if is_unset { ordering } else { core::sync::atomic::Ordering::Relaxed }
}
"#;

static ORDERING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(?:\w+::)*(Acquire|Release|AcqRel|SeqCst)\b").unwrap());

/// A place where an ordering is written.
pub struct Site {
    pub suite: &'static Suite,
    pub source: &'static Source,
    line: usize,
    column: usize,
    ordering: String,
}

impl Site {
    /// The variable that relaxes it.
    pub fn switch(&self) -> String {
        let file = Path::new(self.source.path).file_stem().unwrap_or_default().display();
        format!("WEAKEN_{file}_{}_{}", self.line, self.column)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { suite, source, line, column, ordering } = self;
        write!(f, "{} {}:{line}:{column} {ordering}", suite.name, source.path)
    }
}

/// Rewrites the suite's weakenable files, and returns the sites of each.
pub fn instrument(suite: &'static Suite, files: &mut Files) -> Result<Vec<Vec<Site>>> {
    files.get_mut(Path::new("src/lib.rs")).context("no src/lib.rs")?.extend(LOOKUP.bytes());
    let instrument = |source: &'static Source| {
        let file = files.get_mut(Path::new(source.path));
        let file = file.with_context(|| format!("{} has no {}", suite.name, source.path))?;
        let (text, sites) = rewrite(suite, source, str::from_utf8(file)?);
        *file = text.into();
        Ok(sites)
    };
    suite.weakenable.iter().map(instrument).collect()
}

/// Keeps every line at its number, so that a trace fits the published source.
fn rewrite(suite: &'static Suite, source: &'static Source, text: &str) -> (String, Vec<Site>) {
    let (mut rewritten, mut sites) = (String::new(), Vec::new());
    for (index, line) in text.split_inclusive('\n').enumerate() {
        // A fence cannot be relaxed.
        let is_exempt = line.trim_start().starts_with("use ") || line.contains("fence(");
        let code_ends = if is_exempt { 0 } else { line.find("//").unwrap_or(line.len()) };
        let (code, rest) = line.split_at(code_ends);
        rewritten += &ORDERING.replace_all(code, |found: &Captures| {
            let (line, column) = (index + 1, found.get_match().start() + 1);
            let site = Site { suite, source, line, column, ordering: found[1].into() };
            let lookup = format!(r#"crate::weakenable("{}\0", {})"#, site.switch(), &found[0]);
            sites.push(site);
            lookup
        });
        rewritten += rest;
    }
    (rewritten, sites)
}

/// Takes sites from each file in turn, so that a file with many does not crowd the others out.
pub fn sample<T>(mut files: Vec<Vec<T>>, count: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    files.iter_mut().for_each(|sites| random.shuffle(sites));
    let mut ranked: Vec<_> = files.into_iter().flat_map(|it| it.into_iter().enumerate()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().take(count).map(|(_, site)| site).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::SUITES;

    #[test]
    fn only_the_orderings_of_accesses_are_rewritten() {
        let untouched = "use Ordering::Acquire;\nfence(SeqCst);\nx.load(Relaxed); // Acquire\n";
        let text = format!("{untouched}f(Ordering::AcqRel, Acquire, AcquireError)\n");
        let (text, sites) = rewrite(&SUITES[1], &SUITES[1].weakenable[0], &text);
        let first = r#"crate::weakenable("WEAKEN_oneshot_4_3\0", Ordering::AcqRel)"#;
        let second = r#"crate::weakenable("WEAKEN_oneshot_4_21\0", Acquire)"#;
        assert_eq!(text, format!("{untouched}f({first}, {second}, AcquireError)\n"));
        assert_eq!(sites.len(), 2);
    }

    #[test]
    fn a_sample_reaches_every_file_and_follows_its_seed() {
        let sample = |seed| sample(vec![(1..100).collect(), vec![0]], 4, seed);
        assert!(sample(1).contains(&0));
        assert_eq!(sample(1), sample(1));
        assert_ne!(sample(1), sample(2));
    }
}
