//! A 128-bit name for a state. Two states with one name are taken to be the same.
//!
//! Everything that a verdict can depend on must be in here. The structs are taken apart field by
//! field, so that a new field does not compile until somebody has decided about it.
//!
//! A state is first split into what belongs to no thread, a *key* for each thread, and *links* that
//! say where one thread is mentioned. Only the links have threads' numbers in them. `symmetry` then
//! chooses the numbers.

use bagcheck_sync::engine::{Debt, Kind, Reading, ThreadNo};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::clock::Clock;
use crate::digest::Link;
use crate::monitor::Monitor;
use crate::op::{Focus, Name};
use crate::sets::{MAX_THREADS, ThreadSet};
use crate::state::{Core, Object, State, Thread, Turns};
use crate::symmetry::{self, Cast, Ranks, Renumbering};
use crate::weak::Weak;
use crate::world::World;
use crate::zone::{self, Zone};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(pub(crate) u64, pub(crate) u64);

/// A spurious event, or another of which there are only so many, that can no longer happen.
#[derive(Clone, Copy)]
enum Spent {
    Signal(Name),
    /// A thread's first, second or later one.
    Event(ThreadNo, u8),
    /// Likewise of the whole run's.
    Jump(u8),
    Tick(u8),
    Monitor(u8),
}

impl Spent {
    /// How many of its kind came before it.
    #[inline]
    fn nth(self) -> u8 {
        match self {
            Self::Signal(_) => 0,
            Self::Event(_, nth) | Self::Jump(nth) | Self::Tick(nth) | Self::Monitor(nth) => nth,
        }
    }
}

/// How many of a state's spent events are looked at by [`Fingerprinter::more_able`].
const MOST_SPENT: usize = 6;

/// The ways in which a link can mention a thread. The first 16 are places in a list.
#[derive(Clone, Copy)]
enum Mention {
    Reader = 16,
    Writer,
    User,
    Joined,
    Monitor,
    LastTurn,
    WithoutNews,
}

impl Fingerprint {
    /// Adds or takes out the fact that this is spent.
    fn toggle(self, spent: Spent) -> Self {
        let hash = match spent {
            Spent::Signal(signal) => xxh3_128(&signal.0.to_le_bytes()),
            Spent::Event(thread, nth) => xxh3_128(&[thread.0 as u8, nth]),
            Spent::Jump(nth) => xxh3_128(&[0, 0, nth]),
            Spent::Tick(nth) => xxh3_128(&[0, 1, nth]),
            Spent::Monitor(nth) => xxh3_128(&[0, 2, nth]),
        };
        Self(self.0 ^ hash as u64, self.1 ^ (hash >> 64) as u64)
    }
}

/// Owns buffers, so that taking a fingerprint allocates nothing.
#[derive(Default)]
pub(crate) struct Fingerprinter {
    words: Vec<[u8; 8]>,
    keys: Ranks,
    links: Vec<Link>,
    /// What is spent in the last state.
    spent: Vec<Spent>,
    /// By thread, one with a lower number that is just like it there, or else zero.
    doubles: [ThreadNo; MAX_THREADS],
    /// Weak memory with its events in another order.
    reordered: Weak,
}

#[inline]
fn hash<const N: usize>(words: [u64; N]) -> u64 {
    xxh3_64(words.map(u64::to_le_bytes).as_flattened())
}

impl Fingerprinter {
    #[inline]
    fn write<const N: usize>(&mut self, words: [u64; N]) {
        self.words.extend_from_slice(&words.map(u64::to_le_bytes));
    }

    /// `label` tells apart the objects that links can be from.
    #[inline]
    fn link(&mut self, (from, label): (ThreadNo, u64), way: u64, to: ThreadNo) {
        self.links.push(Link { from, to, how: label ^ (way + 1) << 56 });
    }

    #[inline]
    fn link_all(&mut self, from: (ThreadNo, u64), way: Mention, to: ThreadSet) {
        to.iter().for_each(|to| self.link(from, way as u64, to));
    }

