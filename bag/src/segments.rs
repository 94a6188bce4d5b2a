//! An array of slots that grows without moving.
//!
//! Each new segment doubles the number of slots, and lives as long as the bag. A reader therefore
//! never meets freed memory, and needs no epochs or hazard pointers.

use crossbeam_utils::CachePadded;

use crate::slot::Slot;
use crate::state::{BagId, Index};
use crate::sync::OnceLock;

/// Padded, so that two threads on neighbouring entries do not fight over a cache line.
type Segment<T> = Box<[CachePadded<Slot<T>>]>;

/// One for every `Index`, which spares each borrow a bounds check. The last is never made.
const SEGMENTS: usize = u32::BITS as usize + 1;

/// Made in order, with 1, 1, 2, 4, 8... slots.
pub(crate) struct Segments<T>([OnceLock<Segment<T>>; SEGMENTS]);

impl<T> Segments<T> {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| OnceLock::new()))
    }

    /// The slot at any index that exists. A hint may name one that does not.
    #[inline]
    pub(crate) fn get(&self, index: Index) -> Option<&Slot<T>> {
        let segment = self.0[segment_of(index)].get()?;
        segment.get(offset_in(segment, index)).map(|slot| &**slot)
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Slot<T>> {
        self.0.iter().map_while(OnceLock::get).flatten().map(|slot| &**slot)
    }

    #[inline]
    pub(crate) fn onward_from(&self, start: Index) -> impl Iterator<Item = &Slot<T>> {
        let mut segments = self.0[segment_of(start)..].iter().map_while(OnceLock::get);
        let first = segments.next().map_or(&[][..], |first| &first[offset_in(first, start)..]);
        first.iter().chain(segments.flatten()).map(|slot| &**slot)
    }

    /// Appends a segment of vacant slots. `end` is the first index that has none.
    pub(crate) fn grow(&self, bag: BagId, end: Index) {
        let new_end = end.0.checked_add(end.0.max(1)).expect("a bag has at most 2^31 slots");
        let slots = (end.0..new_end).map(|index| Slot::new(bag, Index(index)).into());
        self.0[segment_of(end)].get_or_init(|| slots.collect());
    }
}

/// The number of bits in the index.
#[inline]
fn segment_of(index: Index) -> usize {
    (u64::from(index.0) * 2 + 1).ilog2() as usize
}

/// A segment starts at a multiple of its length, which is a power of two.
#[inline]
fn offset_in<T>(segment: &Segment<T>, index: Index) -> usize {
    index.0 as usize & (segment.len() - 1)
}
