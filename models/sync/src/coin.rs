//! A fact about the machine that a model leaves open.

use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;

use crate::atomic::AtomicU8;
use crate::engine;

const UNTOSSED: u8 = 2;

/// A static that `explore` tries both ways, and that keeps one side for a whole run.
pub struct Coin(Option<AtomicU8>);

impl Coin {
    /// A coin that has not been tossed.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        cfg_select! {
            all(target_os = "linux", target_env = "gnu", not(miri)) => {
                Self(Some(AtomicU8::new(UNTOSSED)))
            }
            _ => Self(None),
        }
    }

    /// Its side in this run. That is `false` on other engines, and where statics cannot start afresh.
    #[track_caller]
    pub fn toss(&self) -> bool {
        let engine = engine::current();
        let Some(word) = self.0.as_ref().filter(|_| engine.history().is_some()) else {
            return false;
        };
        // Relaxed, so that it orders nothing in the model.
        let mut side = word.load(Relaxed);
        if side == UNTOSSED {
            let own = engine.choose(2, Location::caller());
            side = word.compare_exchange(UNTOSSED, own, Relaxed, Relaxed).err().unwrap_or(own);
        }
        side == 1
    }
}
