//! Rails #25707: two borrowers list the same abandoned lease, and each takes it back.
//!
//! Here every holder's thread dies without giving its entry back, as did some before the run began.

use bagcheck::{Entry, Refusal, Setup, Subject, Word};
use bagcheck_sync::narrow::Locked;

use super::parts::{holds};

#[derive(Clone, Copy, PartialEq, Hash)]
enum Owner {
    Nobody,
    Alive,
    Dead,
}

pub struct Pool<const FIXED: bool> {
    entries: Vec<Entry>,
    owners: Locked<Vec<Owner>>,
}

impl<const FIXED: bool> Pool<FIXED> {
    fn reap(&self) {
        let abandoned: Vec<_> = self.owners.with(|owners| {
            (0..owners.len()).filter(|&index| owners[index] == Owner::Dead).collect()
        });
        for index in abandoned {
            self.owners.with(|owners| {
                if !FIXED || owners[index] == Owner::Dead {
                    owners[index] = Owner::Nobody;
                }
            });
        }
    }
}

impl<const FIXED: bool> Subject for Pool<FIXED> {
    holds!(&'a Entry);
    const WORDS: &'static [Word] = &[Word::TryBorrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        Self { entries: setup.entries(), owners: Locked::new(vec![Owner::Dead; setup.size()]) }
    }

    fn try_borrow(&self) -> Result<&Entry, Refusal> {
        self.reap();
        let index = self.owners.with(|owners| {
            let index = owners.iter().position(|&owner| owner == Owner::Nobody)?;
            owners[index] = Owner::Alive;
            Some(index)
        });
        Ok(&self.entries[index.ok_or(Refusal::Empty)?])
    }

    fn requite(&self, entry: &Entry) {
        let index = self.entries.element_offset(entry).expect("the entry is this pool's");
        self.owners.with(|owners| owners[index] = Owner::Dead);
    }
}
