//! What the threads do to a pool in one round.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The cycle that each thread repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// Borrow in the pool's usual way, hold, requite.
    Borrow,
    /// Borrow without waiting, requite.
    Try,
    /// Borrow in a function that is not inlined, and requite in its caller.
    Passed,
    /// Borrow with a timeout, requite.
    Timed,
    /// Borrow in a task, hold, requite.
    Async,
    /// Borrow a `'static` lease, requite.
    Owned,
    /// Reserve, unreserve.
    Reserve,
    /// Read the counts.
    Counts,
    /// Try to borrow, and find nothing free.
    Miss,
    /// Remove a free entry, add one.
    Churn,
    /// Borrow and requite in one pool, then in another.
    TwoBags,
    /// Borrow a batch of entries, then requite them all.
    Batch,
    /// One thread borrows batches, and another requites them.
    Relay,
    /// Add every entry to a new pool.
    Fill,
    /// Borrow every entry of a new pool.
    Drain,
}

/// What a borrower does with its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    /// Counts one use.
    Nothing,
    /// Keeps its core busy for [`Hold::WORK`].
    Work,
    /// Sleeps for [`Hold::SLEEP`].
    Sleep,
    /// Lets the executor run other tasks.
    Yield,
}

impl Hold {
    /// The length of a CPU-bound hold.
    pub const WORK: Duration = Duration::from_micros(2);
    /// The length of a sleeping hold.
    pub const SLEEP: Duration = Duration::from_micros(200);

    /// Whether the hold is long enough to hide the cost of timing each wait.
    pub fn times_waits(self) -> bool {
        matches!(self, Self::Work | Self::Sleep)
    }
}

/// One row of the comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    /// The cycle.
    pub op: Op,
    /// Threads, or tasks for [`Op::Async`].
    pub threads: usize,
    /// The size of the pool.
    pub entries: usize,
    /// How many entries take part. The others, picked at random, stay borrowed all round.
    pub free: usize,
    /// How many entries a thread holds at once.
    pub batch: usize,
    /// What it does with them.
    pub hold: Hold,
    /// The length of a round.
    pub millis: u64,
}

impl Workload {
    /// Threads that take one entry at a time, and give it straight back.
    pub fn new(op: Op, threads: usize, entries: usize) -> Self {
        Self { op, threads, entries, free: entries, batch: 1, hold: Hold::Nothing, millis: 0 }
    }

    /// Whether a borrower can find every entry taken.
    pub fn is_saturated(&self) -> bool {
        self.threads * self.batch > self.free
    }

    /// The length of a round.
    pub fn length(&self) -> Duration {
        Duration::from_millis(self.millis)
    }
}

/// The name in the tables, such as `borrow 32/4 sleep`: the cycle, threads/entries, the rest.
impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = format!("{:?} {}/{}", self.op, self.threads, self.entries);
        if self.batch > 1 {
            name += &format!(" x{}", self.batch);
        }
        if self.free < self.entries {
            name += &format!(" free={}", self.free);
        }
        if self.hold != Hold::Nothing {
            name += &format!(" {:?}", self.hold);
        }
        f.pad(&name.to_lowercase())
    }
}