    pub(crate) fn of<M: Monitor>(
        &mut self,
        world: &World<M>,
        state: &State<M>,
        symmetry: bool,
    ) -> Fingerprint {
        let (core, twins) = (&state.core, &world.facts.twins);
        let movable = match state.snapshot {
            _ if !symmetry => ThreadSet::EMPTY,
            Some(_) => twins.all() & core.spawned,
            None => core.spawned - ThreadSet((1 << core.fixed.0) - 1),
        };
        let (cast, mut new) = (
            Cast { movable, is_by_address: state.snapshot.is_some() },
            Renumbering::none(core.spawned),
        );
        self.split_memory(world, state, cast);
        self.split_core(world, core);
        for object in state.objects.iter().filter(|_| !twins.all().is_empty()) {
            let from = || cast.maker(object.name).unwrap_or((ThreadNo::MAIN, object.name.0));
            object.user.into_iter().for_each(|to| self.link(from(), Mention::User as u64, to));
        }
        self.doubles = Default::default();
        if !movable.is_empty() {
            self.sort(world, state, cast, &mut new);
        }
        for spent in &mut self.spent {
            if let Spent::Signal(name) = spent {
                *name = new.name(cast, *name);
            }
        }
        for (&thread, number) in new.order.iter().zip(0..) {
            let spent = (0..state.thread(thread).spurious).rev();
            self.spent.extend(spent.map(|nth| Spent::Event(ThreadNo(number), nth)));
        }
        self.spent.extend((0..core.monitor.spent()).rev().map(Spent::Monitor));
        self.spent
            .extend((0..core.clock.jumps.min(world.bounds.clock_steps)).rev().map(Spent::Jump));
        self.spent.extend((0..core.clock.ticks).rev().map(Spent::Tick));
        if core.is_weak {
            let Self { words, reordered, .. } = self;
            state.weak.digest(cast, &new, reordered, &mut |word| words.push(word.to_le_bytes()));
        }
        let whole = self.join(&new);
        self.spent.iter().copied().fold(whole, Fingerprint::toggle)
    }

    /// The fingerprint of a state's memory and objects alone, with its twins renumbered so.
    pub(crate) fn of_memory<M: Monitor>(
        &mut self,
        world: &World<M>,
        state: &State<M>,
        new: &Renumbering,
    ) -> Fingerprint {
        let movable = world.facts.twins.all() & state.core.spawned;
        self.split_memory(world, state, Cast { movable, is_by_address: true });
        self.join(new)
    }

