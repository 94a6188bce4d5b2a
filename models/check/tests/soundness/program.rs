//! A small language of concurrent programs, and its translation into real code.
//!
//! `store x 1 rel; load y acq | if 1 read c` is two threads. There are atomics `x`, `y` and `z`,
//! plain cells `c` and `d`, a mutex `m` and a hashed mutex `n`, and all start at 0. `if v` skips its
//! instruction unless the last thing that the thread saw was `v`.
//! `quiet` forgets what an instruction of one step saw, so that more runs come to the same state.
//!
//! `until v` repeats its instruction until that sees `v`, and `while v` until it sees anything else.
//! Only the last turn is remembered. `until 1 load x; and 1 load y` is one loop with two loads. `p`
//! is `y` and `q` is `c` if the first thing that the thread saw was even, and otherwise `z` and `d`.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bagcheck::sync::atomic::{AtomicU64, AtomicUsize, fence};
use bagcheck::sync::cell::Plain;
use bagcheck::sync::narrow::{Locked, SetBits};
use bagcheck::sync::thread::{self, Thread};
use bagcheck::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, asymmetric};
use bagcheck::{Model, Outcome};

/// Ends what a thread saw, if it finished.
pub const DONE: u64 = 99;
/// What a failed `try_lock` or `set_bits` sees. A failed CAS, or a wait that times out, sees this
/// plus the value.
pub const FAILED: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Load(usize, Ordering),
    Store(usize, u64, Ordering),
    Swap(usize, u64, Ordering),
    Add(usize, u64, Ordering),
    Cas {
        at: usize,
        from: u64,
        to: u64,
        success: Ordering,
        failure: Ordering,
        weak: bool,
    },
    /// Sets the lowest bit if it is clear.
    SetBit(usize, Ordering),
    Fence(Ordering),
    Light,
    Heavy,
    Read(usize),
    Write(usize, u64),
    /// Unless the thread holds it already: locks, sees the contents and replaces them.
    Lock(usize, u64),
    TryLock(usize, u64),
    /// Unlocks it if it is held. So does the end of the thread.
    Unlock(usize),
    /// If the mutex is held: waits on the condition variable, and sees the contents.
    Wait(usize),
    TimedWait(usize),
    NotifyOne,
    NotifyAll,
    /// Adds to a `Locked` number, and sees only whether it was odd.
    Tally(u64),
    /// Joins a `Locked` queue of threads.
    Enlist,
    /// Unparks the first of that queue, and sees whether there was one.
    Unpark,
    Park,
    /// `get_or_init` on a `OnceLock`.
    Init(u64),
    Get,
    /// Stores an address of the thread's own, with SeqCst.
    Sign,
    /// Sees whether the last such address is its own.
    IsMine,
}

/// When an instruction is done again. A turn that is not the last must leave memory as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Spin {
    Until(u64),
    While(u64),
    /// If it sees anything else, the loop of the line before begins again.
    And(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    only_if: Option<u64>,
    spin: Option<Spin>,
    is_picked: bool,
    pub is_quiet: bool,
    instruction: Instruction,
}

impl Line {
    pub fn instruction_after(&self, seen: &[u64]) -> Instruction {
        use Instruction::*;
        let mut instruction = self.instruction;
        if self.is_picked {
            match &mut instruction {
                Load(at, _)
                | Store(at, ..)
                | Swap(at, ..)
                | Add(at, ..)
                | Read(at)
                | Write(at, _) => *at += seen[0] as usize % 2,
                other => panic!("{other:?} cannot pick its place"),
            }
        }
        instruction
    }

    /// Whether a thread that has just seen this goes on.
    pub fn ends_with(&self, last: Option<u64>) -> bool {
        match self.spin {
            None => true,
            Some(Spin::Until(wanted) | Spin::And(wanted)) => last == Some(wanted),
            Some(Spin::While(unwanted)) => last != Some(unwanted),
        }
    }

    /// The word that it spins on, if it does.
    pub fn awaited(&self, seen: &[u64]) -> Option<usize> {
        use Instruction::*;
        self.spin.filter(|_| self.runs_after(seen)).map(|_| match self.instruction_after(seen) {
            Load(at, _) | Swap(at, ..) | Cas { at, .. } => at,
            other => panic!("{other:?} cannot spin"),
        })
    }

    pub fn runs_after(&self, seen: &[u64]) -> bool {
        self.only_if.is_none_or(|wanted| seen.last() == Some(&wanted))
    }

