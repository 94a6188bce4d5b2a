//! How often a run may meet each of the things that could otherwise happen without end.

use std::fmt;

/// What a search is exhaustive up to. A pass names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How many spurious wake-ups and weak compare-and-swap failures one call may meet. A thread
    /// that makes no calls counts as one.
    pub spurious: u8,
    /// How often in a run the clock may jump between two readings, and how often timers that never
    /// stop may fire unasked.
    pub clock_steps: u8,
    /// How much of a phased model's run is explored.
    pub life: Life,
}

/// How much of a phased model's run is explored, if it starts threads of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// All of it: its set-up and its teardown race with those threads.
    Whole,
    /// Only the race. They come to rest before it, and the teardown runs on one schedule.
    Settled,
}

impl Bounds {
    /// Two of each, and the whole life.
    pub const DEFAULT: Self = Self { spurious: 2, clock_steps: 2, life: Life::Whole };
    /// loom has neither spurious events of this sort nor a clock.
    pub(crate) const LOOM: Self = Self { spurious: 0, clock_steps: 0, life: Life::Whole };

    /// What a pass adds for a timer whose rounds all differ.
    pub fn of_timer(self, place: &str) -> String {
        format!("the timer at {place} never stops, and raced for only {} rounds", self.clock_steps)
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { spurious, clock_steps, life } = *self;
        let plural = |count| if count == 1 { "" } else { "s" };
        write!(f, "up to {spurious} spurious event{} a call", plural(spurious))?;
        write!(f, " and {clock_steps} clock step{}", plural(clock_steps))?;
        f.write_str(if life == Life::Settled { ", once settled" } else { "" })
    }
}
