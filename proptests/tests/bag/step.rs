//! What can be done to one bag.

use proptest::prelude::*;

/// One of however many there are. The step is skipped if there is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick(u8);

impl Pick {
    pub const FIRST: Self = Self(0);

    pub fn among<T>(self, things: &[T]) -> Option<usize> {
        // A fraction, and not a remainder, so that it picks much the same when a step is shrunk away.
        (!things.is_empty()).then(|| usize::from(self.0) * things.len() / 256)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Add,
    TryBorrow {
        owned: bool,
    },
    /// With a timeout of zero, which still joins the queue and leaves it.
    BorrowTimeout {
        owned: bool,
    },
    /// Makes a future and polls it once.
    BorrowAsync {
        owned: bool,
    },
    /// Polls a pending future, whether or not it has been woken.
    Poll {
        task: Pick,
        new_waker: bool,
    },
    Cancel(Pick),
    /// Tries an id that any bag has ever issued, so it may be stale or foreign.
    Reserve(Pick),
    /// Requites or unreserves.
    GiveBack(Pick),
    Remove(Pick),
    Close,
}

pub fn any_step() -> impl Strategy<Value = Step> {
    let (pick, flag) = (|| any::<u8>().prop_map(Pick), any::<bool>);
    prop_oneof![
        16 => Just(Step::Add),
        16 => flag().prop_map(|owned| Step::TryBorrow { owned }),
        6 => flag().prop_map(|owned| Step::BorrowTimeout { owned }),
        36 => flag().prop_map(|owned| Step::BorrowAsync { owned }),
        30 => (pick(), flag()).prop_map(|(task, new_waker)| Step::Poll { task, new_waker }),
        14 => pick().prop_map(Step::Cancel),
        24 => pick().prop_map(Step::Reserve),
        40 => pick().prop_map(Step::GiveBack),
        14 => pick().prop_map(Step::Remove),
        1 => Just(Step::Close),
    ]
}
