//! The settings that change how `explore` searches, or what it takes the code to say.

use std::sync::atomic::Ordering;

use bagcheck_sync::engine::{Action, AtomicOp, Fence};
use serde::{Deserialize, Serialize};

use super::op::{Op, Step};

/// A way of making the search smaller or faster without changing what it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter, clap::ValueEnum)]
#[strum(serialize_all = "kebab-case")]
pub enum Reduction {
    /// Do not go on from a state that has been seen. Without it, a spin loop never ends.
    Cache,
    /// Run the real code only for a step that has not been seen.
    Memo,
    /// Threads in the same state are interchangeable.
    Symmetry,
    /// Between calls, a thread forgets all but its script, its holdings and its thread-locals.
    Forget,
    /// Hashes of a lock's contents and of a closure's result stand in for whole histories.
    Narrow,
    /// Steps that no other thread can tell apart from their neighbours are taken together.
    Fuse,
    /// Reading something that no thread writes is such a step.
    Constants,
    /// Of several stale writes that look the same, read only the one that teaches the least.
    WeakestRead,
}

/// How `explore` searches.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// The reductions that are switched off.
    pub without: Vec<Reduction>,
    /// An ordering to treat as weaker than the source says.
    pub weakening: Option<Weakening>,
    /// Whether to spend a little time on finding a counterexample with the fewest switches.
    pub shorten: bool,
}

impl Tuning {
    pub(super) fn uses(&self, reduction: Reduction) -> bool {
        !self.without.contains(&reduction)
    }
}

/// A memory ordering, or one of the asymmetric fences. A Relaxed fence is no fence.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[allow(missing_docs)]
pub enum Strength {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
    Light,
    Heavy,
}

/// What an ordering applies to.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum Access {
    Load,
    Store,
    Update,
    #[strum(to_string = "failed CAS")]
    Failure,
    Fence,
}

/// One ordering in the subject's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct OrderingSite {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub access: Access,
    pub strength: Strength,
}

/// An ordering, and what to take it for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Weakening {
    pub site: OrderingSite,
    pub to: Strength,
}

const ORDERINGS: [(Strength, Ordering); 5] = [
    (Strength::Relaxed, Ordering::Relaxed),
    (Strength::Acquire, Ordering::Acquire),
    (Strength::Release, Ordering::Release),
    (Strength::AcqRel, Ordering::AcqRel),
    (Strength::SeqCst, Ordering::SeqCst),
];

impl From<Ordering> for Strength {
    fn from(ordering: Ordering) -> Self {
        ORDERINGS.iter().find(|pair| pair.1 == ordering).map_or(Self::SeqCst, |pair| pair.0)
    }
}

impl From<Strength> for Ordering {
    fn from(strength: Strength) -> Self {
        ORDERINGS.iter().find(|pair| pair.0 == strength).map_or(Self::SeqCst, |pair| pair.1)
    }
}

impl Op {
    /// The orderings that the subject wrote for it.
    pub(super) fn orderings(self) -> [Option<(Access, Strength)>; 2] {
        let (access, strength) = match self {
            Self::Atomic { op: AtomicOp { action, ordering }, built_in: false, .. } => match action
            {
                Action::Load => (Access::Load, ordering.into()),
                Action::Store(_) => (Access::Store, ordering.into()),
                Action::CompareExchange { failure, .. } => {
                    return [(Access::Update, ordering.into()), (Access::Failure, failure.into())]
                        .map(Some);
                }
                _ => (Access::Update, ordering.into()),
            },
            Self::Fence(Fence::Plain(ordering)) => (Access::Fence, ordering.into()),
            Self::Fence(Fence::Light) => (Access::Fence, Strength::Light),
            Self::Fence(Fence::Heavy) => (Access::Fence, Strength::Heavy),
            _ => return [None; 2],
        };
        [Some((access, strength)), None]
    }
}

impl OrderingSite {
    pub(super) fn all_at(step: &Step) -> Vec<Self> {
        let (file, line, column) = (step.site.file(), step.site.line(), step.site.column());
        let site = |(access, strength)| Self { file: file.into(), line, column, access, strength };
        step.op.orderings().into_iter().flatten().map(site).collect()
    }

    /// The next weaker orderings that the access could have.
    pub fn weaker(&self) -> &'static [Strength] {
        match (self.strength, self.access) {
            (Strength::Relaxed, _) => &[],
            (Strength::Acquire | Strength::Release | Strength::Light, _) => &[Strength::Relaxed],
            (Strength::AcqRel, _) => &[Strength::Acquire, Strength::Release],
            (Strength::SeqCst, Access::Load | Access::Failure) => &[Strength::Acquire],
            (Strength::SeqCst, Access::Store) => &[Strength::Release],
            (Strength::SeqCst, Access::Update | Access::Fence) => &[Strength::AcqRel],
            (Strength::Heavy, _) => &[Strength::SeqCst],
        }
    }
}

impl Weakening {
    pub(super) fn apply(&self, step: &mut Step) {
        if step.site.line() != self.site.line || !OrderingSite::all_at(step).contains(&self.site) {
            return;
        }
        let weaker = self.to.into();
        match &mut step.op {
            Op::Atomic { op, .. } => match &mut op.action {
                Action::CompareExchange { failure, .. } if self.site.access == Access::Failure => {
                    *failure = weaker;
                }
                _ => op.ordering = weaker,
            },
            other => *other = Op::Fence(Fence::Plain(weaker)),
        }
    }
}