    /// Starts a fingerprint with what the threads' own code can see.
    #[inline]
    fn split_memory<M: Monitor>(&mut self, world: &World<M>, state: &State<M>, cast: Cast) {
        let State { core, objects, debts, snapshot, weak: _ } = state;
        self.words.clear();
        self.links.clear();
        self.spent.clear();
        self.keys = Ranks::default();
        let digest = snapshot.as_ref().map(|snapshot| snapshot.digest());
        let mut rest = digest.map_or(0, |digest| digest.whole);
        if let Some(parts) =
            digest.and_then(|it| it.parts.as_deref()).filter(|_| !cast.movable.is_empty())
        {
            rest = parts.rest;
            self.links.extend_from_slice(&parts.links);
            self.keys[..MAX_THREADS].copy_from_slice(&parts.own);
        }
        let panics = debts.iter().filter(|owed| owed.debt == Debt::Panic).count() as u64;
        let counts = (objects.len() as u64) << 32 | (debts.len() as u64) << 8 | panics;
        let (clock, facts) = (core.clock, &world.facts);
        let is_relative = snapshot.is_some()
            && !(clock.is_absolute || facts.time_is_absolute)
            && Reading::at(clock.nanoseconds).is_some();
        for (address, age) in digest.iter().flat_map(|it| it.stamps.ages(clock.nanoseconds)) {
            match Zone::of(address).map(Zone::owner).filter(|&it| cast.movable.contains(it)) {
                Some(twin) => {
                    let key = &mut self.keys[twin.index()];
                    *key = key.wrapping_add(hash([zone::anonymous(address), age]));
                }
                None => self.write([address, age]),
            }
        }
        let time = if is_relative { 0 } else { clock.nanoseconds };
        self.write([rest as u64, (rest >> 64) as u64, counts, time, is_relative.into()]);
        for thread in core.spawned.iter() {
            let Thread { history, met, .. } = *state.thread(thread);
            self.keys[thread.index()] = self.keys[thread.index()].wrapping_add(history);
            met.iter().zip(0..).for_each(|(to, place)| self.link((thread, 0), place, to));
        }
        for object in objects {
            let &Object { name, kind, made_at: _, latest, locked, is_spent, open, user: _ } =
                object;
            if is_spent {
                self.spent.push(Spent::Signal(name));
            }
            let is_open = !core.is_weak && !(open.readers | open.writers).is_empty();
            // The snapshot has which objects there are, and what a lock or a cell holds.
            let has_value =
                snapshot.is_none() || (latest.value.bits != 0 && matches!(kind, Kind::Word(_)));
            if !(has_value || locked || is_open) {
                continue;
            }
            let maker = cast.maker(name);
            let from = maker.unwrap_or((ThreadNo::MAIN, name.0));
            let words = [from.1, cast.shape(latest.value), locked.into()];
            match maker {
                Some((maker, _)) => {
                    self.keys[maker.index()] = self.keys[maker.index()].wrapping_add(hash(words))
                }
                None => self.write(words),
            }
            cast.mentions(latest.value).zip(0..).for_each(|(to, place)| self.link(from, place, to));
            if is_open {
                self.link_all(from, Mention::Reader, open.readers);
                self.link_all(from, Mention::Writer, open.writers);
            }
        }
    }

    /// Adds what only the engine and the monitor know.
    #[inline]
    fn split_core<M: Monitor>(&mut self, world: &World<M>, core: &Core<M>) {
        let Core {
            threads,
            spawned,
            active,
            monitor,
            ended,
            racers,
            is_lining_up,
            has_outlived_racers,
            leavers: _,
            lenders: _,
            clock: Clock { nanoseconds, jumps: _, ticks: _, is_absolute: _ },
            is_weak: _,
            turns,
            keeps_statics,
            phase: _,
            fixed: _,
            operations: _,
            events: _,
            met: _,
        } = core;
        for thread in spawned.iter() {
            let Thread { tokens, asleep, timers, joined, spurious: _, history: _, node: _, met: _ } =
                threads[thread.index()];
            // Until ticks are bounded, the counts of timers serve only to find out that they must be.
            let fired = u64::from(timers.looks) << 16 | u64::from(timers.fired);
            let fired = if world.facts.ticks_are_bounded { fired } else { 0 };
            let flags = fired << 16
                | u64::from(tokens) << 4
                | u64::from(ended.contains(thread)) << 3
                | u64::from(racers.contains(thread)) << 2
                | u64::from(asleep) << 1
                | u64::from(active.contains(thread));
            let (key, [first, second]) =
                (&mut self.keys[thread.index()], monitor.thread_digest(thread));
            *key = hash([
                *key,
                flags,
                first,
                second,
                timers.waited,
                timers.read_at.map_or(u64::MAX, |at| nanoseconds - at),
                timers.deadline.saturating_sub(*nanoseconds),
            ]);
            self.link_all((thread, 0), Mention::Joined, joined);
            self.link_all((thread, 0), Mention::Monitor, monitor.mentions(thread));
        }
        self.words.extend(monitor.digest().into_iter().map(u64::to_le_bytes));
        let Turns { last, could_go_on, preemptions, focus, without_news, lone_yields: _ } = *turns;
        let main = (ThreadNo::MAIN, 0);
        if could_go_on || focus != Focus::On {
            self.link(main, Mention::LastTurn as u64, last);
        }
        self.link_all(main, Mention::WithoutNews, without_news);
        let small = [
            u8::from(*is_lining_up) << 1 | u8::from(*has_outlived_racers),
            could_go_on.into(),
            (*keeps_statics).into(),
            preemptions,
            focus as u8,
            spawned.len() as u8,
            0,
            0,
        ];
        self.write([u64::from_le_bytes(small)]);
    }

