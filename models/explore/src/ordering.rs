//! The memory orderings that the code under test wrote, and how an audit weakens one.

use std::fmt;
use std::sync::atomic::Ordering;

use bagcheck_sync::engine::{Action, AtomicOp, Fence};

use crate::json::{named, stored};
use crate::op::{Op, Step};
use crate::place::Place;

/// A memory ordering, or one of the asymmetric fences. A Relaxed fence is no fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Access {
    Load,
    Store,
    Update,
    Failure,
    Fence,
}

/// One ordering in the source of the code under test.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct OrderingSite {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub access: Access,
    pub strength: Strength,
}

/// An ordering, and what to take it for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Weakening {
    pub site: OrderingSite,
    pub to: Strength,
}

named!(Strength {
    Relaxed: "Relaxed",
    Acquire: "Acquire",
    Release: "Release",
    AcqRel: "AcqRel",
    SeqCst: "SeqCst",
    Light: "Light",
    Heavy: "Heavy",
});
named!(Access {
    Load: "load" as "Load",
    Store: "store" as "Store",
    Update: "update" as "Update",
    Failure: "failed CAS" as "Failure",
    Fence: "fence" as "Fence",
});
stored!(OrderingSite { file, line, column, access, strength });
stored!(Weakening { site, to });

impl fmt::Display for Weakening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let OrderingSite { access, strength, .. } = self.site;
        write!(f, "the {strength} {access} at {} is taken for {}", self.site.place(), self.to)
    }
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

impl<E> Op<E> {
    /// The orderings that the code under test wrote for it.
    pub(crate) fn orderings(self) -> [Option<(Access, Strength)>; 2] {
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
    pub(crate) fn all_at<E: Copy>(step: &Step<E>) -> Vec<Self> {
        let (file, line, column) = (step.site.file(), step.site.line(), step.site.column());
        let site = |(access, strength)| Self { file: file.into(), line, column, access, strength };
        step.op.orderings().into_iter().flatten().map(site).collect()
    }

    /// Where it is.
    pub fn place(&self) -> Place {
        Place { file: self.file.clone(), line: self.line, column: self.column }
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
    pub(crate) fn apply<E: Copy>(&self, step: &mut Step<E>) {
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
