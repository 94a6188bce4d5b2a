//! Parts of addresses that have been moved within a word.
//!
//! The compiler copies padding in pieces, so a dead word often has an old address shifted by a byte
//! or two. Code that packs a pointer beside a counter does the same on purpose. `mirror` comes upon
//! such words, and from then on each like them is taken to mention the thread whose zone it was.

use arrayvec::ArrayVec;

use crate::zone::Zone;

/// Where in a word the byte is that names a zone, and the bytes on either side of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fragment {
    shift: u32,
    around: u32,
}

impl Fragment {
    #[inline]
    fn at(word: u64, shift: u32) -> Self {
        let around = (u128::from(word) << 8 >> shift) as u32 & 0xFF_00FF;
        Self { shift, around }
    }

    #[inline]
    fn zone(self, word: u64) -> Option<Zone> {
        Zone::named_by((word >> self.shift) as u8).filter(|_| Self::at(word, self.shift) == self)
    }

    /// The fragment that would account for two words, if `swap` takes the zone in one to that in the other.
    pub(crate) fn between(one: u64, other: u64, swap: impl Fn(Zone) -> Zone) -> Option<Self> {
        (0..=u64::BITS - 8).map(|shift| Self::at(one, shift)).find(|fragment| {
            let is_all_that_differs = (one ^ other) & !(15 << fragment.shift) == 0;
            is_all_that_differs
                && fragment.zone(one).is_some_and(|zone| fragment.zone(other) == Some(swap(zone)))
        })
    }
}

/// Those that a search knows of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fragments(ArrayVec<Fragment, 24>);

impl Fragments {
    pub(crate) const NONE: Self = Self(ArrayVec::new_const());

    pub(crate) fn has(&self, fragment: Fragment) -> bool {
        self.0.contains(&fragment)
    }

    /// Returns whether there was room for it.
    pub(crate) fn add(&mut self, fragment: Fragment) -> bool {
        self.0.try_push(fragment).is_ok()
    }

    /// The zone that a word has an address in, or a known fragment of one, and how far up the word the
    /// four bits are that say whose it is.
    #[inline(always)]
    pub(crate) fn zone_in(&self, word: u64) -> Option<(Zone, u32)> {
        let whole = Zone::of(word).map(|zone| (zone, 32));
        whole.or_else(|| self.0.iter().find_map(|it| Some((it.zone(word)?, it.shift))))
    }
}
