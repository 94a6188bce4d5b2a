//! The operations that code under test asks of an engine, as plain data.

use std::cmp::{max_by_key, min_by_key};
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Value;

/// What sort of object an engine is asked to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An atomic word.
    Word(Format),
    /// A lock that orders its holders.
    Mutex,
    /// A lock inside another primitive, which must add no ordering of its own.
    Latch,
    /// Plain memory.
    Cell,
    /// Plain memory whose value nobody looks at.
    Payload,
    /// The strong count of one of std's own `Arc`s, which an engine has found by itself.
    Owners,
}

/// How an object came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Birth {
    /// The calling thread is making it.
    Now,
    /// It was made at compile time or rebuilt after `get_mut`, and this is its first use. The seed
    /// is the same whichever thread comes first.
    Unseen(Value),
}

/// Something that a run must undo before it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Debt {
    /// An `Arc` whose strong count has not reached zero.
    Arc,
    /// A tracked allocation that has not been freed.
    Allocation,
    /// A thread's panic that no join or scope has passed on.
    Panic,
}

/// How to read a word.
///
/// A narrow integer sits in the word's top bits, so that 64-bit arithmetic wraps as it would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// An `AtomicBool`.
    Bool,
    /// An unsigned integer of this many bits.
    Unsigned(u32),
    /// A signed integer of this many bits.
    Signed(u32),
    /// An `AtomicPtr`.
    Pointer,
    /// A flag of the sync layer's own, such as whether a thread has finished.
    Flag,
    /// The state of a `OnceLock`.
    Once,
    /// The count of an `Arc`.
    Count,
    /// How many readers, or how many writers, a read-write lock has.
    Holders,
}

/// What a thread waits for in a [`Format::Once`], which is 0, or 1 while it is being set, or set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Until {
    /// Nobody is setting it.
    Idle,
    /// It is set.
    Set,
}

impl Until {
    /// Whether the wait is over.
    #[inline]
    pub fn holds_of(self, state: Value) -> bool {
        state.bits > 1 || (self == Self::Idle && state.bits == 0)
    }
}

/// One access to an atomic word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AtomicOp {
    /// What it does.
    pub action: Action,
    /// Its ordering, unless it is a comparison that fails.
    pub ordering: Ordering,
}

/// What an [`AtomicOp`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Action {
    Load,
    /// A load of a word that is 0 or 1 until it is set for good, and that reads both as 0.
    LoadOnce,
    Store(Value),
    Swap(Value),
    Add(u64),
    /// An add that reveals only whether it took a count from one to zero. If it did, it also
    /// acquires.
    Tally(u64),
    /// An add to a [`Format::Holders`], made under a latch. It reveals nothing.
    Hold(u64),
    And(u64),
    Or(u64),
    Xor(u64),
    /// Writes `!(old & operand) & mask`, where `mask` has the bits that the word's format uses.
    Nand {
        operand: u64,
        mask: u64,
    },
    /// Writes the greater of the two, as `i64`s if `signed`.
    Max {
        operand: u64,
        signed: bool,
    },
    /// Writes the lesser likewise.
    Min {
        operand: u64,
        signed: bool,
    },
    CompareExchange {
        expected: Value,
        new: Value,
        failure: Ordering,
        weak: bool,
    },
    /// A compare-and-swap of some bits, whose failure is Relaxed and reveals nothing.
    SetBits {
        mask: u64,
        from: u64,
        to: u64,
    },
}

impl Action {
    /// What it writes over `old`, if anything.
    #[inline]
    pub fn result(self, old: Value) -> Option<Value> {
        match self {
            Self::Load | Self::LoadOnce => None,
            Self::Store(new) | Self::Swap(new) => Some(new),
            Self::Add(n) | Self::Tally(n) | Self::Hold(n) => Some(old.bits.wrapping_add(n).into()),
            Self::And(n) => Some((old.bits & n).into()),
            Self::Or(n) => Some((old.bits | n).into()),
            Self::Xor(n) => Some((old.bits ^ n).into()),
            Self::Nand { operand, mask } => Some((!(old.bits & operand) & mask).into()),
            Self::Max { operand, signed } => {
                Some(max_by_key(old.bits, operand, |&bits| rank(bits, signed)).into())
            }
            Self::Min { operand, signed } => {
                Some(min_by_key(old.bits, operand, |&bits| rank(bits, signed)).into())
            }
            Self::CompareExchange { expected, new, .. } => (old == expected).then_some(new),
            Self::SetBits { mask, from, to } => {
                (old.bits & mask == from).then(|| (old.bits ^ from ^ to).into())
            }
        }
    }
}

