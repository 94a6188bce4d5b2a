//! Runs a model.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use bagcheck_explore::{Dialect, Focus, closure};

/// Checks every behaviour of `f`.
///
/// # Panics
/// With a report, if `f` can fail or the search runs out of its budget.
#[track_caller]
pub fn model<F>(f: F)
where
    F: Fn() + Sync + Send + 'static,
{
    Builder::new().check(f);
}

/// How to check a model. The fields that only cut loom's own search short have no effect.
#[derive(Debug)]
#[non_exhaustive]
pub struct Builder {
    /// No effect: a model may have [`MAX_THREADS`](crate::MAX_THREADS).
    pub max_threads: usize,
    /// No effect: a loop ends the search by coming back to a state.
    pub max_branches: usize,
    /// No effect: the search does not go by permutations.
    pub max_permutations: Option<usize>,
    /// After this long the test fails, where loom's would pass. From `LOOM_MAX_DURATION`, in seconds.
    pub max_duration: Option<Duration>,
    /// A floor. Every schedule with at most this many preemptions is searched, and every other too
    /// if that is cheap. From `LOOM_MAX_PREEMPTIONS`.
    pub preemption_bound: Option<usize>,
    /// No effect: a failure is always saved, and `BAGCHECK_REPLAY` runs it again.
    pub checkpoint_file: Option<PathBuf>,
    /// No effect.
    pub checkpoint_interval: usize,
    /// Whether the search tries only one way on until the model calls [`explore`](crate::explore).
    pub expect_explicit_explore: bool,
    /// No effect: a trace always has its places.
    pub location: bool,
    /// No effect: a failure always has its trace.
    pub log: bool,
}

#[track_caller]
fn variable<T: FromStr>(name: &str) -> Option<T> {
    let value = std::env::var_os(name)?;
    match value.to_string_lossy().trim() {
        "" => None,
        text => match text.parse() {
            Ok(value) => Some(value),
            Err(_) => panic!("invalid value for `{name}`: {text:?} is not a whole number"),
        },
    }
}

impl Builder {
    /// loom's defaults, as its variables change them.
    #[track_caller]
    pub fn new() -> Self {
        Self {
            max_threads: crate::MAX_THREADS,
            max_branches: variable("LOOM_MAX_BRANCHES").unwrap_or(1_000),
            max_permutations: variable("LOOM_MAX_PERMUTATIONS"),
            max_duration: variable("LOOM_MAX_DURATION").map(Duration::from_secs),
            preemption_bound: variable("LOOM_MAX_PREEMPTIONS"),
            checkpoint_file: variable("LOOM_CHECKPOINT_FILE"),
            checkpoint_interval: variable("LOOM_CHECKPOINT_INTERVAL").unwrap_or(20_000),
            expect_explicit_explore: false,
            location: std::env::var_os("LOOM_LOCATION").is_some(),
            log: std::env::var_os("LOOM_LOG").is_some(),
        }
    }

    /// Sets the field of this name.
    pub fn checkpoint_file(&mut self, file: &str) -> &mut Self {
        self.checkpoint_file = Some(file.into());
        self
    }

    /// As [`model`], with these settings.
    #[track_caller]
    pub fn check<F>(&self, f: F)
    where
        F: Fn() + Sync + Send + 'static,
    {
        let focus = if self.expect_explicit_explore { Focus::Off } else { Focus::On };
        // loom's `yield_now` asks that another thread go first.
        let mut builder = closure::Builder::new().dialect(Dialect::Loom).fair_yields().focus(focus);
        if let Some(bound) = self.preemption_bound.and_then(|bound| bound.try_into().ok()) {
            builder = builder.preemptions(bound);
        }
        if let Some(time) = self.max_duration {
            builder = builder.time(time);
        }
        builder.check(f);
    }
}

impl Default for Builder {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
