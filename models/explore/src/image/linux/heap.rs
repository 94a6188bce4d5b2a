//! `malloc` in the copy. No global allocator is declared: Rust's default one calls `malloc` through
//! the program's table of addresses, and the copy changes that table.
//!
//! Each of the model's threads has a slice of heap for each size, and takes its lowest free block.
//! Which blocks are in use is a bitmap below the first, and a free block is zero. So the heap's bytes
//! depend on what is allocated, and hardly at all on the order of events.
//!
//! That would hide ABA, in which one thread frees another's block and gets the address back. So a
//! block whose address has been in an atomic is *published*. Once freed, it is the next of its size
//! to be handed out, to whichever thread asks.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use bagcheck_sync::engine::ThreadNo;

use super::arena::{Arena, ENGINE_HEAP, MODEL_HEAP, PAGE, Region, SLICE, SLICES, arena};
use super::threads::suspend;
use crate::image::Obstacle;
use crate::request::Request;

const SMALLEST: usize = 16;
/// Room for a slice's bitmap.
const BITMAP: usize = 2 * SLICE / SMALLEST / 8;
/// In front of each of the engine's blocks are its start and its size class.
const HEADER: usize = 16;

/// The flags of 64 blocks. One that is published and not in use is waiting to be handed out again.
#[repr(C)]
struct Flags {
    in_use: u64,
    published: u64,
}

/// A block of the model's heap.
struct Block {
    address: usize,
    class: u32,
    flags: *mut Flags,
    bit: u64,
}

fn size_class(bytes: usize) -> u32 {
    usize::BITS - (bytes.max(SMALLEST) - 1).leading_zeros()
}

impl Arena {
    fn new_slice(&self, class: u32) -> u16 {
        let number = self.heaps.slice_count.replace(self.heaps.slice_count.get() + 1);
        if number == SLICES {
            self.give_up(Obstacle::Size);
        }
        // Slices start at different places in a page, so as not to crowd one set of the cache.
        let first = self.at(MODEL_HEAP) + number * SLICE + BITMAP + 64 + number * 448 % PAGE;
        let region = self.add_region(Region { start: 0, end: 0, to_shadow: 0 });
        self.heaps.slices[number].set((first.next_multiple_of(1 << class), class, region));
        number as u16 + 1
    }