/// Where a word stands in the order of its format.
#[inline]
fn rank(bits: u64, signed: bool) -> i128 {
    if signed { bits.cast_signed().into() } else { bits.into() }
}

/// Carries out an [`AtomicOp`] on std's, loom's or shuttle's `AtomicU64`, which share no trait.
macro_rules! apply_to_atomic {
    ($atomic:expr, $op:expr, load: $load:expr) => {{
        use std::sync::atomic::Ordering::{Acquire, Relaxed};
        use $crate::engine::{Action, AtomicOp, Value};
        let (atomic, load, AtomicOp { action, ordering }) = ($atomic, $load, $op);
        let read = match action {
            Action::Load | Action::LoadOnce => Ok(load(ordering)),
            // loom gives impossible results when a plain store races with a read-modify-write.
            Action::Store(new) | Action::Swap(new) => Ok(atomic.swap(new.bits, ordering)),
            Action::Add(n) | Action::Hold(n) => Ok(atomic.fetch_add(n, ordering)),
            Action::Tally(n) => {
                let old = atomic.fetch_add(n, ordering);
                if old == 1 && n == u64::MAX {
                    load(Acquire);
                }
                Ok(old)
            }
            Action::And(n) => Ok(atomic.fetch_and(n, ordering)),
            Action::Or(n) => Ok(atomic.fetch_or(n, ordering)),
            Action::Xor(n) => Ok(atomic.fetch_xor(n, ordering)),
            Action::CompareExchange { expected, new, failure, .. } => {
                atomic.compare_exchange(expected.bits, new.bits, ordering, failure)
            }
            Action::Nand { .. }
            | Action::Max { .. }
            | Action::Min { .. }
            | Action::SetBits { .. } => {
                let mut old = load(Relaxed);
                loop {
                    let Some(new) = action.result(old.into()) else { break Err(old) };
                    match atomic.compare_exchange(old, new.bits, ordering, Relaxed) {
                        Ok(old) => break Ok(old),
                        Err(newer) => old = newer,
                    }
                }
            }
        };
        read.map(Value::from).map_err(Value::from)
    }};
}
pub(super) use apply_to_atomic;

/// A memory fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// `std::sync::atomic::fence`.
    Plain(Ordering),
    /// Orders like a SeqCst fence against a heavy fence, and not at all against anything else.
    Light,
    /// A SeqCst fence that also orders against light fences.
    Heavy,
}

/// One of a thread's tokens. They are separate so that no primitive swallows another's wake-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bell {
    /// `park`, `unpark` and wakers. Ringing it is a Release, and waking from it an Acquire.
    Park,
    /// Condition variables and joins.
    Notify,
    /// A read-write lock.
    Lock,
    /// Rung by nobody: a sleep.
    Sleep,
    /// The harness dismissing a thread that has finished its script.
    Dismiss,
    /// Channels and scopes. std waits for those by parking, which may use up the token of `Park`.
    ViaPark,
    /// A thread's second waker, which its task uses. It orders as `Park` does.
    Task,
}

impl Bell {
    /// Whether ringing it is a Release, and waking from it an Acquire.
    #[inline]
    pub fn orders(self) -> bool {
        matches!(self, Self::Park | Self::Task)
    }

    /// This bell's bit in a set of tokens.
    #[inline]
    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// How a wait can end without its bell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// It cannot.
    Never,
    /// At any step, or never, so that a timeout cannot excuse a lost wake-up. Expiry moves the
    /// clock on by this much.
    Maybe(Duration),
    /// At any step, and at the latest when nothing else can run. Expiry moves the clock likewise.
    Surely(Duration),
    /// Once something else has moved the clock to this time.
    At(Duration),
    /// As `Surely`, and other threads' timers that run out meanwhile are then sure to fire.
    Passing(Duration),
}

/// A request to sleep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    /// What ends it.
    pub bell: Bell,
    /// What else does.
    pub timer: Timer,
    /// Whether it may also end for no reason.
    pub spurious: bool,
}

impl Wait {
    /// Ends only when the bell is rung.
    pub fn only_for(bell: Bell) -> Self {
        Self { bell, timer: Timer::Never, spurious: false }
    }
}

/// Why a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Waking {
    Rung,
    Expired,
    Spurious,
}
