//! A depth-first search, shared between workers.
//!
//! Each worker has its own memo and stack, and all share the set of states that have been seen. A
//! worker with nothing to do is given the oldest branch that another has yet to try, as a path.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Mutex};

use crate::choice::Move;
use crate::facts::Fact;
use crate::limits::{Reduction, Shortfall};
use crate::monitor::Monitor;
use crate::movers::Movers;
use crate::progress::{self, Escape, Progress};
use crate::seen::{Recent, Seen};
use crate::sets::ThreadSet;
use crate::state::State;
use crate::step::Halting;
use crate::stepper::{Halted, Knowledge, Stepper};
use crate::{bridge, jumps, rounds};

pub(crate) const DEEPEST: usize = 20_000;
/// A thread whose timers have fired this often, each time into a new state, may count its ticks.
const SUSPECT_TICKS: u16 = 8;
/// How many states one [`Extent::Shallow`] search may visit.
const SHALLOW_STATES: u64 = 200_000;
/// A thread that yields in this many steps in a row, and is never where it was, may count its turns.
const SUSPECT_YIELDS: u16 = 4;
/// How many steps a worker takes between looks at the clock and at the other workers.
const STRIDE: u32 = 512;

/// How much of the graph to search.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Whole,
    /// Some of the paths of at most this many steps. Finding nothing there shows nothing.
    Shallow(usize),
}

/// The threads that are still to be tried at the end of a path.
struct Job {
    path: Vec<Move>,
    threads: ThreadSet,
}

struct Board<M: Monitor> {
    jobs: Vec<Job>,
    working: usize,
    halted: Option<Halted<M>>,
}

struct Shared<M: Monitor> {
    extent: Extent,
    seen: Seen,
    /// What the workers' memos take.
    bytes: AtomicU64,
    board: Mutex<Board<M>>,
    posted: Condvar,
    /// Whether a worker is idle, or all must stop.
    attention: AtomicBool,
}