    fn parse(text: &str) -> Self {
        use Instruction::*;
        let words: Vec<&str> = text.split_whitespace().collect();
        let (only_if, words) = match &words[..] {
            ["if", value, rest @ ..] => (Some(value.parse().unwrap()), rest),
            all => (None, all),
        };
        let (spin, words) = match words {
            ["until", value, rest @ ..] => (Some(Spin::Until(value.parse().unwrap())), rest),
            ["while", value, rest @ ..] => (Some(Spin::While(value.parse().unwrap())), rest),
            ["and", value, rest @ ..] => (Some(Spin::And(value.parse().unwrap())), rest),
            all => (None, all),
        };
        let is_quiet = words[0] == "quiet";
        let words = &words[usize::from(is_quiet)..];
        let is_picked = matches!(words, [_, "p" | "q", ..]);
        let number = |n: usize| words[n].parse().unwrap();
        let place = || match words[1] {
            "p" => 1,
            "q" => 0,
            name => ["xyz", "cd", "mn"].iter().find_map(|kind| kind.find(name)).unwrap(),
        };
        let ordering = |n: usize| match words.get(n).copied().unwrap_or("rlx") {
            "rlx" => Ordering::Relaxed,
            "acq" => Ordering::Acquire,
            "rel" => Ordering::Release,
            "acqrel" => Ordering::AcqRel,
            "sc" => Ordering::SeqCst,
            other => panic!("no ordering is called {other}"),
        };
        let instruction = match words[0] {
            "load" => Load(place(), ordering(2)),
            "store" => Store(place(), number(2), ordering(3)),
            "swap" => Swap(place(), number(2), ordering(3)),
            "add" => Add(place(), number(2), ordering(3)),
            word @ ("cas" | "weak_cas") => {
                let (success, failure, weak) = (ordering(4), ordering(5), word != "cas");
                Cas { at: place(), from: number(2), to: number(3), success, failure, weak }
            }
            "set_bit" => SetBit(place(), ordering(2)),
            "fence" => Fence(ordering(1)),
            "light" => Light,
            "heavy" => Heavy,
            "read" => Read(place()),
            "write" => Write(place(), number(2)),
            "lock" => Lock(place(), number(2)),
            "try_lock" => TryLock(place(), number(2)),
            "unlock" => Unlock(place()),
            "wait" => Wait(place()),
            "timed_wait" => TimedWait(place()),
            "notify_one" => NotifyOne,
            "notify_all" => NotifyAll,
            "tally" => Tally(number(1)),
            "enlist" => Enlist,
            "unpark" => Unpark,
            "park" => Park,
            "init" => Init(number(1)),
            "get" => Get,
            "sign" => Sign,
            "is_mine" => IsMine,
            other => panic!("no instruction is called {other}"),
        };
        Self { only_if, spin, is_picked, is_quiet, instruction }
    }
}

#[derive(Clone)]
pub struct Program(pub Vec<Vec<Line>>);

impl Program {
    pub fn parse(text: &str) -> Self {
        Self(text.split('|').map(|thread| thread.split(';').map(Line::parse).collect()).collect())
    }

    /// Its outcome is what each thread saw, and then the last values of `x`, `y` and `z`.
    pub fn model(&self) -> Model {
        let last = |shared: &Shared| shared.last().into();
        let program = self.clone();
        let run = move |shared: &Shared, &kind: &usize| shared.run(&program.0[kind]);
        Model::program(Shared::new, self.kinds(), run, last)
    }

    /// For each thread, the first that has the same lines. Copies of those could differ in their padding.
    fn kinds(&self) -> Vec<usize> {
        let first_like = |lines| self.0.iter().position(|other| other == lines).unwrap();
        self.0.iter().map(first_like).collect()
    }

    /// Runs it as the body of a plain closure, whose own thread is the program's first.
    pub fn run(&self) -> Outcome {
        let shared = &Shared::new();
        let rows = thread::scope(|scope| {
            let spawn = |lines| scope.spawn(move || shared.run(lines));
            let others: Vec<_> = self.0[1..].iter().map(Vec::as_slice).map(spawn).collect();
            let own = shared.run(&self.0[0]);
            [own].into_iter().chain(others.into_iter().map(|other| other.join().unwrap())).collect()
        });
        self.outcome(rows, shared.last())
    }

    /// Runs it as the body of a plain closure that only starts the threads and waits for them. Those
    /// with the same lines start with the same bytes, and none has a result.
    pub fn run_as_twins(&self, parent: Parent) -> Outcome {
        let kinds = self.kinds();
        let team = Arc::new((self.clone(), Shared::new(), Mutex::new(Vec::new())));
        let member = |&kind: &usize| {
            let team = Arc::clone(&team);
            move || {
                let (program, shared, rows) = &*team;
                let row = (kind, shared.run(&program.0[kind]));
                let mut rows = rows.lock().unwrap();
                let at = rows.partition_point(|other| *other < row);
                rows.insert(at, row);
            }
        };
        match parent {
            Parent::Joins => {
                let handles: Vec<_> = kinds.iter().map(member).map(thread::spawn).collect();
                handles.into_iter().for_each(|handle| handle.join().unwrap());
            }
            Parent::Scope => thread::scope(|scope| {
                kinds.iter().map(member).for_each(|body| drop(scope.spawn(body)));
            }),
        }
        let mut rows = team.2.lock().unwrap();
        let row_of = |&kind: &usize| {
            let at = rows.iter().position(|row| row.0 == kind).unwrap();
            rows.remove(at).1
        };
        self.outcome(kinds.iter().map(row_of).collect(), team.1.last())
    }

