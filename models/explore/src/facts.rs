//! Things that the search assumes never happen, until it sees them happen.
//!
//! It starts by assuming that the race writes to nothing, tries no lock and ignores the clock. Each
//! assumption lets it take more operations as one step. When an operation would break one, the
//! search drops that assumption and starts again, keeping its memo.
//!
//! A search that ends has therefore earned its assumptions: up to the first operation to break one,
//! the reduced search covers every behaviour, and so it would have reached that operation.

use std::collections::BTreeSet;
use std::time::Duration;

use bagcheck_sync::engine::{Reading, Site, ThreadNo};

use crate::clock::{Jump, Periodic};
use crate::digest::Lens;
use crate::fragment::{Fragment, Fragments};
use crate::limits::{Reduction, Tuning};
use crate::op::{Gap, Name};
use crate::twins::Twins;
use crate::zone::Zone;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// This object from before the race is written.
    Written(Name),
    /// A lock is tried, which shows other threads that it is held.
    LocksAreTried,
    /// This condition variable is used with this mutex. Until one has two, or a pair is not the main
    /// thread's making, none need remember its mutex, which would tell whether it has been waited on.
    Paired([Name; 2]),
    /// An atomic or a lock that is made here is dropped, or otherwise used as plain memory. Only
    /// then need its other uses be remembered. A closure has `sharing` for this.
    UsedPlainly(Site),
    /// An atomic access is weaker than SeqCst, or a `try_lock` may be stale. Until one is, weak
    /// memory gives only what sequential consistency does, and need keep only the latest writes.
    WeakerAccess,
    /// Beside that there are these. Weak memory keeps only as much of their order as it needs.
    SeqCstAccess,
    SeqCstFence,
    /// Until there is one of these, what a Relaxed read could have acquired is of no use to anybody.
    AcquireFence,
    ClockIsRead,
    ClockMoves,
    /// The code looks at the readings of the clock that this stands for. See `times`.
    Compared(Reading),
    /// It can tell the time itself, or keeps a reading where that cannot be found.
    TimeIsAbsolute,
    /// The code in this gap changes the count of one of std's `Arc`s.
    Recounts(Gap),
    /// In a closure, such a count changes while another thread may be reading it.
    CountsRace,
    /// Something is shared that `sharing` took for private. It has the details.
    Shared,
    /// A loop that yields never comes back to the same state, so the search needs fair yields.
    YieldsCount,
    /// The code can tell a jump of this length from a shorter one and from a longer. See `jumps`.
    Jump(Jump),
    /// A timer fires again and again, or its loop ends after all. See `clock`.
    Periodic(Periodic),
    /// Each time it does, the state is a new one, so how often it may must be bounded.
    TicksCount,
    /// A phased model starts threads of its own, or its set-up makes a choice, so its set-up and its teardown are races too.
    OwnThreads,
    /// These threads start alike. Until this is learnt, none are taken for `twins`.
    Twins(Twins),
    /// The code can tell this thread from its twins by its id or by its handle.
    SingledOut(ThreadNo),
    /// Memory has parts of addresses like this.
    Fragment(Fragment),
    /// It can tell twins apart in some way that `mirror` has met.
    TwinsDiffer,
    /// It writes to shared memory that the engine cannot see. See `step::reorder`.
    WritesOutOfSight,
    /// A loop that only reads, as far as the engine can see, lets another thread go on. See `awaits`.
    SpinsHaveEffects,
}

/// Which of [`Fact::WeakerAccess`], and the three after it, hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Orderings {
    pub(crate) weaker: bool,
    pub(crate) seq_cst_accesses: bool,
    pub(crate) seq_cst_fences: bool,
    pub(crate) acquire_fences: bool,
}

