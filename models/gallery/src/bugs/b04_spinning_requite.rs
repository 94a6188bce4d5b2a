//! HikariCP #2398: requite spins while a borrower has counted itself and is not yet listening.
//!
//! In the fixed form a borrower looks once more as it starts to listen, so one offer is enough.

use std::sync::atomic::Ordering::SeqCst;

use bagcheck::{Progress, Promises, Refusal, Setup, Subject, Word};
use bagcheck_sync::atomic::{AtomicUsize, fence};
use bagcheck_sync::narrow::Deadline;
use bagcheck_sync::thread;

use super::parts::{Rendezvous, Slot, State, holds};

pub struct Pool<const FIXED: bool> {
    slots: Vec<Slot>,
    waiters: AtomicUsize,
    queue: Rendezvous<usize>,
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(&'a Slot, entry);
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];
    const PROMISES: Promises = Promises { giving: Progress::Prompt, ..Promises::BASIC };

    fn new(setup: Setup) -> Self {
        Self { slots: Slot::all(&setup), waiters: AtomicUsize::new(0), queue: Rendezvous::new() }
    }

    fn borrow(&self) -> Result<&Slot, Refusal> {
        self.waiters.fetch_add(1, SeqCst);
        fence(SeqCst);
        let scan = || self.slots.iter().find(|slot| slot.claim());
        let looks_again = || FIXED && self.slots.iter().any(Slot::is_free);
        let mut found = scan();
        while found.is_none() {
            found = match self.queue.listen_unless(Deadline::NEVER, looks_again) {
                Some(offered) => Some(&self.slots[offered]).filter(|slot| slot.claim()),
                None => scan(),
            };
        }
        self.waiters.fetch_sub(1, SeqCst);
        found.ok_or(Refusal::Empty)
    }

    fn requite(&self, slot: &Slot) {
        slot.set(State::Free);
        let index = self.slots.element_offset(slot).expect("the slot is this pool's");
        while self.waiters.load(SeqCst) > 0 && slot.is_free() && !self.queue.offer(index) && !FIXED {
            thread::yield_now();
        }
    }
}
