//! What a thread announces before each step, and what it is told in return.

use bagcheck_sync::engine::{
    Action, AtomicOp, Bell, Fence, Kind, Refs, Site, ThreadNo, Value, Wait,
};

use crate::contract::Event;

/// Names a shared object in a way that is the same in every run.
///
/// It is a hash of what its maker had observed, with the maker's number in the low four bits. So
/// it does not depend on addresses, or on what other threads made first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub(super) u64);

impl Name {
    #[inline]
    pub(super) fn new(label: u64, maker: ThreadNo) -> Self {
        Self(label & !15 | u64::from(maker.0))
    }

    #[inline]
    pub(super) fn maker(self) -> ThreadNo {
        ThreadNo(self.0 as u32 & 15)
    }

    #[inline]
    pub(super) fn label(self) -> u64 {
        self.0 & !15
    }

    #[inline]
    pub(super) fn rename(self, rename: impl FnOnce(ThreadNo) -> ThreadNo) -> Self {
        Self::new(self.0, rename(self.maker()))
    }

    pub(super) fn identity(self) -> Value {
        let mut refs = Refs::default();
        refs.position(self.maker());
        Value { bits: self.label(), refs }
    }
}

/// One operation of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Op {
    Start,
    Exit,
    Spawn,
    Create {
        object: Name,
        kind: Kind,
        initial: Value,
    },
    /// `built_in` says that the ordering is the sync layer's, not the subject's.
    Atomic {
        object: Name,
        op: AtomicOp,
        built_in: bool,
    },
    Fence(Fence),
    Lock(Name),
    TryLock(Name),
    Unlock {
        object: Name,
        contents: Value,
    },
    Read(Name),
    Write {
        object: Name,
        contents: Option<Value>,
    },
    Ring {
        thread: ThreadNo,
        bell: Bell,
    },
    Wait(Wait),
    Now,
    Spin,
    /// A chance for other threads to run.
    Pause,
    /// A choice, made as soon as it is reached.
    Choose(u8),
    /// The choice of a next word, which is put off until the thread next moves.
    Pick(u8),
    Report(Event),
    /// The main thread waits until nothing else can run.
    Rest,
    /// The harness could not borrow what should be there.
    LostEntry,
}

/// An operation, and where in the source it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Step {
    pub op: Op,
    pub site: Site,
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
    pub(super) fn of(action: Action, old: Value, wrote: bool, narrow: bool) -> Self {
        match action {
            Action::LoadOnce if narrow && old.bits <= 1 => Self::default(),
            Action::Load | Action::LoadOnce => old.into(),
            Action::Store(_) => Self::default(),
            Action::Tally(n) if narrow => u64::from(old.bits == 1 && n == u64::MAX).into(),
            Action::SetBits { .. } if narrow && !wrote => Self { failed: true, ..Self::default() },
            _ => Self { value: old, failed: !wrote },
        }
    }
}

impl Op {
    /// The object that it touches.
    pub fn object(self) -> Option<Name> {
        match self {
            Self::Lock(object) | Self::TryLock(object) | Self::Read(object) => Some(object),
            Self::Create { object, .. }
            | Self::Atomic { object, .. }
            | Self::Unlock { object, .. }
            | Self::Write { object, .. } => Some(object),
            _ => None,
        }
    }

    /// Renames every thread that it mentions.
    pub(super) fn rename(mut self, mut rename: impl FnMut(ThreadNo) -> ThreadNo) -> Self {
        let (object, values) = match &mut self {
            Self::Ring { thread, .. } => {
                *thread = rename(*thread);
                return self;
            }
            Self::Lock(object) | Self::TryLock(object) | Self::Read(object) => {
                (object, [None, None])
            }
            Self::Create { object, initial: value, .. }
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
