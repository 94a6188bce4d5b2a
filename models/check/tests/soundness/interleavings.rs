//! Every interleaving of a program, by the plainest means. It shares no code with the engines.
//!
//! Two threads race if both are about to use one cell, and one of them writes. A spin is one
//! access, which is blocked until it would see a value that ends it.

use std::collections::{HashSet, VecDeque};

use bagcheck::Property;

use crate::Behaviours;
use crate::program::Instruction::{self, *};
use crate::program::{DONE, FAILED, Line, Program};

/// How far a thread is through an instruction that takes several steps.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Midway {
    #[default]
    No,
    Asleep(usize),
    Relocking(usize),
    Unparking(usize),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    next: usize,
    midway: Midway,
    seen: Vec<u64>,
    token: bool,
    /// Whether its wait has timed out. It can still use up a notification.
    has_expired: bool,
    /// How many spurious wake-ups and failures it has had.
    mishaps: u8,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Machine {
    threads: Vec<Thread>,
    words: [u64; 3],
    cells: [u64; 2],
    owners: [Option<usize>; 2],
    contents: [u64; 2],
    /// The mutex that the condition variable was first used with.
    partner: Option<usize>,
    tally: u64,
    queue: VecDeque<usize>,
    once: u64,
    signer: Option<usize>,
}

pub fn enumerate(program: &Program) -> Behaviours {
    let ending = ["unlock m", "unlock n"].map(|text| Program::parse(text).0[0][0]);
    let code: Vec<Vec<Line>> =
        program.0.iter().map(|lines| [lines, &ending[..]].concat()).collect();
    let start = Machine { threads: vec![Thread::default(); code.len()], ..Machine::default() };
    let (mut found, mut visited, mut stack) = (Behaviours::default(), HashSet::new(), vec![start]);
    while let Some(mut machine) = stack.pop() {
        let next: Vec<_> = machine.threads.iter_mut().zip(&code).map(next_instruction).collect();
        if !visited.insert(machine.clone()) {
            continue;
        }
        if races(&next) {
            found.faults.insert(Property::DataRace);
        }
        let before = stack.len();
        let running = || next.iter().enumerate().filter_map(|(me, next)| Some((me, (*next)?)));
        if running().any(|(me, next)| machine.waits_with_a_second_mutex(me, next)) {
            found.faults.insert(Property::Panic);
        }
        let line = |me: usize| code[me][machine.threads[me].next];
        let goes_on =
            |me, after: &Machine| line(me).ends_with(after.threads[me].seen.last().copied());
        for (me, instruction) in running() {
            for mut after in machine.steps(me, instruction).into_iter().filter(|it| goes_on(me, it))
            {
                if line(me).is_quiet {
                    after.threads[me].seen.clone_from(&machine.threads[me].seen);
                }
                stack.push(after);
            }
        }
        if stack.len() == before && running().next().is_some() {
            let spins =
                running().any(|(me, _)| line(me).awaited(&machine.threads[me].seen).is_some());
            found.faults.insert(if spins { Property::NoProgress } else { Property::Deadlock });
        } else if stack.len() == before {
            let row = |thread: &Thread| [&thread.seen[..], &[DONE]].concat();
            let rows = machine.threads.iter().map(row).collect();
            found.outcomes.insert(program.outcome(rows, machine.words));
        }
        stack.extend(
            running().filter_map(|(me, next)| {
                machine.spurious_step(me, next).filter(|it| goes_on(me, it))
            }),
        );
    }
    found
}

fn next_instruction((thread, lines): (&mut Thread, &Vec<Line>)) -> Option<Instruction> {
    while !lines.get(thread.next)?.runs_after(&thread.seen) {
        thread.next += 1;
    }
    Some(lines[thread.next].instruction_after(&thread.seen))
}

fn races(next: &[Option<Instruction>]) -> bool {
    let users = |cell| {
        let uses =
            move |next: &&Instruction| matches!(next, Read(at) | Write(at, _) if *at == cell);
        next.iter().flatten().filter(uses).count()
    };
    next.iter().flatten().any(|next| matches!(next, Write(cell, _) if users(*cell) > 1))
}

impl Machine {
    fn finish(mut self, me: usize, seen: Option<u64>) -> Self {
        let thread = &mut self.threads[me];
        (thread.next, thread.midway) = (thread.next + 1, Midway::No);
        thread.seen.extend(seen);
        self
    }

    fn wake(&mut self, thread: usize) {
        if let Midway::Asleep(mutex) = self.threads[thread].midway {
            self.threads[thread].midway = Midway::Relocking(mutex);
        }
    }

    fn sleepers(&self) -> Vec<usize> {
        let sleeps = |&thread: &usize| matches!(self.threads[thread].midway, Midway::Asleep(_));
        (0..self.threads.len()).filter(sleeps).collect()
    }