impl<M: Monitor> Shared<M> {
    /// Has the search go on from the end of an escape, unless it has been there.
    fn take_on(
        &self,
        stepper: &mut Stepper<M>,
        escape: Escape<M>,
        recent: &mut Recent,
    ) -> Halting<(), M> {
        let Escape { path, state } = escape;
        if !self.seen.insert(stepper.fingerprint(&state), recent) {
            return Ok(());
        }
        let (Movers { able, ready, .. }, own) =
            (stepper.movers(&state), std::mem::replace(&mut stepper.path, path));
        if ready.is_empty() {
            stepper.conclude(&state)?;
        }
        let path = std::mem::replace(&mut stepper.path, own);
        self.board.lock().unwrap().jobs.push(Job { path, threads: able });
        self.posted.notify_all();
        Ok(())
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
struct Frame<M> {
    state: State<M>,
    /// The next move of the thread that is being tried.
    next: Option<Move>,
    untried: ThreadSet,
    /// Those to try first. Spurious wake-ups come last, when most of what they lead to is covered.
    sooner: ThreadSet,
}

struct Worker<'a, 'w, M: Monitor> {
    stepper: &'a mut Stepper<'w, M>,
    shared: &'a Shared<M>,
    progress: Progress,
    recent: Recent,
    /// Frames above the current depth are kept for their buffers.
    stack: Vec<Frame<M>>,
    /// Under contents, half the fingerprint of each state on the path.
    on_path: Vec<u64>,
    caches: bool,
    subsumes: bool,
    reported: (u64, usize),
    /// How many states there were when `sharing` was first seen to be contradicted.
    contradicted_at: Option<u64>,
}

/// Visits every state that can be reached from the start of the race.
pub(crate) fn search<M: Monitor>(
    stepper: &mut Stepper<M>,
    extent: Extent,
) -> Result<(), Halted<M>> {
    stepper.path.clear();
    let root = stepper.reach().map_err(|halt| stepper.halted(halt))?;
    let world = stepper.world;
    let is_lone = world.is_closure || stepper.known.contents.is_some();
    let workers = if is_lone { 1 } else { world.task.limits.workers.max(1) };
    let jobs = vec![Job { path: Vec::new(), threads: stepper.movers(&root).able }];
    let shared = &Shared {
        extent,
        seen: Seen::for_workers(workers),
        bytes: AtomicU64::new(0),
        board: Mutex::new(Board { jobs, working: workers, halted: None }),
        posted: Condvar::new(),
        attention: AtomicBool::new(false),
    };
    shared.seen.insert(stepper.fingerprint(&root), &mut Recent::default());
    stepper.found.states = 1;
    if workers == 1 {
        work(stepper, shared);
    } else {
        std::thread::scope(|scope| {
            let spawn = |memo| {
                scope.spawn(move || {
                    let mut stepper =
                        Stepper::new(world, Knowledge { memo, ..Knowledge::default() });
                    bridge::with_engine(|| work(&mut stepper, shared));
                    (stepper.found, stepper.stray)
                })
            };
            let others: Vec<_> = (1..workers).map(|_| spawn(stepper.known.memo.clone())).collect();
            work(stepper, shared);
            for other in others {
                let (found, stray) = other.join().expect("a worker crashed");
                stepper.found.absorb(found);
                stepper.stray = stepper.stray.take().or(stray);
            }
        });
    }
    shared.board.lock().unwrap().halted.take().map_or(Ok(()), Err)
}

fn work<M: Monitor>(stepper: &mut Stepper<M>, shared: &Shared<M>) {
    let caches = stepper.world.task.limits.tuning.uses(Reduction::Cache);
    let subsumes = stepper.world.task.limits.tuning.uses(Reduction::Subsumption);
    let (progress, recent, stack, on_path, reported, contradicted_at) = Default::default();
    let mut worker = Worker {
        stepper,
        shared,
        progress,
        recent,
        stack,
        on_path,
        caches,
        subsumes,
        reported,
        contradicted_at,
    };
    while let Some(job) = shared.take_job() {
        if let Err(halt) = worker.run(job) {
            shared.board.lock().unwrap().halted.get_or_insert(worker.stepper.halted(halt));
            shared.attention.store(true, Relaxed);
        }
    }
}

impl<M: Monitor> Worker<'_, '_, M> {
    fn run(&mut self, job: Job) -> Halting<(), M> {
        let (base, by_contents) = (job.path.len(), self.stepper.known.contents.is_some());
        let may_be_fair =
            self.stepper.world.task.model.closure.is_some_and(|rules| rules.fair_yields)
                && !self.stepper.world.facts.yields_count;
        self.stepper.path = job.path;
        let first = Frame {
            state: self.stepper.reach()?,
            next: None,
            untried: job.threads,
            sooner: ThreadSet::EMPTY,
        };
        self.on_path =
            Vec::from_iter(by_contents.then(|| self.stepper.fingerprint(&first.state).0));
        self.stack.splice(..self.stack.len().min(1), [first]);
        let (mut depth, mut steps) = (0, 0);
        let longest = match self.shared.extent {
            Extent::Whole => usize::MAX,
            Extent::Shallow(steps) => steps,
        };
        loop {
            if self.stack.len() == depth + 1 {
                self.stack.push(Frame::default());
            }
            let [frame, child] = &mut self.stack[depth..=depth + 1] else { unreachable!() };
            let next_thread = || {
                let thread = (frame.untried & frame.sooner).first().or(frame.untried.first())?;
                frame.untried.remove(thread);
                Some(Move::first(thread))
            };
            let Some(chosen) = frame.next.take().or_else(next_thread) else {
                let Some(shallower) = depth.checked_sub(1) else { return Ok(()) };
                depth = shallower;
                self.on_path.truncate(depth + 1);
                continue;
            };
            self.stepper.path.truncate(base + depth);
            if let Some(timer) = rounds::untried(self.stepper, &frame.state, chosen.thread) {
                rounds::check(self.stepper, &frame.state, chosen.thread, timer)?;
            }
            let mut has_looped;
            (frame.next, has_looped) =
                match self.stepper.advance(&frame.state, &mut child.state, chosen) {
                    Err(halt) if halt.is_endless() && longest < usize::MAX => continue,
                    advanced => advanced?,
                };
            if self.stepper.path[base + depth].has_jumped {
                jumps::check(self.stepper, &frame.state)?;
            }
            let fingerprint = self.stepper.fingerprint(&child.state);
            let is_covered = self.subsumes
                && self
                    .stepper
                    .fingerprinter
                    .more_able(fingerprint)
                    .any(|other| self.shared.seen.has(other));
            let is_new = !is_covered
                && (!self.caches || self.shared.seen.insert(fingerprint, &mut self.recent));
            has_looped |= !is_new && self.on_path.contains(&fingerprint.0);
            if has_looped
                && let Some(escape) =
                    self.progress.check(self.stepper, &child.state, chosen.thread)?
            {
                self.shared.take_on(self.stepper, escape, &mut self.recent)?;
            }
            if is_new && base + depth < longest {
                self.stepper.found.states += 1;
                let facts = &self.stepper.world.facts;
                if child.state.thread(chosen.thread).timers.fired > SUSPECT_TICKS {
                    facts.require(Fact::TicksCount)?;
                }
                let yields = [&frame.state, &child.state].map(|state| state.core.turns.lone_yields);
                if may_be_fair && yields == [SUSPECT_YIELDS - 1, SUSPECT_YIELDS] {
                    progress::probe_yields(self.stepper, &child.state, chosen.thread)?;
                }
                let Movers { able, ready, .. } = self.stepper.movers(&child.state);
                (child.next, child.untried) = (None, able);
                child.sooner = if by_contents { ready } else { able };
                if ready.is_empty() {
                    self.stepper.conclude(&child.state)?;
                }
                self.on_path.extend(by_contents.then_some(fingerprint.0));
                depth += 1;
            }
            steps += 1;
            if steps % STRIDE == 0 && !self.look_around(base, depth)? {
                return Ok(());
            }
        }
    }

    /// Checks the budgets, and shares work. Returns false if another worker has halted.
    fn look_around(&mut self, base: usize, depth: usize) -> Halting<bool, M> {
        let (world, shared, known) = (self.stepper.world, self.shared, &self.stepper.known);
        let now = (self.stepper.found.states, known.memo.bytes() + known.sharing.bytes());
        let (states, bytes) = std::mem::replace(&mut self.reported, now);
        world.tick(now.0 - states)?;
        // Going on for as long again turns up more of what the next attempt would trip over.
        if known.sharing.is_contradicted()
            && now.0 >= 2 * *self.contradicted_at.get_or_insert(now.0)
        {
            return Err(Fact::Shared.into());
        }
        let budget = world.task.limits.memory;
        let memos = shared.bytes.fetch_add(now.1.saturating_sub(bytes) as u64, Relaxed);
        if memos + shared.seen.bytes() > budget {
            return Err(Shortfall::Memory(budget).into());
        }
        let most_states = world.task.model.closure.and_then(|rules| rules.most_states);
        let most_states = match shared.extent {
            Extent::Whole => most_states,
            Extent::Shallow(_) => Some(SHALLOW_STATES),
        };
        if let Some(most) = most_states.filter(|&most| now.0 > most) {
            return Err(Shortfall::States(most).into());
        }
        if base + depth > DEEPEST {
            return Err(Shortfall::Depth.into());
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