    fn allocate_for(&self, thread: ThreadNo, bytes: usize) -> usize {
        if bytes > SLICE / 4 {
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
        let slice = &self.heaps.slice_of[thread.index()][class as usize];
        if slice.get() == 0 {
            slice.set(self.new_slice(class));
        }
        let number = usize::from(slice.get() - 1);
        let (first, _, region) = self.heaps.slices[number].get();
        let mut word = first as *mut Flags;
        for full_words in 0.. {
            word = word.wrapping_sub(1);
            // SAFETY: the bitmap has a bit for each block that fits, and we stop at one that does not.
            let bit = unsafe { (*word).in_use | (*word).published }.trailing_ones() as usize;
            if bit < 64 {
                let block = first + ((64 * full_words + bit) << class);
                if block + (1 << class) > self.at(MODEL_HEAP) + (number + 1) * SLICE {
                    break;
                }
                // SAFETY: as above.
                unsafe { (*word).in_use |= 1 << bit };
                self.stretch(region, word.addr(), block + (1 << class));
                return block;
            }
        }
        self.give_up(Obstacle::Size)
    }

    /// The block of the model's that `address` is in, if one has ever been handed out there.
    #[inline]
    fn block_at(&self, address: usize) -> Option<Block> {
        let slice = address.wrapping_sub(self.at(MODEL_HEAP)) / SLICE;
        let (first, class, region) =
            self.heaps.slices[..self.heaps.slice_count.get()].get(slice)?.get();
        let number =
            address.checked_sub(first).filter(|_| address < self.regions[region].get().end)?
                >> class;
        let (flags, bit) =
            ((first as *mut Flags).wrapping_sub(1 + number / 64), 1 << (number % 64));
        let is_covered = flags.addr() >= self.regions[region].get().start;
        is_covered.then_some(Block { address: first + (number << class), class, flags, bit })
    }

    /// Makes the lists of waiting blocks, which are part of the model's memory.
    pub(super) fn open_heap(&self) {
        self.heaps.waiting.set(self.allocate_for(ThreadNo::MAIN, size_of::<[usize; 32]>()));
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

    fn allocate_for_engine(&self, bytes: usize, align: usize) -> usize {
        let class = size_class(bytes.saturating_add(align.max(HEADER)).min(1 << 62));
        let (free, used) = (&self.heaps.engine_free[class as usize], &self.heaps.engine_used);
        let mut start = free.get();
        if start == 0 {
            start = self.at(ENGINE_HEAP) + used.replace(used.get() + (1 << class));
            if start + (1 << class) > self.end {
                self.give_up(Obstacle::Full);
            }
        } else {
            // SAFETY: a free block begins with the address of the next.
            free.set(unsafe { *(start as *const usize) });
        }
        let block = (start + HEADER).next_multiple_of(align.max(HEADER));
        // SAFETY: the header is inside what was just taken.
        unsafe { *((block - HEADER) as *mut [usize; 2]) = [start, class as usize] };
        block
    }

    fn is_engine_s(&self, block: usize) -> bool {
        (self.at(ENGINE_HEAP)..self.end).contains(&block)
    }
}

fn allocate(bytes: usize, align: usize) -> *mut c_void {
    let arena = arena();
    let block = match arena.running() {
        Some(thread) => arena.allocate_for(thread, bytes.max(align)),
        None => arena.allocate_for_engine(bytes, align),
    };
    block as *mut c_void
}

extern "C" fn malloc(bytes: usize) -> *mut c_void {
    allocate(bytes, 1)
}

extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    let block = malloc(count.saturating_mul(size));
    // SAFETY: the block has that many bytes.
    unsafe { block.write_bytes(0, count * size) };
    block
}

/// # Safety
/// As for C's function of this name. So too below.
unsafe extern "C" fn posix_memalign(out: *mut *mut c_void, align: usize, bytes: usize) -> c_int {
    // SAFETY: the caller gives a place to write to.
    unsafe { *out = allocate(bytes, align) };
    0
}

unsafe extern "C" fn realloc(old: *mut c_void, bytes: usize) -> *mut c_void {
    let arena = arena();
    // SAFETY: `old` is null or a live block of one of the three heaps, which each know its size.
    unsafe {
        let had = match arena.block_at(old.addr()).map(|block| block.class) {
            Some(class) if class == size_class(bytes) => {
                old.add(bytes).write_bytes(0, (1 << class) - bytes);
                return old;
            }
            Some(class) => 1 << class,
            None if arena.is_engine_s(old.addr()) => {
                let [start, class] = *old.sub(HEADER).cast::<[usize; 2]>();
                start + (1 << class) - old.addr()
            }
            None => libc::malloc_usable_size(old),
        };
        let new = malloc(bytes);
        new.copy_from_nonoverlapping(if had == 0 { new } else { old }, had.min(bytes));
        free(old);
        new
    }
}

/// A block from before the fork is left as it is, since a restore may bring back a pointer to it.
unsafe extern "C" fn free(block: *mut c_void) {
    let arena = arena();
    // SAFETY: it is a live block, and the one heap that it is in has its bitmap or its header there.
    unsafe {
        if let Some(Block { address, class, flags, bit }) = arena.block_at(block.addr()) {
            if (*flags).in_use & bit == 0 && arena.running().is_some() {
                suspend(Request::Crashed("frees memory twice"));
            }
            (*flags).in_use &= !bit;
            block.write_bytes(0, 1 << class);
            if (*flags).published & bit != 0 {
                *block.cast::<usize>() = arena.waiting(class).replace(address);
            }
        } else if arena.is_engine_s(block.addr()) {
            let [start, class] = *block.sub(HEADER).cast::<[usize; 2]>();
            if class >= 20 {
                let pages = start.next_multiple_of(PAGE) as *mut c_void;
                libc::madvise(pages, (1 << class) - PAGE, libc::MADV_DONTNEED);
            }
            *(start as *mut usize) = arena.heaps.engine_free[class].replace(start);
        }
    }
}

/// The part of the program that the loader fills in and then makes read-only.
fn table_of_addresses() -> Option<Range<usize>> {
    // SAFETY: the kernel says where the program's headers are, and how many.
    let headers = unsafe {
        let first = libc::getauxval(libc::AT_PHDR) as *const libc::Elf64_Phdr;
        std::slice::from_raw_parts(first, libc::getauxval(libc::AT_PHNUM) as usize)
    };
    let find = |kind| headers.iter().find(|header| header.p_type == kind);
    let bias = headers.as_ptr().addr() - find(libc::PT_PHDR)?.p_vaddr as usize;
    let table = find(libc::PT_GNU_RELRO)?;
    Some(bias + table.p_vaddr as usize..bias + (table.p_vaddr + table.p_memsz) as usize)
}

/// Reroutes the program's calls of `malloc` and its kin.
///
/// # Safety
/// The process must be the copy. No caller may go on to use one of those addresses that it loaded
/// before, so all that allocates afterwards must be in a function that is not inlined.
#[inline(never)]
pub(super) unsafe fn reroute() {
    let Some(table) = table_of_addresses() else { return };
    let routes = std::hint::black_box([
        (libc::malloc as *const (), malloc as *const ()),
        (libc::calloc as *const (), calloc as *const ()),
        (libc::realloc as *const (), realloc as *const ()),
        (libc::free as *const (), free as *const ()),
        (libc::posix_memalign as *const (), posix_memalign as *const ()),
    ]);
    let first_page = table.start & !(PAGE - 1);
    // SAFETY: the table is mapped, and each address is replaced by that of a function just like it.
    unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        if libc::mprotect(first_page as *mut c_void, table.end - first_page, access) != 0 {
            return;
        }
        let mut entry = table.start.next_multiple_of(8) as *mut *const ();
        // They are all in libc, and nearly every other entry is not.
        let (lowest, highest) = routes.iter().fold((usize::MAX, 0), |(low, high), route| {
            (route.0.addr().min(low), route.0.addr().max(high))
        });
        while entry.addr() + 8 <= table.end {
            if (*entry).addr() >= lowest && (*entry).addr() <= highest {
                let route = routes.iter().find(|route| route.0 == *entry);
                route.into_iter().for_each(|route| entry.write_volatile(route.1));
            }
            entry = entry.wrapping_add(1);
        }
    }
}

/// Whether Rust's allocations now come from here.
#[inline(never)]
pub(super) fn is_rerouted() -> bool {
    let probe = std::hint::black_box(Box::new(0u8));
    arena().is_engine_s(std::ptr::from_ref(&*probe).addr())
}
