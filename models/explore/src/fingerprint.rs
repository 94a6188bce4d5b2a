//! A 128-bit name for a state. Two states with one name are taken to be the same.
//!
//! Everything that a verdict can depend on must be in here. The structs are taken apart field by
//! field, so that a new field does not compile until somebody has decided about it.

mod symmetry;

use bagcheck_sync::engine::{Debt, Kind, Refs, ThreadNo};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::clock::Clock;
use crate::monitor::Monitor;
use crate::op::{Focus, Name};
use crate::sets::MAX_THREADS;
use crate::state::{Core, Object, State, Thread, Turns};
use crate::world::World;
use symmetry::Renumbering;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(pub(crate) u64, pub(crate) u64);

/// A spurious event that can no longer happen.
#[derive(Clone, Copy)]
enum Spent {
    Signal(Name),
    /// A thread's first, second or later one.
    Event(ThreadNo, u8),
}

/// How many of a state's spent events are looked at by [`Fingerprinter::more_able`].
const MOST_SPENT: usize = 4;

impl Fingerprint {
    /// Adds or takes out the fact that this is spent.
    fn toggle(self, spent: Spent) -> Self {
        let hash = match spent {
            Spent::Signal(signal) => xxh3_128(&signal.0.to_le_bytes()),
            Spent::Event(thread, nth) => xxh3_128(&[thread.0 as u8, nth]),
        };
        Self(self.0 ^ hash as u64, self.1 ^ (hash >> 64) as u64)
    }
}

/// Owns a buffer, so that taking a fingerprint allocates nothing.
#[derive(Default)]
pub(crate) struct Fingerprinter {
    words: Vec<[u8; 8]>,
    /// What is spent in the last state.
    spent: Vec<Spent>,
}

impl Fingerprinter {
    #[inline]
    fn write<const N: usize>(&mut self, words: [u64; N]) {
        self.words.extend_from_slice(&words.map(u64::to_le_bytes));
    }

    pub(crate) fn of<M: Monitor>(
        &mut self,
        world: &World<M>,
        state: &State<M>,
        symmetry: bool,
    ) -> Fingerprint {
        let State { core, objects, weak, debts, snapshot } = state;
        let Core {
            threads,
            spawned,
            active,
            monitor,
            ended,
            racers,
            is_lining_up,
            clock: Clock { nanoseconds, jumps, ticks },
            is_weak,
            turns,
            keeps_statics,
            phase: _,
            fixed: _,
            operations: _,
            events: _,
            met: _,
        } = core;
        self.spent.clear();
        let mut keys = [0; MAX_THREADS];
        for thread in spawned.iter() {
            let Thread { tokens, asleep, spurious, timers, joined, history, node: _, met: _ } =
                threads[thread.index()];
            // Until ticks are bounded, the counts of timers serve only to find out that they must be.
            let fired = u64::from(timers.looks) << 16 | u64::from(timers.fired);
            let fired = if world.facts.ticks_are_bounded { fired } else { 0 };
            if !symmetry {
                self.spent.extend((0..spurious).rev().map(|nth| Spent::Event(thread, nth)));
            }
            let flags = fired << 40
                | u64::from(if symmetry { spurious } else { 0 }) << 32
                | u64::from(joined.0) << 16
                | u64::from(tokens) << 4
                | u64::from(ended.contains(thread)) << 3
                | u64::from(racers.contains(thread)) << 2
                | u64::from(asleep) << 1
                | u64::from(active.contains(thread));
            let [first, second] = monitor.thread_digest(thread);
            self.words.clear();
            self.write([
                history,
                flags,
                first,
                second,
                timers.waited,
                timers.deadline.saturating_sub(*nanoseconds),
            ]);
            if *is_weak {
                weak.digest_thread(thread, &mut |word| self.words.push(word.to_le_bytes()));
            }
            keys[thread.index()] = xxh3_64(self.words.as_flattened());
        }
        let new = Renumbering::sorting(state, &keys, symmetry);

        self.words.clear();
        self.words.extend(monitor.digest().into_iter().map(u64::to_le_bytes));
        let Turns { last, could_go_on, preemptions, focus, without_news, lone_yields: _ } = *turns;
        let last = if could_go_on || focus != Focus::On { last.0 as u8 } else { 0 };
        let (panics, [low, high]) = (
            debts.iter().filter(|owed| owed.debt == Debt::Panic).count() as u64,
            without_news.0.to_le_bytes(),
        );
        let flags =
            u8::from(*is_lining_up) << 2 | u8::from(could_go_on) << 1 | u8::from(*keeps_statics);
        let small = [last, flags, preemptions, focus as u8, low, high, spawned.len() as u8, *jumps];
        let counts = (objects.len() as u64) << 40
            | (debts.len() as u64) << 16
            | panics << 8
            | u64::from(*ticks);
        self.write([*nanoseconds, u64::from_le_bytes(small), counts]);
        if let Some(snapshot) = snapshot {
            self.write([snapshot.hash() as u64, (snapshot.hash() >> 64) as u64]);
        }
        for &thread in &new.order {
            let (met, mentions) = (threads[thread.index()].met, monitor.mentions(thread));
            self.write([keys[thread.index()], new.refs(met), new.set(mentions)]);
        }
        let rename =
            |name: Name, refs: Refs| (name.rename(|maker| new.thread(maker)), new.refs(refs));
        for &Object { name, kind, made_at: _, latest, locked, is_spent, open } in objects {
            if is_spent {
                self.spent.push(Spent::Signal(name));
            }
            let open = match *is_weak {
                true => u64::from(locked),
                false => {
                    new.set(open.readers) << 17 | new.set(open.writers) << 1 | u64::from(locked)
                }
            };
            // The snapshot has what a lock or a cell holds.
            if open != 0 || snapshot.is_none() || matches!(kind, Kind::Word(_)) {
                let (name, refs) = rename(name, latest.value.refs);
                self.write([name.0, latest.value.bits, refs, open]);
            }
        }
        if *is_weak {
            weak.digest(&new.order, rename, &mut |word| self.words.push(word.to_le_bytes()));
        }
        let hash = xxh3_128(self.words.as_flattened());
        self.spent
            .iter()
            .copied()
            .fold(Fingerprint(hash as u64, (hash >> 64) as u64), Fingerprint::toggle)
    }

    /// The states that differ from the last one, `of_it`, only in having spurious events still to
    /// come. Each can do all that it can, so it need not be searched once one of them is.
    #[inline]
    pub(crate) fn more_able(&self, of_it: Fingerprint) -> impl Iterator<Item = Fingerprint> {
        let spent = &self.spent[..self.spent.len().min(MOST_SPENT)];
        (1..1 << spent.len()).map(move |subset: usize| {
            let unspent = spent.iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1);
            unspent.fold(of_it, |fingerprint, (_, &spent)| fingerprint.toggle(spent))
        })
    }
}
