//! The C++20 memory model as axioms over execution graphs. It shares no code with the engines.
//!
//! It builds every graph in which program order and reads-from have no cycle, tries every
//! modification order, and keeps those that the axioms allow. A mutex is a word: to lock is an
//! Acquire update of an even value, and to unlock is a Release store of twice the contents.

use std::collections::HashSet;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use bagcheck::Property;
use itertools::Itertools;

use crate::Behaviours;
use crate::program::Instruction::{self, *};
use crate::program::{DONE, FAILED, Program};

/// Which total orders of the SeqCst operations count.
#[derive(Clone, Copy, PartialEq)]
pub enum SeqCstOrder {
    /// Any that the standard allows.
    Standard,
    /// Only one that also agrees with program order and reads-from, as `explore` says of itself.
    AsRun,
}

const CELLS: usize = 3;
const MUTEXES: usize = 5;
const PLACES: usize = 7;

/// A thread, and a position among its events.
type Id = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Event {
    /// `None` for a fence.
    place: Option<usize>,
    /// `None` for a plain access.
    ordering: Option<Ordering>,
    /// The write that it reads. The inner `None` is the initial value.
    reads: Option<Option<Id>>,
    writes: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    next: usize,
    events: Vec<Event>,
    seen: Vec<u64>,
    holds: [Option<u64>; 2],
    spurious_failures: u8,
}

/// Takes a program of atomics, fences, cells, and locks that it unlocks and cannot deadlock on.
pub fn enumerate(program: &Program, order: SeqCstOrder) -> Behaviours {
    let (mut found, mut visited) = (Behaviours::default(), HashSet::new());
    let mut stack = vec![vec![Thread::default(); program.0.len()]];
    while let Some(graph) = stack.pop() {
        if graph.iter().zip(&program.0).all(|(thread, lines)| thread.next == lines.len()) {
            judge(program, &graph, order, &mut found);
        }
        for (me, thread) in graph.iter().enumerate() {
            let Some(line) = program.0[me].get(thread.next) else { continue };
            let mut thread = Thread { next: thread.next + 1, ..thread.clone() };
            let ways = match line.runs_after(&thread.seen) {
                true => ways(&graph, &mut thread, line.instruction),
                false => vec![thread],
            };
            for way in ways {
                let mut graph = graph.clone();
                graph[me] = way;
                if visited.insert(graph.clone()) {
                    stack.push(graph);
                }
            }
        }
    }
    found
}

fn events(graph: &[Thread]) -> impl Iterator<Item = (Id, Event)> {
    let threads = graph.iter().enumerate();
    threads.flat_map(|(n, thread)| thread.events.iter().enumerate().map(move |(i, &e)| ((n, i), e)))
}

/// Every way for a thread to carry out one instruction, whether or not it is consistent.
fn ways(graph: &[Thread], thread: &mut Thread, instruction: Instruction) -> Vec<Thread> {
    let (place, ordering) = match instruction {
        Load(at, o) | Store(at, _, o) | Swap(at, _, o) | Add(at, _, o) | SetBit(at, o) => {
            (at, Some(o))
        }
        Cas { at, success, .. } => (at, Some(success)),
        Read(at) | Write(at, _) => (CELLS + at, None),
        Lock(at, _) => (MUTEXES + at, Some(Acquire)),
        Unlock(at) => (MUTEXES + at, Some(Release)),
        Fence(ordering) => (0, Some(ordering)),
        other => panic!("the axioms do not cover {other:?}"),
    };
    let event = Event { place: Some(place), ordering, reads: None, writes: None };
    let blind = match instruction {
        Fence(_) => Some(Event { place: None, ..event }),
        Store(_, value, _) | Write(_, value) => Some(Event { writes: Some(value), ..event }),
        Unlock(at) => Some(Event { writes: thread.holds[at].take().map(|v| 2 * v), ..event }),
        _ => None,
    };
    if let Some(event) = blind {
        thread.events.push(event);
        return vec![thread.clone()];
    }
    let here = events(graph).filter(|(_, other)| other.place == Some(place));
    let sources = here.filter_map(|(id, other)| Some((Some(id), other.writes?))).chain([(None, 0)]);
    let mut all = Vec::new();
    for (source, old) in sources {
        let mut way = |writes, ordering, seen| {
            let mut thread = thread.clone();
            thread.events.push(Event { reads: Some(source), writes, ordering, ..event });
            thread.seen.push(seen);
            match instruction {
                Lock(at, value) => thread.holds[at] = Some(value),
                Cas { from, .. } => thread.spurious_failures += u8::from(seen == FAILED + from),
                _ => {}
            }
            all.push(thread);
        };
        match instruction {
            Swap(_, value, _) => way(Some(value), ordering, old),
            Add(_, value, _) => way(Some(old + value), ordering, old),
            SetBit(..) if old % 2 == 0 => way(Some(old + 1), ordering, old),
            SetBit(..) => way(None, Some(Relaxed), FAILED),
            Lock(..) if old % 2 == 0 => way(Some(1), ordering, old / 2),
            Lock(..) => {}
            Cas { from, to, failure, weak, .. } => {
                if old == from {
                    way(Some(to), ordering, old);
                }
                if old != from
                    || (weak && thread.spurious_failures < bagcheck::Bounds::DEFAULT.spurious)
                {
                    way(None, Some(failure), FAILED + old);
                }
            }
            _ => way(None, ordering, old),
        }
    }
    all
}