    #[inline]
    fn sort<M: Monitor>(
        &mut self,
        world: &World<M>,
        state: &State<M>,
        cast: Cast,
        new: &mut Renumbering,
    ) {
        let (mut ranks, mut mentioned) = (self.keys, ThreadSet::EMPTY);
        if state.core.is_weak {
            mentioned = state.weak.rank(cast, &mut ranks);
        }
        let spurious = |thread| state.thread(thread).spurious;
        let sets: arrayvec::ArrayVec<_, { MAX_THREADS / 2 }> = match cast.is_by_address {
            true => world.facts.twins.sets().map(|set| set & cast.movable).collect(),
            false => [cast.movable].into_iter().collect(),
        };
        let mut ties = usize::MAX;
        loop {
            symmetry::refine(&mut ranks, &self.links);
            let before = ties;
            ties = sets.iter().map(|&set| new.sort(set, &ranks, spurious)).sum();
            if ties == 0 {
                return;
            } else if ties >= before || self.links.is_empty() {
                break;
            }
        }
        // Threads that nothing mentions can be swapped with no change to anything else.
        for link in self.links.iter().filter(|link| link.from != link.to) {
            mentioned.insert(link.to);
            if cast.movable.contains(link.to) {
                mentioned.insert(link.from);
            }
        }
        for set in sets {
            let look = |thread: ThreadNo| {
                (self.keys[thread.index()], ranks[thread.index()], spurious(thread))
            };
            let lone = set - mentioned;
            for thread in lone.iter() {
                let double = lone.iter().find(|&other| look(other) == look(thread));
                self.doubles[thread.index()] =
                    double.filter(|&it| it != thread).unwrap_or_default();
            }
        }
    }

    #[inline]
    fn join(&mut self, new: &Renumbering) -> Fingerprint {
        let Self { words, keys, links, .. } = self;
        // A nursery is filled before its thread is spawned.
        let unspawned = ThreadNo(new.order.len() as u32);
        words.extend(new.order.iter().chain([&unspawned]).map(|it| keys[it.index()].to_le_bytes()));
        let link = |&Link { from, to, how }: &Link| {
            let pair = u128::from(new.thread(from).0 << 4 | new.thread(to).0);
            xxh3_128(&(pair << 64 | u128::from(how)).to_le_bytes())
        };
        let hash = links.iter().map(link).fold(xxh3_128(words.as_flattened()), u128::wrapping_add);
        Fingerprint(hash as u64, (hash >> 64) as u64)
    }

    /// Those of `threads` that are not just like an earlier one of them in the last state. Whatever
    /// such a one does leads to the same states, but for a swap.
    #[inline]
    pub(crate) fn without_doubles(&self, threads: ThreadSet) -> ThreadSet {
        let is_first = |thread: &ThreadNo| {
            let double = self.doubles[thread.index()];
            double == ThreadNo::MAIN || !threads.contains(double)
        };
        threads.iter().filter(is_first).collect()
    }

    /// The states that differ from the last one, `of_it`, only in having spurious events still to
    /// come. Each can do all that it can, so it need not be searched once one of them is.
    #[inline]
    pub(crate) fn more_able(&self, of_it: Fingerprint) -> impl Iterator<Item = Fingerprint> {
        let spent = &self.spent[..self.spent.len().min(MOST_SPENT)];
        // A first event cannot be given back without the second, which is listed just before it.
        let pairs = spent.iter().zip(1..).filter(|(spent, _)| spent.nth() > 0);
        let followers: usize = pairs.map(|(_, next)| 1 << next).sum();
        let is_possible = move |subset: &usize| subset & followers & !(subset << 1) == 0;
        (1..1 << spent.len()).filter(is_possible).map(move |subset: usize| {
            let unspent = spent.iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1);
            unspent.fold(of_it, |fingerprint, (_, &spent)| fingerprint.toggle(spent))
        })
    }
}
