//! What a thread announces before each step, and what it is told in return.

use bagcheck_sync::engine::{
    Action, AtomicOp, Bell, Fence, Kind, Refs, Site, ThreadNo, Until, Value, Wait,
};

/// Names a shared object in a way that does not depend on what other threads made first.
///
/// Under histories it is a hash of what its maker had observed, with the maker's number in the low
/// four bits. Under contents it is an address in the maker's own heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub(crate) u64);

impl Name {
    #[inline]
    pub(crate) fn new(label: u64, maker: ThreadNo) -> Self {
        Self(label & !15 | u64::from(maker.0))
    }

    #[inline]
    pub(crate) fn maker(self) -> ThreadNo {
        ThreadNo(self.0 as u32 & 15)
    }

    #[inline]
    pub(crate) fn label(self) -> u64 {
        self.0 & !15
    }

    #[inline]
    pub(crate) fn rename(self, rename: impl FnOnce(ThreadNo) -> ThreadNo) -> Self {
        Self::new(self.0, rename(self.maker()))
    }

    pub(crate) fn identity(self) -> Value {
        let mut refs = Refs::default();
        refs.position(self.maker());
        Value { bits: self.label(), refs }
    }
}

/// One operation of one thread. `E` is the monitor's event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op<E> {
    Start,
    Exit,
    Spawn,
    /// Waits for a thread to end.
    Join(ThreadNo),
    /// The thread has panicked, and is unwinding.
    Panic,
    Create {
        object: Name,
        kind: Kind,
        initial: Value,
        making: Making,
    },
    /// `built_in` says that the ordering is the sync layer's, not the user's. `is_plain` says that
    /// it only carries out the `Read` or `Write` of the word that came before it.
    Atomic {
        object: Name,
        op: AtomicOp,
        built_in: bool,
        is_plain: bool,
    },
    Fence(Fence),
    Lock(Name),
    TryLock(Name),
    Unlock {
        object: Name,
        contents: Value,
    },
    /// Sets a [`Signal`](crate::Signal), which is made as a `Kind::Mutex`.
    Post(Name),
    /// Waits for it to be set, and clears it. One wait for each signal may end for no reason, and
    /// is seen as failed.
    Take {
        object: Name,
    },
    /// Waits for a `OnceLock`'s word to change.
    Await {
        object: Name,
        until: Until,
    },
    /// A plain read, of a cell or of an atomic word.
    Read(Name),
    /// Says what a cell now holds. It is no access.
    Describe {
        object: Name,
        contents: Value,
    },
    /// A plain write, of a cell or of an atomic word.
    Write {
        object: Name,
        contents: Option<Value>,
    },
    /// The object's owner drops it. That is a plain write, after which it is gone.
    Drop(Name),
    Ring {
        thread: ThreadNo,
        bell: Bell,
    },
    Wait(Wait),
    Now,
    Spin,
    /// A chance for other threads to run.
    Pause,
    /// The thread is about to run code that may use std's `Arc`. See `step::owners`.
    Linger(Gap),
    /// It has changed the strong count of one, or with 0 only its weak count.
    Recount {
        object: Name,
        by: i32,
        had_weak: bool,
    },
    /// It has a `&mut` to a cell, which it is about to write.
    Own(Name),
    /// A choice, made as soon as it is reached.
    Choose(u8),
    /// A choice that is put off until the thread next moves.
    Pick(u8),
    Report(E),
    /// The model turns the search's branching off or on.
    Focus(Focus),
    /// The set-up is over.
    BeginRace,
    /// The main thread waits until nothing else can run.
    Rest,
    /// It lets every thread that stands by, or later will, go on.
    Dismiss,
}

/// The code that follows an operation, as far as the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    /// Stands for where in the source the operation is.
    pub(crate) place: usize,
    /// Whether other threads can tell when the operation happens.
    pub(crate) follows_sharing: bool,
}

impl Gap {
    pub(crate) fn after(step: &Step<()>) -> Self {
        let follows_sharing = matches!(
            step.op,
            Op::Atomic { .. } | Op::Unlock { .. } | Op::Ring { .. } | Op::Post(_) | Op::Spawn
        );
        // An unlock has the site of its lock.
        let is_unlock = matches!(step.op, Op::Unlock { .. });
        Self {
            place: std::ptr::from_ref(step.site).addr() + usize::from(is_unlock),
            follows_sharing,
        }
    }
}

/// What the making of an object is to other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Making {
    /// A plain write, which must happen before any use.
    Write,
    /// Nothing that can race.
    Unchecked,
    /// It was made at compile time. Each use announces it, and all but the first do nothing.
    Earlier,
}

/// Whether the search tries every way on, or just one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Focus {
    /// Every way.
    #[default]
    On,
    /// One way, until it is turned on again.
    Off,
    /// One way, for the rest of this run.
    OffForGood,
}

/// An operation, and where in the source it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Step<E> {
    pub op: Op<E>,
    pub site: Site,
}

/// It is one static so that it has one address, which a fingerprint goes by.
static NOWHERE: Site = std::panic::Location::caller();

