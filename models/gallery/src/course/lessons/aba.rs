//! Lesson 9: entries come and go, and their slots are used again.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bagcheck_sync::atomic::AtomicU64;

use crate::course::kit::Slot;

// A slot's word is its generation times ten, plus one of these states.
pub const VACANT: u64 = 0;
pub const FREE: u64 = 1;
pub const BUSY: u64 = 2;

/// Names an entry. A housekeeper lists these, and later reserves one to close it.
#[derive(Clone, Copy, Hash)]
pub struct Id {
    pub slot: Slot,
    pub generation: u64,
}

impl Id {
    pub fn word(self, state: u64) -> u64 {
        self.generation * 10 + state
    }
}

pub trait Reserve: 'static {
    /// Takes the entry called `id`, if it is free. `word` is its slot's.
    fn reserve(word: &AtomicU64, id: Id) -> bool {
        word.compare_exchange(id.word(FREE), id.word(BUSY), Acquire, Relaxed).is_ok()
    }
}

pub struct Bag<const FIXED: bool> {
    pub words: Vec<AtomicU64>,
}

impl<const FIXED: bool> Reserve for Bag<FIXED> {}

impl<const FIXED: bool> Bag<FIXED> {
    pub fn new(slots: usize) -> Self {
        let words = (0..slots).map(|_| AtomicU64::new(VACANT)).collect();
        Self { words }
    }

    /// A borrow claims a `FREE` slot. An add claims a `VACANT` one, fills it and requites it.
    pub fn claim(&self, state: u64) -> Option<Id> {
        self.words.iter().enumerate().find_map(|(slot, word)| {
            let id = Id { slot, generation: word.load(Relaxed) / 10 };
            word.compare_exchange(id.word(state), id.word(BUSY), Acquire, Relaxed).ok().map(|_| id)
        })
    }

    pub fn requite(&self, id: Id) {
        self.words[id.slot].store(id.word(FREE), Release);
    }

    pub fn remove(&self, id: Id) {
        if FIXED {
            // No id that exists now will ever match this word again.
            let next = Id { generation: id.generation + 1, ..id };
            self.words[id.slot].store(next.word(VACANT), Release);
        } else {
            self.words[id.slot].store(id.word(VACANT), Release);
        }
    }
}
