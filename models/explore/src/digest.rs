//! The hash of the model's memory, kept up to date one changed word at a time.
//!
//! It is a sum over the words that are not zero, so it depends only on what is in memory. Where some
//! threads are twins, the sum is also kept in [`Parts`] that do not say which twin is which.

use bagcheck_sync::engine::{Reading, ThreadNo};
use xxhash_rust::xxh3::xxh3_128;

use crate::fragment::Fragments;
use crate::sets::{MAX_THREADS, ThreadSet};
use crate::times::{Stamp, Stamps};
use crate::zone::{self, Zone};

const ANY_READING: u64 = 1 << 63 | 1;

/// That something of one thread's mentions another. The main thread stands for all that are no twins.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub(crate) from: ThreadNo,
    pub(crate) to: ThreadNo,
    /// A hash of where and how.
    pub(crate) how: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Parts {
    /// The words that are in no twin's zones, and point into no twin's home.
    pub(crate) rest: u128,
    /// By twin, the words in its zones that point into no other twin's home.
    pub(crate) own: [u64; MAX_THREADS],
    /// All the others, with one link for each pair of threads.
    pub(crate) links: Vec<Link>,
}

#[derive(Clone, Default)]
pub(crate) struct Digest {
    pub(crate) whole: u128,
    /// `None` until a word changes while there are twins. Until then it is all the rest.
    pub(crate) parts: Option<Box<Parts>>,
    /// The sums have only that each of these is some reading. See `times`.
    pub(crate) stamps: Stamps,
}

/// Who the twins are, and how a word can mention one.
#[derive(Clone, Default)]
pub(crate) struct Lens {
    pub(crate) twins: ThreadSet,
    pub(crate) fragments: Fragments,
}

impl Lens {
    /// The twin whose zone has `address`.
    #[inline(always)]
    pub(crate) fn owner(&self, address: u64) -> Option<ThreadNo> {
        Zone::of(address).map(Zone::owner).filter(|&owner| self.twins.contains(owner))
    }

    /// The twin that a word of `owner`'s mentions, and how far up it the four bits are that do.
    #[inline(always)]
    pub(crate) fn target(&self, owner: Option<ThreadNo>, word: u64) -> Option<(ThreadNo, u32)> {
        let (zone, shift) = self.fragments.zone_in(word)?;
        // A handle is left as it is. See `twins`.
        let is_handle = zone.is_nursery() && Some(zone.owner()) != owner;
        (self.twins.contains(zone.owner()) && !is_handle).then_some((zone.owner(), shift))
    }
}

#[inline(always)]
fn hash(address: u64, word: u64) -> u128 {
    xxh3_128(&(u128::from(address) << 64 | u128::from(word)).to_le_bytes())
}

impl Digest {
    /// Takes in that the word at `address` was `old`, and is `new`. That is a reading of the clock
    /// if it `is_known`.
    #[inline]
    pub(crate) fn change(
        &mut self,
        lens: &Lens,
        (address, mut old, mut new): (u64, u64, u64),
        is_known: impl Fn(Reading) -> bool,
    ) {
        if Reading::in_word(old).is_some() && self.stamps.remove(address) {
            old = ANY_READING;
        }
        if let Some(reading) = Reading::in_word(new).filter(|&reading| is_known(reading)) {
            self.stamps.insert(Stamp { address, reading });
            new = ANY_READING;
        }
        if lens.twins.is_empty() {
            let share = |word| if word == 0 { 0 } else { hash(address, word) };
            self.whole = self.whole.wrapping_add(share(new)).wrapping_sub(share(old));
            return;
        }
        if old != 0 {
            self.add(lens, address, old, u128::wrapping_neg);
        }
        if new != 0 {
            self.add(lens, address, new, |hash| hash);
        }
    }

    #[inline(always)]
    fn add(&mut self, lens: &Lens, address: u64, word: u64, signed: impl Fn(u128) -> u128) {
        let Self { whole, parts, .. } = self;
        let parts =
            parts.get_or_insert_with(|| Box::new(Parts { rest: *whole, ..Parts::default() }));
        let from = lens.owner(address);
        let target = lens.target(from, word);
        // A word's address has low bits to spare, for saying that it has been made anonymous.
        let place = from.map_or(address, |_| zone::anonymous(address) | 1);
        let share = signed(match target {
            Some((_, shift)) => hash(place | 2 | u64::from(shift) << 56, word & !(15 << shift)),
            None => hash(place, word),
        });
        let to = target.map(|target| target.0);
        let (from, other) = (from.unwrap_or_default(), to.filter(|&to| Some(to) != from));
        let pair = u64::from(from.0 << 4 | to.unwrap_or_default().0);
        let weight = if pair == 0 { 1 } else { pair.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1 };
        *whole = whole.wrapping_add(share.wrapping_mul(weight.into()));
        match other {
            Some(to) => parts.link(from, to, share as u64),
            None if from == ThreadNo::MAIN => parts.rest = parts.rest.wrapping_add(share),
            None => parts.own[from.index()] = parts.own[from.index()].wrapping_add(share as u64),
        }
    }
}

impl Parts {
    fn link(&mut self, from: ThreadNo, to: ThreadNo, how: u64) {
        let Some(at) = self.links.iter().position(|link| (link.from, link.to) == (from, to)) else {
            return self.links.push(Link { from, to, how });
        };
        self.links[at].how = self.links[at].how.wrapping_add(how);
        if self.links[at].how == 0 {
            self.links.swap_remove(at);
        }
    }
}
