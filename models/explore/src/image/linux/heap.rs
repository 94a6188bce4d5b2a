//! The model's heap.
//!
//! Each zone has a slice for each size, and hands out its lowest free block. Which blocks are in use
//! is a bitmap below the first, and a free block is zero. So the heap's bytes depend on what is
//! allocated, and hardly at all on the order of events.
//!
//! That would hide ABA, in which one thread frees another's block and gets the address back. So a
//! block whose address has been in an atomic is *published*. Once freed, it is the next of its size
//! to be handed out, to whichever thread asks.

use super::arena::{Arena, CLASSES, HEAP, PAGE, Region, SLICE, arena};
use crate::image::Obstacle;
use crate::zone::Zone;

const SMALLEST: usize = 16;
/// Room for a slice's bitmap.
const BITMAP: usize = SLICE / SMALLEST / 64 * size_of::<Flags>();

/// The flags of 64 blocks. One that is published and not in use is waiting to be handed out again.
#[repr(C)]
struct Flags {
    in_use: u64,
    published: u64,
}

/// A block that has been handed out at some time.
pub(super) struct Block {
    pub(super) address: usize,
    pub(super) class: u32,
    flags: *mut Flags,
    bit: u64,
}

impl Block {
    pub(super) fn is_in_use(&self) -> bool {
        // SAFETY: they are the flags of a block.
        unsafe { (*self.flags).in_use & self.bit != 0 }
    }
}

pub(super) fn size_class(bytes: usize) -> u32 {
    usize::BITS - (bytes.max(SMALLEST) - 1).leading_zeros()
}

fn slice(zone: Zone, class: u32) -> usize {
    zone.start() as usize + HEAP.start + class as usize * SLICE
}

/// Slices start in different pages, and at different places in them, so as not to crowd one set of
/// the processor's caches.
fn first_block(zone: Zone, class: u32) -> usize {
    let skew = (class as usize + usize::from(zone.is_nursery()) * CLASSES) * (PAGE + 448);
    (slice(zone, class) + BITMAP + skew).next_multiple_of(1 << class)
}

/// The bytes of all the blocks in use. Only the copy calls this.
pub(crate) fn heap_in_use() -> Option<usize> {
    let arena = arena();
    let regions = arena.heaps.region_of.iter().flat_map(|zone| zone.iter().zip(0..));
    let bytes = regions.filter(|(region, _)| region.get() != 0).filter_map(|(region, class)| {
        let Region { start, end, .. } = arena.regions[usize::from(region.get())].get();
        let blocks = (first_block(Zone::of(start as u64)?, class)..end).step_by(1 << class);
        Some(blocks.filter_map(|at| arena.block_at(at)).filter(Block::is_in_use).count() << class)
    });
    Some(bytes.sum())
}

impl Arena {
    pub(super) fn allocate_in(&self, zone: Zone, bytes: usize) -> usize {
        if bytes > 1 << (CLASSES - 1) {
            self.give_up(Obstacle::Size);
        }
        let class = size_class(bytes);
        // SAFETY: a waiting block begins with the address of the next.
        unsafe {
            if let Some(list) = self.waiting(class).as_mut()
                && let Some(block) = self.block_at(*list)
            {
                *list = (block.address as *mut usize).replace(0);
                (*block.flags).in_use |= block.bit;
                (*block.flags).published &= !block.bit;
                return block.address;
            }
        }
        let region = &self.heaps.region_of[zone.index()][class as usize];
        if region.get() == 0 {
            region.set(self.add_region(Region::empty(zone)) as u16);
        }
        let first = first_block(zone, class);
        let mut word = first as *mut Flags;
        for full_words in 0.. {
            word = word.wrapping_sub(1);
            // SAFETY: the bitmap has a bit for each block that fits, and we stop at one that does not.
            let bit = unsafe { (*word).in_use | (*word).published }.trailing_ones() as usize;
            if bit < 64 {
                let block = first + ((64 * full_words + bit) << class);
                if block + (1 << class) > slice(zone, class) + SLICE {
                    break;
                }
                // SAFETY: as above.
                unsafe { (*word).in_use |= 1 << bit };
                self.stretch(region.get().into(), word.addr(), block + (1 << class));
                return block;
            }
        }
        self.give_up(Obstacle::Size)
    }

    /// # Safety
    /// The block must never be used again.
    pub(super) unsafe fn free(&self, Block { address, class, flags, bit }: Block) {
        // SAFETY: the caller's promise, and they are the flags of the block.
        unsafe {
            (*flags).in_use &= !bit;
            (address as *mut u8).write_bytes(0, 1 << class);
            if (*flags).published & bit != 0 {
                *(address as *mut usize) = self.waiting(class).replace(address);
            }
        }
    }

    /// The block that `address` is in, if one has ever been handed out there.
    #[inline]
    pub(super) fn block_at(&self, address: usize) -> Option<Block> {
        let zone = Zone::of(address as u64)?;
        let class = address.wrapping_sub(slice(zone, 0)) / SLICE;
        let region = self.heaps.region_of[zone.index()].get(class).map(|it| it.get());
        let region = self.regions[usize::from(region.filter(|&region| region != 0)?)].get();
        let (class, first) = (class as u32, first_block(zone, class as u32));
        let number = address.checked_sub(first).filter(|_| address < region.end)? >> class;
        let (flags, bit) =
            ((first as *mut Flags).wrapping_sub(1 + number / 64), 1 << (number % 64));
        let is_covered = flags.addr() >= region.start;
        is_covered.then_some(Block { address: first + (number << class), class, flags, bit })
    }

    /// Makes the lists of waiting blocks, which are part of the model's memory.
    pub(super) fn open_heap(&self) {
        self.heaps.waiting.set(self.allocate_in(Zone::COMMON, size_of::<[usize; CLASSES]>()));
    }

    /// The head of the list of waiting blocks of a size class. It is null until the heap is open.
    fn waiting(&self, class: u32) -> *mut usize {
        let lists = self.heaps.waiting.get() as *mut usize;
        if lists.is_null() { lists } else { lists.wrapping_add(class as usize) }
    }

    /// Notes that an atomic holds `word`, which may be an address with a tag at either end.
    #[inline]
    pub(super) fn publish(&self, word: u64) {
        if let Some(Block { flags, bit, .. }) = self.block_at(word as usize & ((1 << 47) - 1)) {
            // SAFETY: they are the flags of a block.
            unsafe { (*flags).published |= (*flags).in_use & bit };
        }
    }

    /// Whether the word at `address` can be the program's own data. The first two of a block are
    /// taken for the counts of an `Arc`.
    pub(super) fn may_be_data(&self, address: usize) -> bool {
        let is_on_the_heap = Zone::of(address as u64)
            .is_some_and(|zone| HEAP.contains(&(address - zone.start() as usize)));
        let is_data = |block: Block| block.is_in_use() && address >= block.address + 16;
        let has_it = |(start, end)| (start..end).contains(&address);
        let is_a_record = || self.heaps.records.iter().any(|record| has_it(record.get()));
        !is_on_the_heap || (self.block_at(address).is_some_and(is_data) && !is_a_record())
    }
}

/// Says where the engine keeps its record of `Arc`s. Every thread writes that, and it is no data.
pub(crate) fn note_records(parts: [std::ops::Range<usize>; 3]) {
    let records = super::arena::arena().heaps.records.iter();
    records.zip(parts).for_each(|(record, part)| record.set((part.start, part.end)));
}
