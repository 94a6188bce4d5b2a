//! A state of the search, and the world that all its states share.

use std::time::Instant;

use bagcheck_sync::engine::{Kind, Refs, ThreadNo, Value};
use foldhash::HashMap;

use super::facts::{Fact, Facts};
use super::history::Acquaintance;
use super::memo::NodeId;
use super::op::Name;
use super::sc::OpenAccesses;
use super::weak::Weak;
use super::{Halt, Reduction, rehearsal};
use crate::contract::{MAX_THREADS, Monitor, Rules, ThreadSet};
use crate::engines::{Limits, Memory};
use crate::model::Model;
use crate::verdict::Stop;

#[derive(Clone, Copy, Default)]
pub(super) struct Thread {
    pub(super) node: NodeId,
    /// The bells that have been rung and not yet waited for.
    pub(super) tokens: u8,
    pub(super) asleep: bool,
    /// The node's history, kept here for the fingerprint.
    pub(super) history: u64,
    pub(super) met: Refs,
}

#[derive(Clone, Copy)]
pub(super) struct Object {
    pub(super) name: Name,
    pub(super) kind: Kind,
    /// A word's latest value, or what stands for a lock's or a cell's contents.
    pub(super) value: Value,
    pub(super) locked: bool,
    pub(super) open: OpenAccesses,
}

/// Which part of a run a state is in. Only the race is explored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Act {
    #[default]
    Prologue,
    Race,
    Epilogue,
}

/// The part of a state whose size is fixed.
#[derive(Clone, Copy, Default)]
pub(super) struct Core {
    pub(super) act: Act,
    pub(super) threads: [Thread; MAX_THREADS],
    pub(super) spawned: ThreadSet,
    /// Those that may yet take a step of the race.
    pub(super) active: ThreadSet,
    /// Threads below this existed before the race, and are not interchangeable.
    pub(super) fixed: ThreadNo,
    pub(super) monitor: Monitor,
    pub(super) nanoseconds: u64,
    pub(super) is_weak: bool,
    /// How many operations led here. It is for traces, and no part of the fingerprint.
    pub(super) operations: u32,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) core: Core,
    /// Sorted by name. During the race, those that nobody writes are in the world instead.
    pub(super) objects: Vec<Object>,
    pub(super) weak: Weak,
}

impl Clone for State {
    fn clone(&self) -> Self {
        Self { core: self.core, objects: self.objects.clone(), weak: self.weak.clone() }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.core = source.core;
        self.objects.clone_from(&source.objects);
        if source.core.is_weak {
            self.weak.copy(&source.weak);
        }
    }
}

impl State {
    /// The state in which only the main thread exists.
    pub(super) fn new(rules: &Rules) -> Self {
        let (monitor, fixed) = (Monitor::new(rules), Acquaintance::ALL_FIXED);
        let core =
            Core { monitor, fixed, spawned: ThreadSet::of(ThreadNo::MAIN), ..Core::default() };
        Self { core, ..Self::default() }
    }

    #[inline]
    pub(super) fn thread(&self, thread: ThreadNo) -> &Thread {
        &self.core.threads[thread.index()]
    }

    #[inline]
    pub(super) fn thread_mut(&mut self, thread: ThreadNo) -> &mut Thread {
        &mut self.core.threads[thread.index()]
    }

    #[inline]
    pub(super) fn acquaintance(&self, me: ThreadNo) -> Acquaintance {
        Acquaintance { me, fixed: self.core.fixed, met: self.thread(me).met }
    }

    #[inline]
    pub(super) fn place(&mut self, thread: ThreadNo, node: NodeId, history: u64, met: Refs) {
        let thread = self.thread_mut(thread);
        (thread.node, thread.history, thread.met) = (node, history, met);
    }

    #[inline]
    pub(super) fn find(&self, name: Name) -> Option<usize> {
        self.objects.iter().position(|object| object.name == name)
    }

    /// The position of an object that is about to be written.
    #[inline]
    pub(super) fn writable(&mut self, world: &World, name: Name) -> Result<usize, Halt> {
        match self.find(name) {
            Some(position) => Ok(position),
            None if self.core.act == Act::Race => {
                world.constant(name)?;
                Err(Halt::Learnt(Fact::Written(name)))
            }
            None => Ok(self.insert(*world.constant(name)?)),
        }
    }

    pub(super) fn insert(&mut self, object: Object) -> usize {
        self.objects.retain(|other| other.name != object.name);
        let position = self.objects.partition_point(|other| other.name < object.name);
        self.objects.insert(position, object);
        position
    }

    /// Whether a `OnceLock` is set, and `thread` can read nothing else from it.
    pub(super) fn is_set_for_good(&self, thread: ThreadNo, name: Name) -> bool {
        let value = match self.core.is_weak {
            true => self.weak.only_readable(thread, name),
            false => self.find(name).map(|at| self.objects[at].value),
        };
        value.is_some_and(|value| value.bits > 1)
    }

    /// Goes on as if memory were sequentially consistent, which every memory model allows.
    pub(super) fn collapse(&mut self) {
        if std::mem::take(&mut self.core.is_weak) {
            for object in &mut self.objects {
                object.value = self.weak.latest(object.name).unwrap_or(object.value);
            }
        }
    }
}

/// What stays the same throughout one attempt at a search.
pub(super) struct World<'a> {
    pub(super) model: &'a Model,
    pub(super) memory: Memory,
    pub(super) limits: &'a Limits,
    pub(super) start: Instant,
    pub(super) rules: Rules,
    pub(super) facts: Facts,
    pub(super) constants: HashMap<Name, Object>,
    pub(super) fuses: bool,
    pub(super) narrow: bool,
    pub(super) weakest_read: bool,
    pub(super) symmetry: bool,
}

impl<'a> World<'a> {
    /// Runs the prologue once, to see which objects there are.
    pub(super) fn new(
        model: &'a Model,
        memory: Memory,
        limits: &'a Limits,
        facts: Facts,
        start: Instant,
    ) -> Result<Self, Stop> {
        let uses = |reduction| limits.tuning.uses(reduction);
        let mut world = Self {
            model,
            memory,
            limits,
            start,
            rules: Rules { real_time: memory == Memory::Sc, ..model.rules },
            facts,
            constants: HashMap::default(),
            fuses: uses(Reduction::Fuse),
            narrow: uses(Reduction::Narrow),
            weakest_read: uses(Reduction::WeakestRead),
            symmetry: uses(Reduction::Symmetry),
        };
        let objects = rehearsal::objects_before_the_race(&world)?;
        let constants =
            objects.into_iter().filter(|object| !world.facts.holds(Fact::Written(object.name)));
        world.constants = constants.map(|object| (object.name, object)).collect();
        Ok(world)
    }

    #[inline]
    pub(super) fn constant(&self, name: Name) -> Result<&Object, Halt> {
        self.constants.get(&name).ok_or_else(|| {
            crate::Error::HiddenState("it uses an object that was made outside this run".into())
                .into()
        })
    }
}
