//! A depth-first search, shared between workers.
//!
//! Each worker has its own memo and stack, and all share the set of states that have been seen. A
//! worker with nothing to do is given the oldest branch that another has yet to try, as a path.

use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Mutex};

use crossbeam_utils::CachePadded;

use super::fingerprint::Fingerprint;
use super::progress::Progress;
use super::state::State;
use super::step::Move;
use super::stepper::{Movers, Stepper};
use super::{Halt, Halted, Reduction};
use crate::contract::ThreadSet;
use crate::verdict::Stop;

const DEEPEST: usize = 20_000;
const SHARDS: usize = 1024;
/// How many steps a worker takes between looks at the clock and at the other workers.
const STRIDE: u32 = 512;

/// A fingerprint is a hash already.
#[derive(Default)]
struct AsItIs(u64);

impl Hasher for AsItIs {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a fingerprint is hashed as two words");
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = word;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

type Shard = CachePadded<Mutex<std::collections::HashSet<Fingerprint, BuildHasherDefault<AsItIs>>>>;

/// The threads that are still to be tried at the end of a path.
struct Job {
    path: Vec<Move>,
    threads: ThreadSet,
}

#[derive(Default)]
struct Board {
    jobs: Vec<Job>,
    working: usize,
    halted: Option<Halted>,
}

struct Shared {
    seen: Vec<Shard>,
    bytes: AtomicU64,
    board: Mutex<Board>,
    posted: Condvar,
    /// Whether a worker is idle, or all must stop.
    attention: AtomicBool,
}

impl Shared {
    /// Returns whether the state is new.
    #[inline]
    fn insert(&self, fingerprint: Fingerprint) -> bool {
        let mut shard = self.seen[fingerprint.0 as usize % SHARDS].lock().unwrap();
        let capacity = shard.capacity();
        let is_new = shard.insert(fingerprint);
        if shard.capacity() > capacity {
            // A slot is a fingerprint and a control byte, and one slot in eight stays empty.
            let grown = (shard.capacity() - capacity) * (size_of::<Fingerprint>() + 1) * 8 / 7;
            self.bytes.fetch_add(grown as u64, Relaxed);
        }
        is_new
    }