#[derive(Clone)]
pub(crate) struct Facts {
    /// `None` if everything is taken to be written.
    written: Option<BTreeSet<Name>>,
    /// `None` if every object is taken to be.
    used_plainly: Option<Vec<Site>>,
    pub(crate) locks_are_tried: bool,
    /// `None` if condition variables remember their mutexes.
    pub(crate) pairs: Option<Vec<[Name; 2]>>,
    pub(crate) orderings: Orderings,
    pub(crate) clock_is_read: bool,
    pub(crate) clock_moves: bool,
    /// `None` if every reading is taken to be.
    compared: Option<Vec<Reading>>,
    pub(crate) time_is_absolute: bool,
    pub(crate) yields_count: bool,
    /// `None` if every gap is taken to change a count.
    recounts: Option<BTreeSet<Gap>>,
    counts_race: bool,
    pub(crate) jumps: Vec<Jump>,
    pub(crate) periodic: Vec<Periodic>,
    pub(crate) ticks_are_bounded: bool,
    pub(crate) has_own_threads: bool,
    pub(crate) twins: Twins,
    fragments: Fragments,
    pub(crate) writes_out_of_sight: bool,
    pub(crate) spins_have_effects: bool,
}

impl Facts {
    /// Assumes nothing.
    pub(crate) const ALL: Self = Self {
        written: None,
        used_plainly: None,
        locks_are_tried: true,
        pairs: None,
        orderings: Orderings {
            weaker: true,
            seq_cst_accesses: true,
            seq_cst_fences: true,
            acquire_fences: true,
        },
        clock_is_read: true,
        clock_moves: true,
        compared: None,
        time_is_absolute: true,
        yields_count: false,
        recounts: None,
        counts_race: true,
        jumps: Vec::new(),
        periodic: Vec::new(),
        ticks_are_bounded: false,
        has_own_threads: true,
        twins: Twins::NONE,
        fragments: Fragments::NONE,
        writes_out_of_sight: true,
        spins_have_effects: true,
    };

    pub(crate) fn assumed(tuning: &Tuning) -> Self {
        let untried = Self {
            compared: tuning.uses(Reduction::Readings).then(Vec::new),
            time_is_absolute: !tuning.uses(Reduction::Distances),
            locks_are_tried: false,
            has_own_threads: false,
            writes_out_of_sight: false,
            spins_have_effects: false,
            used_plainly: Some(Vec::new()),
            ..Self::ALL
        };
        let untried = Self { recounts: Some(BTreeSet::new()), counts_race: false, ..untried };
        if !tuning.uses(Reduction::Constants) {
            return untried;
        }
        Self {
            written: Some(BTreeSet::new()),
            pairs: Some(Vec::new()),
            orderings: Orderings::default(),
            clock_is_read: false,
            clock_moves: false,
            ..untried
        }
    }

    /// Whether [`Fact::UsedPlainly`] holds of any site.
    #[inline]
    pub(crate) fn any_is_used_plainly(&self) -> bool {
        self.used_plainly.as_ref().is_none_or(|kinds| !kinds.is_empty())
    }

    pub(crate) fn holds(&self, fact: Fact) -> bool {
        match fact {
            Fact::Written(object) => self.written.as_ref().is_none_or(|set| set.contains(&object)),
            Fact::UsedPlainly(site) => {
                self.used_plainly.as_ref().is_none_or(|all| all.contains(&site))
            }
            Fact::LocksAreTried => self.locks_are_tried,
            Fact::Paired(pair) => self.pairs.as_ref().is_none_or(|all| all.contains(&pair)),
            Fact::WeakerAccess => self.orderings.weaker,
            Fact::SeqCstAccess => self.orderings.seq_cst_accesses,
            Fact::SeqCstFence => self.orderings.seq_cst_fences,
            Fact::AcquireFence => self.orderings.acquire_fences,
            Fact::ClockIsRead => self.clock_is_read,
            Fact::ClockMoves => self.clock_moves,
            Fact::Compared(reading) => {
                self.compared.as_ref().is_none_or(|all| all.contains(&reading))
            }
            Fact::TimeIsAbsolute => self.time_is_absolute,
            Fact::Recounts(gap) => self.recounts.as_ref().is_none_or(|set| set.contains(&gap)),
            Fact::CountsRace => self.counts_race,
            Fact::Shared => false,
            Fact::YieldsCount => self.yields_count,
            Fact::Jump(jump) => self.jumps.contains(&jump),
            Fact::Periodic(timer) => self.periodic.contains(&timer),
            Fact::TicksCount => self.ticks_are_bounded,
            Fact::OwnThreads => self.has_own_threads,
            Fact::Twins(twins) => self.twins == twins,
            Fact::SingledOut(thread) => !self.twins.all().contains(thread),
            Fact::Fragment(fragment) => self.fragments.has(fragment),
            Fact::TwinsDiffer => self.twins.all().is_empty(),
            Fact::WritesOutOfSight => self.writes_out_of_sight,
            Fact::SpinsHaveEffects => self.spins_have_effects,
        }
    }