    fn waits_with_a_second_mutex(&self, me: usize, instruction: Instruction) -> bool {
        let is_second = |at| self.partner.is_some_and(|first| first != at);
        matches!(instruction, Wait(at) | TimedWait(at) if self.owners[at] == Some(me) && is_second(at))
    }

    fn spurious_step(&self, me: usize, instruction: Instruction) -> Option<Self> {
        let (mut after, thread) = (self.clone(), &self.threads[me]);
        after.threads[me].mishaps += 1;
        match instruction {
            _ if thread.mishaps == bagcheck::Bounds::DEFAULT.spurious => None,
            Park if !thread.token => Some(after.finish(me, None)),
            Cas { at, from, weak: true, .. } if self.words[at] == from => {
                Some(after.finish(me, Some(FAILED + from)))
            }
            Wait(_) | TimedWait(_) if self.sleepers().contains(&me) => {
                after.wake(me);
                Some(after)
            }
            _ => None,
        }
    }

    /// Where one step of a thread can lead. Nowhere, if it is blocked.
    fn steps(&self, me: usize, instruction: Instruction) -> Vec<Self> {
        use std::mem::replace;
        let mut after = self.clone();
        let seen = match (self.threads[me].midway, instruction) {
            (Midway::Asleep(_), TimedWait(_)) => {
                if replace(&mut after.threads[me].has_expired, true) {
                    after.wake(me);
                }
                return vec![after];
            }
            (Midway::Asleep(_), _) => return vec![],
            (Midway::Relocking(at), _) if self.owners[at].is_some() => return vec![],
            (Midway::Relocking(at), _) => {
                after.owners[at] = Some(me);
                let has_expired = replace(&mut after.threads[me].has_expired, false);
                Some(self.contents[at] + FAILED * u64::from(has_expired))
            }
            (Midway::Unparking(thread), _) => {
                after.threads[thread].token = true;
                Some(1)
            }
            (_, Load(at, _)) => Some(self.words[at]),
            (_, Store(at, value, _)) => Some(replace(&mut after.words[at], value)).and(None),
            (_, Swap(at, value, _)) => Some(replace(&mut after.words[at], value)),
            (_, Add(at, value, _)) => Some(replace(&mut after.words[at], self.words[at] + value)),
            (_, Cas { at, from, .. }) if self.words[at] != from => Some(FAILED + self.words[at]),
            (_, Cas { at, to, .. }) => Some(replace(&mut after.words[at], to)),
            (_, SetBit(at, _)) if self.words[at] % 2 == 1 => Some(FAILED),
            (_, SetBit(at, _)) => Some(replace(&mut after.words[at], self.words[at] + 1)),
            (_, Fence(_) | Light | Heavy) => None,
            (_, Read(at)) => Some(self.cells[at]),
            (_, Write(at, value)) => Some(replace(&mut after.cells[at], value)).and(None),
            (_, Lock(at, _) | TryLock(at, _)) if self.owners[at] == Some(me) => None,
            (_, Lock(at, _)) if self.owners[at].is_some() => return vec![],
            (_, TryLock(at, _)) if self.owners[at].is_some() => Some(FAILED),
            (_, Lock(at, value) | TryLock(at, value)) => {
                after.owners[at] = Some(me);
                Some(replace(&mut after.contents[at], value))
            }
            (_, Unlock(at) | Wait(at) | TimedWait(at)) if self.owners[at] != Some(me) => None,
            (_, Unlock(at)) => after.owners[at].take().and(None),
            (_, Wait(at) | TimedWait(at)) => {
                (after.owners[at], after.threads[me].midway) = (None, Midway::Asleep(at));
                after.partner.get_or_insert(at);
                return vec![after];
            }
            (_, NotifyOne) if !self.sleepers().is_empty() => {
                let wake = |sleeper| {
                    let mut after = self.clone();
                    after.wake(sleeper);
                    after.finish(me, None)
                };
                return self.sleepers().into_iter().map(wake).collect();
            }
            (_, NotifyOne | NotifyAll) => {
                self.sleepers().into_iter().for_each(|sleeper| after.wake(sleeper));
                None
            }
            (_, Tally(n)) => Some(replace(&mut after.tally, self.tally + n) % 2),
            (_, Enlist) => {
                after.queue.push_back(me);
                None
            }
            (_, Unpark) => match after.queue.pop_front() {
                Some(thread) => {
                    after.threads[me].midway = Midway::Unparking(thread);
                    return vec![after];
                }
                None => Some(0),
            },
            (_, Park) if replace(&mut after.threads[me].token, false) => None,
            (_, Park) => return vec![],
            (_, Init(value)) if self.once == 0 => {
                after.once = value;
                Some(value)
            }
            (_, Sign) => after.signer.replace(me).and(None),
            (_, IsMine) => Some((self.signer == Some(me)).into()),
            (_, Init(_) | Get) => Some(self.once),
        };
        vec![after.finish(me, seen)]
    }
}
