//! One timed round: start the threads together, stop them together, and collect what they did.

use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use crossbeam_utils::CachePadded;
use serde::{Deserialize, Serialize};

use crate::workload::Workload;

/// What one thread or task did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// Entries borrowed and requited, or calls made.
    pub cycles: u64,
    /// How long each borrow took, where the hold asks for that.
    pub wait_nanos: Vec<u64>,
}

impl Tally {
    /// Cycles whose waits were not timed.
    pub fn of(cycles: u64) -> Self {
        Self { cycles, wait_nanos: Vec::new() }
    }
}

/// What one contender did in one round.
#[derive(Debug, Serialize, Deserialize)]
pub struct Round {
    /// Time on the clock.
    pub nanos: u64,
    /// Time on all cores together.
    pub cpu_nanos: u64,
    /// One for each thread or task.
    pub tallies: Vec<Tally>,
}

impl Round {
    /// The cycles of all threads.
    pub fn cycles(&self) -> u64 {
        self.tallies.iter().map(|tally| tally.cycles).sum()
    }
}

/// Starts and stops the players of a round. All is Relaxed, as the flags publish nothing.
#[derive(Default)]
pub struct Whistle {
    ready: AtomicUsize,
    started: AtomicBool,
    stopped: CachePadded<AtomicBool>,
}

impl Whistle {
    /// A player's check before each cycle.
    #[inline]
    pub fn playing(&self) -> bool {
        !self.stopped.load(Relaxed)
    }

    /// Repeats `cycle` until the round ends.
    #[inline]
    pub fn repeat(&self, mut cycle: impl FnMut()) -> Tally {
        let mut cycles = 0;
        while self.playing() {
            cycle();
            cycles += 1;
        }
        Tally::of(cycles)
    }

    /// Times a round. `finish` waits for the players, whose last cycles are timed too.
    pub fn time(&self, length: Duration, finish: impl FnOnce() -> Vec<Tally>) -> Round {
        let (start, cpu) = (Instant::now(), ProcessTime::now());
        self.started.store(true, Relaxed);
        thread::sleep(length);
        self.stopped.store(true, Relaxed);
        let tallies = finish();
        Round { nanos: nanos(start.elapsed()), cpu_nanos: nanos(cpu.elapsed()), tallies }
    }

    /// A player's wait for the start.
    pub fn started(&self) -> bool {
        self.started.load(Relaxed)
    }
}

/// Runs `play` on each of the workload's threads, passing the thread's number.
pub fn on_threads(workload: &Workload, play: impl Fn(usize, &Whistle) -> Tally + Sync) -> Round {
    let (whistle, spawned, play) = (&Whistle::default(), &Barrier::new(workload.threads), &play);
    thread::scope(|scope| {
        let player = |number| {
            scope.spawn(move || {
                // A barrier lets its threads go one by one, so the last stretch is spent awake.
                spawned.wait();
                whistle.ready.fetch_add(1, Relaxed);
                while !whistle.started() {
                    thread::yield_now();
                }
                play(number, whistle)
            })
        };
        let players: Vec<_> = (0..workload.threads).map(player).collect();
        while whistle.ready.load(Relaxed) < workload.threads {
            thread::yield_now();
        }
        let join = |player: thread::ScopedJoinHandle<_>| player.join().expect("a player panicked");
        whistle.time(workload.length(), || players.into_iter().map(join).collect())
    })
}

/// Repeats `pass`, which goes over every entry once and returns the time that counts.
pub fn in_passes(workload: &Workload, mut pass: impl FnMut() -> Duration) -> Round {
    let (start, mut spent, mut cycles) = (Instant::now(), Duration::ZERO, 0);
    while cycles == 0 || start.elapsed() < workload.length() {
        spent += pass();
        cycles += workload.entries as u64;
    }
    Round { nanos: nanos(spent), cpu_nanos: nanos(spent), tallies: vec![Tally::of(cycles)] }
}

/// A duration as it travels between processes.
pub fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