    /// What is known of this timer. That its loop ends outweighs that it was taken for periodic.
    #[inline]
    pub(crate) fn timer(
        &self,
        thread: ThreadNo,
        site: Site,
        timeout: Duration,
    ) -> Option<Periodic> {
        let known = self.periodic.iter().filter(|timer| timer.covers(thread, site, timeout));
        known.copied().max_by_key(|timer| timer.ends)
    }

    #[inline]
    pub(crate) fn is_periodic(&self, thread: ThreadNo, site: Site, timeout: Duration) -> bool {
        self.timer(thread, site, timeout).is_some_and(|timer| !timer.ends)
    }

    pub(crate) fn has_periodic_timer(&self, thread: ThreadNo) -> bool {
        self.periodic
            .iter()
            .any(|timer| !timer.ends && timer.covers(thread, timer.site, Duration::MAX))
    }

    /// Where the timers are whose rounds all differ, so that only the first few were raced.
    pub(crate) fn bounded_timers(&self) -> Vec<Site> {
        let ends = |timer: &Periodic| self.periodic.contains(&timer.ending());
        let endless = self.periodic.iter().filter(|timer| self.ticks_are_bounded && !ends(timer));
        Vec::from_iter(BTreeSet::from_iter(endless.map(|timer| timer.site)))
    }

    pub(crate) fn lens(&self) -> Lens {
        Lens { twins: self.twins.all(), fragments: self.fragments.clone() }
    }

    pub(crate) fn require(&self, fact: Fact) -> Result<(), Fact> {
        if self.holds(fact) { Ok(()) } else { Err(fact) }
    }

    pub(crate) fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Written(object) => self.written.iter_mut().for_each(|set| set.extend([object])),
            Fact::UsedPlainly(site) => self.used_plainly.iter_mut().for_each(|all| all.push(site)),
            Fact::LocksAreTried => self.locks_are_tried = true,
            Fact::Paired(pair) => {
                let is_mains = |it: &Name| Zone::of(it.0) == Some(Zone::home(ThreadNo::MAIN));
                self.pairs.take_if(|all| {
                    !pair.iter().all(is_mains) || all.iter().any(|known| known[0] == pair[0])
                });
                self.pairs.iter_mut().for_each(|all| all.push(pair));
            }
            Fact::WeakerAccess => self.orderings.weaker = true,
            Fact::SeqCstAccess => self.orderings.seq_cst_accesses = true,
            Fact::SeqCstFence => self.orderings.seq_cst_fences = true,
            Fact::AcquireFence => self.orderings.acquire_fences = true,
            Fact::ClockIsRead => (self.clock_is_read, self.ticks_are_bounded) = (true, true),
            Fact::ClockMoves => self.clock_moves = true,
            Fact::Compared(reading) => self.compared.iter_mut().for_each(|all| all.push(reading)),
            Fact::TimeIsAbsolute => self.time_is_absolute = true,
            Fact::Recounts(gap) => self.recounts.iter_mut().for_each(|set| set.extend([gap])),
            Fact::CountsRace => self.counts_race = true,
            Fact::Shared => {}
            Fact::YieldsCount => self.yields_count = true,
            Fact::Jump(jump) => self.jumps.push(jump),
            Fact::Periodic(timer) => self.periodic.push(timer),
            Fact::TicksCount => self.ticks_are_bounded = true,
            Fact::OwnThreads => self.has_own_threads = true,
            Fact::Twins(twins) => self.twins = twins,
            Fact::SingledOut(thread) => self.twins.part(thread),
            Fact::Fragment(fragment) if self.fragments.add(fragment) => {}
            Fact::Fragment(_) | Fact::TwinsDiffer => self.twins = Twins::NONE,
            Fact::WritesOutOfSight => self.writes_out_of_sight = true,
            Fact::SpinsHaveEffects => self.spins_have_effects = true,
        }
    }
}
