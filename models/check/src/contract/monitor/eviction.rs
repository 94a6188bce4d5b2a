//! Which entries must no longer be lent, and which need not be.
//!
//! An evict *condemns* the entries that surely came before it: no borrow that surely comes after it
//! may get one. It casts *doubt* on all that may have come before it, which the pool is then free to
//! drop or to keep back. The two differ by the adds that race with it. Under weak memory that is
//! every add of another thread, whenever it ran, unless the evicting thread has held its entry.

use bagcheck_sync::engine::ThreadNo;

use super::{Monitor, Rules, by};
use crate::contract::{Answer, Call, EntryNo, EntrySet, Property, Violation};
use crate::scenario::Word;

/// The part of the monitor's state that belongs to no one thread.
#[derive(Clone, Copy, Default)]
pub(super) struct Unfit {
    pub(super) condemned: EntrySet,
    /// They include the condemned and the spoiled.
    pub(super) doubted: EntrySet,
    /// They have failed a check. Whoever gets one later must come after that check, which wrote to
    /// it, so this needs no order of calls.
    pub(super) spoiled: EntrySet,
    /// Their adds have not yet been seen to take effect. Kept only if somebody may evict.
    pub(super) arriving: EntrySet,
}

impl Monitor {
    /// Every thread of the race knows of the entries that the set-up made.
    pub(super) fn pass_on_set_up(&mut self, rules: &Rules) {
        if rules.evicts && !rules.real_time {
            self.pasts.iter_mut().for_each(|past| past.met = self.reference.live);
        }
    }

    pub(super) fn condemn(&mut self, rules: &Rules, thread: ThreadNo, entries: EntrySet) {
        let entries = entries & self.reference.live;
        self.doubt(entries);
        self.unfit.condemned = self.unfit.condemned | entries;
        let knowing = match thread {
            _ if rules.real_time => &mut [],
            // It runs only outside the race, and every racer comes after the set-up.
            ThreadNo::MAIN => &mut self.pasts[..],
            _ => std::slice::from_mut(&mut self.pasts[thread.index()]),
        };
        knowing.iter_mut().for_each(|past| past.condemned = past.condemned | entries);
    }

    pub(super) fn spoil(&mut self, entry: EntryNo) {
        self.doubt(EntrySet::of(entry));
        self.unfit.spoiled.insert(entry);
    }

    fn doubt(&mut self, entries: EntrySet) {
        self.unfit.doubted = self.unfit.doubted | entries;
        self.order_excuse(entries);
    }

    /// Takes a dropped entry out of every set. Returns whether it was in doubt.
    pub(super) fn forget_entry(&mut self, entry: EntryNo) -> bool {
        let Unfit { condemned, doubted, spoiled, arriving } = &mut self.unfit;
        let pasts = self.pasts.iter_mut().flat_map(|past| [&mut past.met, &mut past.condemned]);
        pasts.chain([condemned, spoiled, arriving]).for_each(|set| _ = set.remove(entry));
        doubted.remove(entry)
    }

    /// Returns the entries that a borrow must not get, or those that an evict condemns.
    pub(super) fn eviction_invoke(
        &mut self,
        rules: &Rules,
        thread: ThreadNo,
        call: Call,
    ) -> EntrySet {
        let (is_ordered, past) = (self.is_ordered(rules), self.pasts[thread.index()]);
        match (call.word, call.entry) {
            (word, _) if word.is_borrow() && is_ordered => self.unfit.condemned,
            (word, _) if word.is_borrow() => past.condemned,
            (Word::Evict, _) => {
                let present = self.reference.free | self.reference.held;
                self.doubt(present);
                self.pasts[thread.index()].is_evicting = true;
                if is_ordered { present - self.unfit.arriving } else { present & past.met }
            }
            (Word::Add, Some(entry)) if rules.evicts && self.is_racing() => {
                self.unfit.arriving.insert(entry);
                let evictors = self.pasts.iter().filter(|past| past.is_evicting).count();
                if evictors > past.is_evicting.into() {
                    self.doubt(EntrySet::of(entry));
                }
                EntrySet::EMPTY
            }
            _ => EntrySet::EMPTY,
        }
    }

    /// `marked` is what [`eviction_invoke`](Self::eviction_invoke) returned for the call.
    pub(super) fn eviction_return(
        &mut self,
        rules: &Rules,
        thread: ThreadNo,
        marked: EntrySet,
        (call, answer): (Call, Answer),
    ) -> Result<(), Violation> {
        let unfit = |entry, which| {
            let message = format!("{call} gets {entry}, which {which}");
            Err(by(thread, Property::UseAfterRemove.broken(message)))
        };
        match (answer, call.word, call.entry) {
            (Answer::Lent(entry), ..) if marked.contains(entry) => {
                return unfit(entry, "was condemned before it began");
            }
            (Answer::Lent(entry), word, _)
                if word.is_borrow() && self.unfit.spoiled.contains(entry) =>
            {
                return unfit(entry, "has failed a check");
            }
            (Answer::Lent(entry), ..) | (Answer::Done, Word::Add, Some(entry)) if rules.evicts => {
                self.unfit.arriving.remove(entry);
                if !self.is_ordered(rules) && self.reference.live.contains(entry) {
                    self.pasts[thread.index()].met.insert(entry);
                }
            }
            (_, Word::Evict, _) => {
                self.condemn(rules, thread, marked);
                self.pasts[thread.index()].is_evicting = !self.is_ordered(rules);
            }
            _ => {}
        }
        Ok(())
    }
}
