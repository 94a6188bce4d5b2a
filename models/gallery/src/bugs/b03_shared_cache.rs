//! HikariCP, commit 66c63a13: all bags share each thread's cache, so one lends another's entry.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use bagcheck::{Refusal, Setup, Subject, Word};

use super::parts::{Doorbell, Slot, State, holds};

bagcheck_sync::thread_local!(static CACHE: RefCell<Weak<Slot>> = RefCell::default());

pub struct Pool<const FIXED: bool> {
    // These are std's `Arc`s, since the pool outlives every other reference.
    slots: Vec<Arc<Slot>>,
    doorbell: Doorbell,
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(Arc<Slot>, entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        let slots = Slot::all(&setup).into_iter().map(Arc::new).collect();
        Self { slots, doorbell: Doorbell::new() }
    }

    fn borrow(&self) -> Result<Arc<Slot>, Refusal> {
        let is_own = |slot: &Arc<Slot>| self.slots.iter().any(|own| Arc::ptr_eq(own, slot));
        let cached = CACHE.with_borrow(Weak::upgrade).filter(|slot| !FIXED || is_own(slot));
        let scan = || self.slots.iter().find(|slot| slot.claim()).cloned();
        Ok(cached.filter(|slot| slot.claim()).unwrap_or_else(|| self.doorbell.until(scan)))
    }

    fn requite(&self, slot: Arc<Slot>) {
        slot.set(State::Free);
        CACHE.with_borrow_mut(|cache| *cache = Arc::downgrade(&slot));
        self.doorbell.ring();
    }
}