impl<E> Step<E> {
    /// An operation that is no part of the source, such as the start of a thread.
    #[inline]
    pub(crate) fn unwritten(op: Op<E>) -> Self {
        Self { op, site: *std::hint::black_box(&NOWHERE) }
    }

    /// The same step, for any monitor, unless it is an event.
    pub(crate) fn without_event<F>(self) -> Option<Step<F>> {
        let is_plain = !matches!(self.op, Op::Report(_));
        is_plain.then(|| Step { op: self.op.map_event(|_| unreachable!()), site: self.site })
    }
}

/// What a thread learns from an operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seen {
    /// What it read.
    pub value: Value,
    /// Whether a comparison or an attempt failed.
    pub failed: bool,
}

impl From<Value> for Seen {
    #[inline]
    fn from(value: Value) -> Self {
        Self { value, failed: false }
    }
}

impl From<u64> for Seen {
    #[inline]
    fn from(number: u64) -> Self {
        Value::from(number).into()
    }
}

impl Seen {
    /// What `action` tells a thread that it read `old`.
    #[inline]
    pub(crate) fn of(action: Action, old: Value, wrote: bool, narrow: bool) -> Self {
        match action {
            Action::LoadOnce if narrow && old.bits <= 1 => Self::default(),
            Action::Load | Action::LoadOnce => old.into(),
            Action::Store(_) | Action::Hold(_) => Self::default(),
            Action::Tally(n) if narrow => u64::from(old.bits == 1 && n == u64::MAX).into(),
            Action::SetBits { .. } if narrow && !wrote => Self { failed: true, ..Self::default() },
            _ => Self { value: old, failed: !wrote },
        }
    }
}

impl<E> Op<E> {
    /// The object that it touches.
    pub fn object(self) -> Option<Name> {
        match self {
            Self::Lock(object) | Self::TryLock(object) | Self::Read(object) => Some(object),
            Self::Post(object)
            | Self::Drop(object)
            | Self::Await { object, .. }
            | Self::Take { object, .. }
            | Self::Describe { object, .. }
            | Self::Create { object, .. }
            | Self::Atomic { object, .. }
            | Self::Unlock { object, .. }
            | Self::Write { object, .. } => Some(object),
            _ => None,
        }
    }

    /// The count of the sync layer's `Arc`, if this drops a share of one.
    #[inline]
    pub(crate) fn dropped_share(&self) -> Option<Name> {
        match *self {
            Self::Atomic { object, op, .. } if op.action == Action::Tally(u64::MAX) => Some(object),
            _ => None,
        }
    }

    /// The same operation, with another type of event.
    #[inline]
    pub(crate) fn map_event<F>(self, map: impl FnOnce(E) -> F) -> Op<F> {
        macro_rules! same {
            ($($plain:ident)*; $($tuple:ident)*; $($named:ident { $($field:ident)* })*) => {
                match self {
                    Self::Report(event) => Op::Report(map(event)),
                    $(Self::$plain => Op::$plain,)*
                    $(Self::$tuple(inner) => Op::$tuple(inner),)*
                    $(Self::$named { $($field),* } => Op::$named { $($field),* },)*
                }
            };
        }
        same! {
            Start Exit Spawn Panic Now Spin Pause BeginRace Rest Dismiss;
            Join Fence Lock TryLock Post Read Drop Wait Choose Pick Focus Linger Own;
            Create { object kind initial making } Atomic { object op built_in is_plain }
            Unlock { object contents } Take { object } Describe { object contents }
            Write { object contents } Ring { thread bell } Recount { object by had_weak }
            Await { object until }
        }
    }

    /// Whether a set-up that comes to it can go more than one way from there.
    #[inline]
    pub(crate) fn may_begin_race(&self) -> bool {
        matches!(self, Self::Spawn | Self::Choose(_))
    }

    /// Renames every thread that it mentions.
    pub(crate) fn rename(mut self, mut rename: impl FnMut(ThreadNo) -> ThreadNo) -> Self {
        let (object, values) = match &mut self {
            Self::Ring { thread, .. } | Self::Join(thread) => {
                *thread = rename(*thread);
                return self;
            }
            Self::Lock(object)
            | Self::TryLock(object)
            | Self::Read(object)
            | Self::Drop(object)
            | Self::Await { object, .. }
            | Self::Post(object)
            | Self::Own(object)
            | Self::Recount { object, .. }
            | Self::Take { object, .. } => (object, [None, None]),
            Self::Create { object, initial: value, .. }
            | Self::Describe { object, contents: value }
            | Self::Unlock { object, contents: value } => (object, [Some(value), None]),
            Self::Write { object, contents } => (object, [contents.as_mut(), None]),
            Self::Atomic { object, op, .. } => match &mut op.action {
                Action::Store(value) | Action::Swap(value) => (object, [Some(value), None]),
                Action::CompareExchange { expected, new, .. } => {
                    (object, [Some(expected), Some(new)])
                }
                _ => (object, [None, None]),
            },
            _ => return self,
        };
        *object = object.rename(&mut rename);
        values.into_iter().flatten().for_each(|value| value.refs = value.refs.map(&mut rename));
        self
    }
}
