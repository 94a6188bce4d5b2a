//! A word that most of its owners never use, such as a lock's poison flag.

use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::print::Shape;
use crate::engine::{self, Action, AtomicOp, Birth, Format, Value, Word};
use crate::late::Late;

/// A word that starts at zero, and that the engine first hears of when it is used.
pub(crate) struct SideWord(Late<dyn Word>);

impl UnwindSafe for SideWord {}
impl RefUnwindSafe for SideWord {}

impl SideWord {
    pub(crate) const fn new() -> Self {
        Self(Late::empty())
    }

    /// `owner` is the identity of the object that it belongs to.
    #[track_caller]
    pub(crate) fn apply(
        &self,
        (owner, format): (Value, Format),
        action: Action,
        ordering: Ordering,
    ) -> Result<u64, u64> {
        let site = Location::caller();
        let word = self.0.get_or_make(|| match engine::current() {
            engine if engine.checks_unseen() => {
                let seed = Value { bits: Shape::of((owner.bits, format)), ..owner };
                engine.word(format, Value::default(), Birth::Unseen(seed), site)
            }
            // It works, but out of the engine's sight.
            _ => Box::new(AtomicU64::new(0)),
        });
        let read = word.apply(AtomicOp { action, ordering }, site);
        read.map(|value| value.bits).map_err(|value| value.bits)
    }
}
