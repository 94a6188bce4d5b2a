//! RC11 as axioms over execution graphs. It shares no code with the engines.
//!
//! It builds every graph in which program order and reads-from have no cycle, which is the axiom
//! against thin air. Then it tries every modification order, and keeps those that the other axioms
//! allow. The names are those of Lahav and others, "Repairing Sequential Consistency in C/C++11".
//! Release sequences are C++20's, which a later store by the same thread does not continue.
//!
//! A mutex is a word: to lock is an update of an even value, and to unlock is a store of twice the
//! contents. The two synchronise. A `try_lock` that fails reads an odd value, and gains nothing by it.
//!
//! A spin is one access, which reads a value that ends it. A graph is a livelock if each thread that
//! has not finished is at a spin, and the last value of its word does not end that.

use std::collections::HashSet;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use bagcheck::Property;
use itertools::Itertools;

use crate::Behaviours;
use crate::program::Instruction::{self, *};
use crate::program::{DONE, FAILED, Line, Program};
use crate::relation::Relation;

const CELLS: usize = 3;
const MUTEXES: usize = 5;
const PLACES: usize = 7;

/// A thread, and a position among its events.
type Id = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Event {
    instruction: Instruction,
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
pub fn enumerate(program: &Program) -> Behaviours {
    let (mut found, mut visited) = (Behaviours::default(), HashSet::new());
    let mut stack = vec![vec![Thread::default(); program.0.len()]];
    while let Some(graph) = stack.pop() {
        let may_stay = |(thread, lines): (&Thread, &Vec<Line>)| {
            lines.get(thread.next).is_none_or(|line| line.awaited(&thread.seen).is_some())
        };
        if graph.iter().zip(&program.0).all(may_stay) {
            judge(program, &graph, &mut found);
        }
        for (me, thread) in graph.iter().enumerate() {
            let Some(line) = program.0[me].get(thread.next) else { continue };
            let mut thread = Thread { next: thread.next + 1, ..thread.clone() };
            let (runs, instruction) =
                (line.runs_after(&thread.seen), line.instruction_after(&thread.seen));
            let ways = if runs { ways(&graph, &mut thread, instruction) } else { vec![thread] };
            for way in
                ways.into_iter().filter(|way| !runs || line.ends_with(way.seen.last().copied()))
            {
                let mut graph = graph.clone();
                let before = std::mem::replace(&mut graph[me], way);
                if line.is_quiet {
                    graph[me].seen = before.seen;
                }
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
        Unlock(at) if thread.holds[at].is_none() => return vec![thread.clone()],
        Lock(at, _) | TryLock(at, _) | Unlock(at) => (MUTEXES + at, Some(Relaxed)),
        Fence(ordering) => (0, Some(ordering)),
        Light => (0, Some(Relaxed)),
        Heavy => (0, Some(SeqCst)),
        other => panic!("the axioms do not cover {other:?}"),
    };
    let event = Event { instruction, place: Some(place), ordering, reads: None, writes: None };
    let blind = match instruction {
        Fence(_) | Light | Heavy => Some(Event { place: None, ..event }),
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
        // To save time: no modification order has two updates just after one write.
        let is_taken = events(graph).any(|(_, other)| {
            (other.place, other.reads) == (Some(place), Some(source)) && other.writes.is_some()
        });
        let mut way = |writes: Option<u64>, ordering, seen| {
            if is_taken && writes.is_some() {
                return;
            }
            let mut thread = thread.clone();
            thread.events.push(Event { reads: Some(source), writes, ordering, ..event });
            thread.seen.push(seen);
            match instruction {
                Lock(at, value) | TryLock(at, value) => thread.holds[at] = writes.map(|_| value),
                Cas { from, .. } => thread.spurious_failures += u8::from(seen == FAILED + from),
                _ => {}
            }
            all.push(thread);
        };
        match instruction {
            Swap(_, value, _) => way(Some(value), ordering, old),
            Add(_, value, _) => way(Some(old + value), ordering, old),
            SetBit(..) if old % 2 == 0 => way(Some(old + 1), ordering, old),
            Lock(..) | TryLock(..) if old % 2 == 0 => way(Some(1), ordering, old / 2),
            SetBit(..) | TryLock(..) => way(None, Some(Relaxed), FAILED),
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

/// Each way to say which of each light and heavy fence runs first, that `runs_before` allows.
fn asymmetric_orders(all: &[Event], runs_before: Relation) -> Vec<Relation> {
    let each = |instruction| all.iter().positions(move |event| event.instruction == instruction);
    let both_ways = each(Light).cartesian_product(each(Heavy)).map(|(a, b)| [(a, b), (b, a)]);
    let orders = both_ways.multi_cartesian_product();
    let orders = orders.map(|pairs| Relation::of(all.len(), |a, b| pairs.contains(&(a, b))));
    orders.filter(|&order| (order | runs_before).is_acyclic()).collect()
}

fn judge(program: &Program, graph: &[Thread], found: &mut Behaviours) {
    let (ids, all): (Vec<Id>, Vec<Event>) = events(graph).unzip();
    let size = all.len();
    let only = |test: &dyn Fn(&Event) -> bool| Relation::of(size, |a, b| a == b && test(&all[a]));
    let with = |any: &[Ordering]| only(&|event| event.ordering.is_some_and(|o| any.contains(&o)));
    let (fences, writes) = (only(&|e| e.place.is_none()), only(&|e| e.writes.is_some()));
    let atomics = only(&|event| event.place.is_some() && event.ordering.is_some());
    let updates = only(&|event| event.reads.is_some() && event.writes.is_some());
    let locks = updates & only(&|event| event.place >= Some(MUTEXES));
    let (seq_cst, heavy) = (with(&[SeqCst]), only(&|event| event.instruction == Heavy));
    let failed_tries = only(&|event| matches!(event.instruction, TryLock(..))) - locks;

    let po = Relation::of(size, |a, b| ids[a].0 == ids[b].0 && a < b);
    let loc = Relation::of(size, |a, b| all[a].place.is_some() && all[a].place == all[b].place);
    let every_rf = Relation::of(size, |a, b| all[b].reads == Some(Some(ids[a])));
    let rf = every_rf - every_rf.then(failed_tries);
    let rs = atomics.then(rf.then(updates).repeated().or_same());
    let release = with(&[Release, AcqRel, SeqCst]).then(fences.then(po).or_same());
    let acquire = po.then(fences).or_same().then(with(&[Acquire, AcqRel, SeqCst]));
    let sw = release.then(rs).then(rf).then(atomics).then(acquire) | rf.then(locks);
    let hb = (po | sw).repeated();
    let scb_by_hb = po | (po - loc).then(hb).then(po - loc) | (hb & loc);

    // What comes after each SeqCst fence, and what before it, with each order of asymmetric fences.
    let around = |order: Relation| {
        let after = (seq_cst & fences).then(hb) | heavy.then(order).then(hb.or_same());
        (after, hb.then(seq_cst & fences) | hb.or_same().then(order).then(heavy), order)
    };
    let arounds = asymmetric_orders(&all, po | every_rf).into_iter().map(around).collect_vec();

    let source = |a: usize| all[a].reads.map(|id| ids.iter().position(|&other| Some(other) == id));
    // The axiom of atomicity: an update comes just after the write that it reads.
    let orders = |place| {
        let is_here = |&a: &usize| all[a].place == Some(place) && all[a].writes.is_some();
        let writes = (0..size).filter(is_here).collect_vec();
        let is_atomic = |mo: &Vec<usize>| {
            let before = [None].into_iter().chain(mo.iter().copied().map(Some));
            mo.iter().zip(before).all(|(&a, before)| source(a).is_none_or(|read| read == before))
        };
        // To save time: coherence allows no other.
        let follows_hb =
            |mo: &Vec<usize>| mo.iter().tuple_combinations().all(|(&a, &b)| !hb.has(b, a));
        let all = writes.iter().copied().permutations(writes.len());
        all.filter(is_atomic).filter(follows_hb).collect_vec()
    };
    for lists in (0..PLACES).map(orders).multi_cartesian_product() {
        // The place in modification order of what an access writes, or else reads. 0 is initial.
        let rank = |a: usize| {
            let write = all[a].writes.map_or_else(|| source(a).flatten(), |_| Some(a))?;
            lists.iter().find_map(|list| list.iter().position(|&other| other == write))
        };
        let ranks = (0..size).map(|a| rank(a).map_or(0, |rank| rank + 1)).collect_vec();
        let mo_or_rb = (Relation::of(size, |a, b| ranks[a] < ranks[b]) & loc).then(writes);
        let eco = (rf | mo_or_rb).repeated();
        let scb = scb_by_hb | mo_or_rb;
        let has_seq_cst_order = |&(after, before, order): &(Relation, Relation, Relation)| {
            let psc_base = (seq_cst | after).then(scb).then(seq_cst | before);
            let psc_f = (after | after.then(eco).then(before)).then(seq_cst & fences);
            let by_light = (seq_cst | after).then(hb.or_same()).then(order).then(heavy);
            (psc_base | psc_f | by_light).is_acyclic()
        };
        let is_coherent = hb.then(eco).is_irreflexive();
        if !is_coherent || !arounds.iter().any(has_seq_cst_order) {
            continue;
        }

        let conflict =
            |a: usize, b| loc.has(a, b) && all[a].ordering.is_none() && all[a].writes.is_some();
        let races = |(a, b)| a != b && conflict(a, b) && !hb.has(a, b) && !hb.has(b, a);
        if (0..size).cartesian_product(0..size).any(races) {
            found.faults.insert(Property::DataRace);
        }
        let rows = graph.iter().map(|thread| [&thread.seen[..], &[DONE]].concat()).collect();
        let last = |place: usize| lists[place].last().and_then(|&a| all[a].writes).unwrap_or(0);
        let spins = graph.iter().zip(&program.0).filter_map(|(thread, lines)| {
            let line = lines.get(thread.next)?;
            Some(line.ends_with(line.awaited(&thread.seen).map(last)))
        });
        match spins.reduce(|one, other| one || other) {
            None => _ = found.outcomes.insert(program.outcome(rows, std::array::from_fn(last))),
            Some(false) => _ = found.faults.insert(Property::NoProgress),
            Some(true) => {}
        }
    }
}