    fn take_job(&self) -> Option<Job> {
        let mut board = self.board.lock().unwrap();
        board.working -= 1;
        while board.halted.is_none() && (board.working > 0 || !board.jobs.is_empty()) {
            if let Some(job) = board.jobs.pop() {
                board.working += 1;
                return Some(job);
            }
            self.attention.store(true, Relaxed);
            board = self.posted.wait(board).unwrap();
        }
        self.posted.notify_all();
        None
    }
}

#[derive(Default)]
struct Frame {
    state: State,
    /// The next move of the thread that is being tried.
    next: Option<Move>,
    untried: ThreadSet,
}

struct Worker<'a, 'w> {
    stepper: &'a mut Stepper<'w>,
    shared: &'a Shared,
    progress: Progress,
    /// Frames above the current depth are kept for their buffers.
    stack: Vec<Frame>,
    caches: bool,
    reported: (u64, usize),
}

/// Visits every state that can be reached from the start of the race.
pub(super) fn search(stepper: &mut Stepper) -> Result<(), Halted> {
    stepper.path.clear();
    let root = stepper.learn().map_err(|halt| stepper.halted(halt))?;
    let (world, workers) = (stepper.world, stepper.world.limits.workers.max(1));
    let jobs = vec![Job { path: Vec::new(), threads: stepper.movers(&root).able }];
    let shared = &Shared {
        seen: (0..SHARDS).map(|_| Shard::default()).collect(),
        bytes: AtomicU64::new(0),
        board: Mutex::new(Board { jobs, working: workers, halted: None }),
        posted: Condvar::new(),
        attention: AtomicBool::new(false),
    };
    shared.insert(stepper.fingerprint(&root));
    stepper.found.states = 1;
    std::thread::scope(|scope| {
        let spawn = |memo| {
            scope.spawn(move || {
                let mut stepper = Stepper::new(world, memo);
                work(&mut stepper, shared);
                stepper.found
            })
        };
        let others: Vec<_> = (1..workers).map(|_| spawn(stepper.memo.clone())).collect();
        work(stepper, shared);
        others
            .into_iter()
            .for_each(|other| stepper.found.absorb(other.join().expect("a worker crashed")));
    });
    shared.board.lock().unwrap().halted.take().map_or(Ok(()), Err)
}

fn work(stepper: &mut Stepper, shared: &Shared) {
    let caches = stepper.world.limits.tuning.uses(Reduction::Cache);
    let (progress, stack, reported) = Default::default();
    let mut worker = Worker { stepper, shared, progress, stack, caches, reported };
    while let Some(job) = shared.take_job() {
        if let Err(halt) = worker.run(job) {
            shared.board.lock().unwrap().halted.get_or_insert(worker.stepper.halted(halt));
            shared.attention.store(true, Relaxed);
        }
    }
}

impl Worker<'_, '_> {
    fn run(&mut self, job: Job) -> Result<(), Halt> {
        let base = job.path.len();
        self.stepper.path = job.path;
        let first = Frame { state: self.stepper.learn()?, next: None, untried: job.threads };
        self.stack.splice(..self.stack.len().min(1), [first]);
        let (mut depth, mut steps) = (0, 0);
        loop {
            if self.stack.len() == depth + 1 {
                self.stack.push(Frame::default());
            }
            let [frame, child] = &mut self.stack[depth..=depth + 1] else { unreachable!() };
            let next_thread =
                || frame.untried.first().filter(|&t| frame.untried.remove(t)).map(Move::first);
            let Some(chosen) = frame.next.take().or_else(next_thread) else {
                let Some(shallower) = depth.checked_sub(1) else { return Ok(()) };
                depth = shallower;
                continue;
            };
            self.stepper.path.truncate(base + depth);
            let folded;
            (frame.next, folded) = self.stepper.advance(&frame.state, &mut child.state, chosen)?;
            if folded {
                self.progress.check(self.stepper, &child.state, chosen.thread)?;
            }
            if !self.caches || self.shared.insert(self.stepper.fingerprint(&child.state)) {
                self.stepper.found.states += 1;
                let Movers { able, ready } = self.stepper.movers(&child.state);
                (child.next, child.untried) = (None, able);
                if ready.is_empty() {
                    self.stepper.conclude()?;
                }
                depth += 1;
            }
            steps += 1;
            if steps % STRIDE == 0 && !self.look_around(base, depth)? {
                return Ok(());
            }
        }
    }

    /// Checks the budgets, and shares work. Returns false if another worker has halted.
    fn look_around(&mut self, base: usize, depth: usize) -> Result<bool, Halt> {
        let (world, shared) = (self.stepper.world, self.shared);
        let now = (self.stepper.found.states, self.stepper.memo.bytes());
        let (states, bytes) = std::mem::replace(&mut self.reported, now);
        world.limits.progress.fetch_add((now.0 - states).max(1), Relaxed);
        world.limits.check_time(world.start)?;
        if shared.bytes.fetch_add(now.1.saturating_sub(bytes) as u64, Relaxed) > world.limits.memory
        {
            let why = format!("the budget of {} MiB ran out", world.limits.memory >> 20);
            return Err(Stop::Incomplete(why).into());
        }
        if base + depth > DEEPEST {
            let why =
                "a thread loops and no state repeats. If it spins on a Mutex, use Mutex::hashed";
            return Err(Stop::Incomplete(why.into()).into());
        }
        if !shared.attention.load(Relaxed) {
            return Ok(true);
        }
        let mut board = shared.board.lock().unwrap();
        if board.halted.is_some() {
            return Ok(false);
        }
        if let Some(oldest) = self.stack[..depth].iter().position(|frame| !frame.untried.is_empty())
        {
            let threads = std::mem::take(&mut self.stack[oldest].untried);
            board.jobs.push(Job { path: self.stepper.path[..base + oldest].to_vec(), threads });
            shared.attention.store(false, Relaxed);
            shared.posted.notify_all();
        }
        Ok(true)
    }
}
