//! What a run may spend, and how it searches.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use crate::json::named;
use crate::ordering::Weakening;
use crate::system;

/// The most steps in a path.
pub(crate) const DEEPEST: usize = 20_000;

/// A memory model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "command-line", derive(clap::ValueEnum))]
pub enum Memory {
    /// Sequential consistency: each read sees the latest write.
    #[default]
    Sc,
    /// The C++20 model that Rust uses, less load buffering and the rest that `docs/ENGINES.md` lists.
    Weak,
}

named!(Memory { Sc: "sc", Weak: "weak" });

/// A way of making the search smaller or faster without changing what it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "command-line", derive(clap::ValueEnum, strum::EnumIter))]
pub enum Reduction {
    /// Do not go on from a state that has been seen. Without it, a spin loop never ends.
    Cache,
    /// Run the real code only for a step that has not been seen.
    Memo,
    /// Threads in the same state are interchangeable.
    Symmetry,
    /// Between calls, a thread forgets all but its script, its holdings and its thread-locals.
    Forget,
    /// Hashes of a lock's contents and of a closure's result stand in for whole histories.
    Narrow,
    /// Steps that no other thread can tell apart from their neighbours are taken together.
    Fuse,
    /// Reading something that no thread writes is such a step.
    Constants,
    /// Of several stale writes that look the same, read only the one that teaches the least.
    WeakestRead,
    /// Of two accesses to a cell, forget one that is known wherever the other is.
    Outdone,
    /// A state is named by the bytes in memory and not by how it was reached.
    Contents,
    /// Under `contents` and in a plain closure, using something that no other thread uses meanwhile is no step.
    Sharing,
    /// A state is skipped if its twin with more spurious events to come has been seen.
    Subsumption,
    /// Under weak memory and `contents`, loads are put off and stores are done early.
    Reorder,
    /// With `reorder` and `contents`, a spin is one read that waits for a value which ends it.
    Awaits,
    /// With `sharing` and twins, something that only one thread uses in any one run is private.
    Ownership,
    /// Under `contents`, the stack is cleared around each operation, and what is allocated under a lock belongs to no thread.
    Tidy,
    /// A condition variable's notice is given early and taken late.
    Notices,
    /// Under `contents`, a small model is searched without `symmetry`, `reorder` and `stragglers`, and a larger one is first walked through so.
    Glance,
    /// With `sharing`, what is done after the racers are known to have ended is not shared with them.
    Aftermath,
    /// Under `contents`, a reading of the clock that the code never looks at is no step.
    Readings,
    /// Under `contents`, a state is named by how old its `Instant`s are, and not by the time.
    Distances,
    /// The racers are dismissed and joined with no other thread moving in between.
    Dismissals,
    /// With `sharing`, a thread that has only to drop an `Arc` and end does that as late as it can.
    Stragglers,
    /// With `sharing`, a word that is only used by those who know of its latest write keeps no older ones.
    Orderly,
}

named!(Reduction {
    Cache: "cache",
    Memo: "memo",
    Symmetry: "symmetry",
    Forget: "forget",
    Narrow: "narrow",
    Fuse: "fuse",
    Constants: "constants",
    WeakestRead: "weakest-read",
    Outdone: "outdone",
    Contents: "contents",
    Sharing: "sharing",
    Subsumption: "subsumption",
    Reorder: "reorder",
    Awaits: "awaits",
    Ownership: "ownership",
    Tidy: "tidy",
    Notices: "notices",
    Glance: "glance",
    Aftermath: "aftermath",
    Readings: "readings",
    Distances: "distances",
    Dismissals: "dismissals",
    Stragglers: "stragglers",
    Orderly: "orderly",
});

/// How `explore` searches.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// The reductions that are switched off.
    pub without: Vec<Reduction>,
    /// An ordering to treat as weaker than the source says.
    pub weakening: Option<Weakening>,
    /// Whether to spend a little time on finding a counterexample with the fewest switches.
    pub shorten: bool,
}

impl Tuning {
    pub(crate) fn uses(&self, reduction: Reduction) -> bool {
        !self.without.contains(&reduction)
    }
}

/// What a run may spend, and how it reports its progress.
#[derive(Clone, Debug)]
pub struct Limits {
    /// After this long the verdict is `incomplete`.
    pub time: Duration,
    /// When that time began, if several runs share it. Otherwise each counts from its own start.
    pub since: Option<Instant>,
    /// It is also `incomplete` when `explore`'s tables would pass this many bytes, or a quarter of the
    /// address space that the process has left, or a quarter of its container's memory.
    pub memory: u64,
    /// How many processes may share a long search, if it names states by their contents.
    pub workers: usize,
    /// Seeds random schedules and walks.
    pub seed: u64,
    /// Counts states or executions while the run goes on.
    pub progress: Arc<AtomicU64>,
    /// How `explore` searches.
    pub tuning: Tuning,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(600),
            since: None,
            memory: 4 << 30,
            workers: system::cores(),
            seed: 1,
            progress: Arc::default(),
            tuning: Tuning::default(),
        }
    }
}

impl Limits {
    /// The same, with no more memory than the system has left for a search.
    pub(crate) fn within_the_system_s(&self) -> Self {
        system::share_heaps();
        Self { memory: self.memory.min(system::room()), ..self.clone() }
    }

    /// Whether a run that began at `start` may go on.
    pub fn check_time(&self, start: Instant) -> Result<(), Shortfall> {
        if self.since.unwrap_or(start).elapsed() < self.time {
            return Ok(());
        }
        Err(Shortfall::Time(self.time))
    }
}

/// Why a search could not go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// It has used this much time.
    Time(Duration),
    /// It has used this many bytes.
    Memory(u64),
    /// It has visited this many states.
    States(u64),
    /// One path has grown too long.
    Depth,
    /// A run has more than this many threads.
    Threads(usize),
    /// Weak memory has to keep more than this many writes and accesses at once.
    Events(usize),
    /// A thread has stopped coming to operations.
    Stall,
}

impl std::fmt::Display for Shortfall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Time(time) => write!(f, "the budget of {time:?} ran out"),
            Self::Memory(bytes) => write!(f, "the budget of {} MiB ran out", bytes >> 20),
            Self::States(states) => write!(f, "it has over {states} states"),
            Self::Depth => f.write_str("a thread loops and no state repeats"),
            Self::Stall => f.write_str("a thread loops or blocks, with no shared operation"),
            Self::Threads(most) => write!(f, "a run has at most {most} threads"),
            Self::Events(most) => write!(
                f,
                "weak memory has more than {most} writes and accesses that some thread has yet to see"
            ),
        }
    }
}