    /// An outcome as `Model::program` lists it, with the rows of twin threads in order.
    pub fn outcome(&self, mut rows: Vec<Vec<u64>>, words: [u64; 3]) -> Outcome {
        for a in 0..rows.len() {
            for b in a + 1..rows.len() {
                if self.0[a] == self.0[b] && rows[a] > rows[b] {
                    rows.swap(a, b);
                }
            }
        }
        rows.push(words.into());
        rows
    }
}

/// How a closure waits for its threads.
#[derive(Clone, Copy, Debug)]
pub enum Parent {
    Joins,
    Scope,
}

struct Shared {
    words: [AtomicU64; 3],
    cells: [Plain<u64>; 2],
    mutexes: [Mutex<u64>; 2],
    condvar: Condvar,
    tally: Locked<u64>,
    queue: Locked<VecDeque<Thread>>,
    once: OnceLock<u64>,
    signature: AtomicUsize,
}

impl Shared {
    fn new() -> Self {
        Self {
            words: Default::default(),
            cells: [Plain::new(0), Plain::new(0)],
            mutexes: [Mutex::new(0), Mutex::hashed(0)],
            condvar: Condvar::new(),
            tally: Locked::new(0),
            queue: Locked::new(VecDeque::new()),
            once: OnceLock::new(),
            signature: AtomicUsize::new(0),
        }
    }

    fn last(&self) -> [u64; 3] {
        self.words.each_ref().map(|word| word.load(Ordering::SeqCst))
    }

    fn run(&self, lines: &[Line]) -> Vec<u64> {
        let (mut seen, mut guards) = (Vec::new(), [None, None]);
        for turn in lines.chunk_by(|_, next| matches!(next.spin, Some(Spin::And(_)))) {
            if turn[0].runs_after(&seen) {
                let mut sights = [None; 2];
                while !turn.iter().zip(&mut sights).all(|(line, sight)| {
                    let instruction = line.instruction_after(&seen);
                    *sight = self.execute(instruction, &mut guards).filter(|_| !line.is_quiet);
                    line.ends_with(*sight)
                }) {}
                seen.extend(sights.into_iter().flatten());
            }
        }
        seen.push(DONE);
        seen
    }

    fn execute<'a>(
        &'a self,
        instruction: Instruction,
        guards: &mut [Option<MutexGuard<'a, u64>>; 2],
    ) -> Option<u64> {
        use Instruction::*;
        match instruction {
            Load(at, ordering) => return Some(self.words[at].load(ordering)),
            Store(at, value, ordering) => self.words[at].store(value, ordering),
            Swap(at, value, ordering) => return Some(self.words[at].swap(value, ordering)),
            Add(at, value, ordering) => return Some(self.words[at].fetch_add(value, ordering)),
            Cas { at, from, to, success, failure, weak } => {
                let read = match weak {
                    true => self.words[at].compare_exchange_weak(from, to, success, failure),
                    false => self.words[at].compare_exchange(from, to, success, failure),
                };
                return Some(read.unwrap_or_else(|value| FAILED + value));
            }
            SetBit(at, ordering) => {
                return Some(self.words[at].set_bits(1, 0, 1, ordering).unwrap_or(FAILED));
            }
            Fence(ordering) => fence(ordering),
            Light => asymmetric::light_fence(),
            Heavy => asymmetric::heavy_fence(),
            Read(at) => return Some(self.cells[at].get()),
            Write(at, value) => _ = self.cells[at].replace(value),
            Lock(at, _) | TryLock(at, _) if guards[at].is_some() => {}
            Lock(at, value) => {
                let guard = guards[at].insert(self.mutexes[at].lock().unwrap());
                return Some(std::mem::replace(guard, value));
            }
            TryLock(at, value) => {
                guards[at] = self.mutexes[at].try_lock().ok();
                let contents = guards[at].as_deref_mut();
                return Some(contents.map_or(FAILED, |old| std::mem::replace(old, value)));
            }
            Unlock(at) => guards[at] = None,
            Wait(at) => {
                let guard = self.condvar.wait(guards[at].take()?).unwrap();
                return Some(**guards[at].insert(guard));
            }
            TimedWait(at) => {
                let waited = self.condvar.wait_timeout(guards[at].take()?, Duration::from_secs(1));
                let (guard, result) = waited.unwrap();
                return Some(**guards[at].insert(guard) + FAILED * u64::from(result.timed_out()));
            }
            NotifyOne => self.condvar.notify_one(),
            NotifyAll => self.condvar.notify_all(),
            Tally(n) => return Some(self.tally.with(|sum| std::mem::replace(sum, *sum + n) % 2)),
            Enlist => self.queue.with(|queue| queue.push_back(thread::current())),
            Unpark => {
                let first = self.queue.with(VecDeque::pop_front);
                return Some(first.inspect(Thread::unpark).is_some().into());
            }
            Park => thread::park(),
            Init(value) => return Some(*self.once.get_or_init(|| value)),
            Sign => self.signature.store(guards.as_ptr().addr(), Ordering::SeqCst),
            IsMine => {
                return Some(
                    (self.signature.load(Ordering::SeqCst) == guards.as_ptr().addr()).into(),
                );
            }
            Get => return Some(self.once.get().copied().unwrap_or(0)),
        }
        None
    }
}