/// A relation over up to 16 events.
#[derive(Clone, Copy)]
struct Relation([u16; 16]);

impl Relation {
    fn of(size: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        let mut rows = [0; 16];
        (0..size)
            .cartesian_product(0..size)
            .for_each(|(a, b)| rows[a] |= u16::from(holds(a, b)) << b);
        Self(rows)
    }

    fn has(self, a: usize, b: usize) -> bool {
        self.0[a] >> b & 1 == 1
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }

    fn then(self, other: Self) -> Self {
        let onward = |row: u16| (0..16).fold(0, |all, b| all | (other.0[b] * (row >> b & 1)));
        Self(self.0.map(onward))
    }

    fn repeated(self) -> Self {
        (0..4).fold(self, |so_far, _| so_far.or(so_far.then(so_far)))
    }

    fn is_irreflexive(self) -> bool {
        (0..16).all(|a| !self.has(a, a))
    }
}

fn judge(program: &Program, graph: &[Thread], order: SeqCstOrder, found: &mut Behaviours) {
    let (ids, all): (Vec<Id>, Vec<Event>) = events(graph).unzip();
    let size = all.len();
    let only = |test: &dyn Fn(&Event) -> bool| Relation::of(size, |a, b| a == b && test(&all[a]));
    let with = |any: &[Ordering]| only(&|event| event.ordering.is_some_and(|o| any.contains(&o)));
    let (same, fences) = (only(&|_| true), only(&|event| event.place.is_none()));
    let atomics = only(&|event| event.place.is_some() && event.ordering.is_some());
    let updates = only(&|event| event.reads.is_some() && event.writes.is_some());
    let seq_cst = with(&[SeqCst]);

    let po = Relation::of(size, |a, b| ids[a].0 == ids[b].0 && a < b);
    let rf = Relation::of(size, |a, b| all[b].reads == Some(Some(ids[a])));
    let release_sequence = atomics.then(same.or(rf.then(updates).repeated()));
    let release = with(&[Release, AcqRel, SeqCst]).then(same.or(fences.then(po)));
    let acquire = same.or(po.then(fences)).then(with(&[Acquire, AcqRel, SeqCst]));
    let sw = release.then(release_sequence).then(rf).then(acquire);
    let hb = po.or(sw).repeated();
    let strongly_hb = po.or(seq_cst.then(sw).then(seq_cst)).or(po.then(hb).then(po)).repeated();
    let source = |a: usize| all[a].reads.map(|id| ids.iter().position(|&other| Some(other) == id));

    let writes_to = |place| {
        (0..size).filter(|&a| all[a].place == Some(place) && all[a].writes.is_some()).collect_vec()
    };
    let orders = |place| {
        let writes = writes_to(place);
        let is_atomic = |mo: &Vec<usize>| {
            let before = [None].into_iter().chain(mo.iter().copied().map(Some));
            mo.iter().zip(before).all(|(&a, before)| source(a).is_none_or(|read| read == before))
        };
        writes.iter().copied().permutations(writes.len()).filter(is_atomic).collect_vec()
    };
    for mo in (0..PLACES).map(orders).multi_cartesian_product() {
        // The initial value is at 0, each write at an even time, and a read just after its write.
        let written = |a| 2 + 2 * mo.iter().find_map(|mo| mo.iter().position(|&w| w == a)).unwrap();
        let time = |a: usize| match (all[a].writes, source(a)) {
            (Some(_), _) => written(a),
            (None, read) => 1 + read.flatten().map_or(0, written),
        };
        let times = (0..size).map(time).collect_vec();
        let together = |a: usize, b: usize| all[a].place.is_some() && all[a].place == all[b].place;
        let coherence = Relation::of(size, |a, b| together(a, b) && times[a] < times[b]);

        let from = seq_cst.then(same.or(fences.then(hb)));
        let to = same.or(hb.then(fences)).then(seq_cst);
        let forced = from.then(atomics).then(coherence).then(to).or(match order {
            SeqCstOrder::Standard => seq_cst.then(strongly_hb).then(seq_cst),
            SeqCstOrder::AsRun => po.or(rf),
        });
        if !hb.then(coherence).is_irreflexive() || !forced.repeated().is_irreflexive() {
            continue;
        }

        let conflict =
            |a: usize, b| together(a, b) && all[a].ordering.is_none() && all[a].writes.is_some();
        let races = |(a, b)| a != b && conflict(a, b) && !hb.has(a, b) && !hb.has(b, a);
        if (0..size).cartesian_product(0..size).any(races) {
            found.faults.insert(Property::DataRace);
        }
        let rows = graph.iter().map(|thread| [&thread.seen[..], &[DONE]].concat()).collect();
        let last = |place: usize| mo[place].last().and_then(|&a| all[a].writes).unwrap_or(0);
        found.outcomes.insert(program.outcome(rows, std::array::from_fn(last)));
    }
}
