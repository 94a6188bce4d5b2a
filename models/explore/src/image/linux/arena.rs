//! The one mapping that holds all of the model's memory and the engine's. Only the copy has it.
//!
//! The copy has one OS thread, so what is here is shared only with `malloc` and signal handlers.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use bagcheck_sync::engine::ThreadNo;

use crate::fiber::STACK_BYTES;
use crate::image::Obstacle;
use crate::sets::MAX_THREADS;

pub(super) const PAGE: usize = 4096;
/// Memory is compared, hashed and restored in pieces of this size.
pub(super) const LINE: usize = 64;
/// A slice of the model's heap holds one thread's blocks of one size.
pub(super) const SLICE: usize = 4 << 20;
pub(super) const SLICES: usize = 256;
/// How many pages from outside the arena may be written.
pub(super) const OUTSIDE_PAGES: usize = 2048;

/// The status with which the engine ends the copy. An exit with any other is the model's.
pub(super) const ENGINE_STATUS: i32 = 0x0BA6_0000;

// Offsets in the mapping. The `Arena` itself comes first.
pub(super) const SIGNAL_STACK: Range<usize> = 1 << 20..2 << 20;
pub(super) const ENGINE_STACK_TOP: usize = 64 << 20;
pub(super) const STACKS: usize = ENGINE_STACK_TOP;
pub(super) const MODEL_HEAP: usize = STACKS + MAX_THREADS * STACK_BYTES;
const MODEL_END: usize = MODEL_HEAP + SLICES * SLICE;
/// From a byte of the model's to its shadow. The odd half page keeps the two apart in the cache.
pub(super) const TO_SHADOW: usize = MODEL_END - STACKS + PAGE / 2;
/// For each outside page, its shadow and then the page as it was at the fork.
pub(super) const OUTSIDE_SHADOWS: usize = MODEL_END + TO_SHADOW + PAGE / 2;
pub(super) const ENGINE_HEAP: usize = OUTSIDE_SHADOWS + 2 * OUTSIDE_PAGES * PAGE;

/// Memory that snapshots cover. Its *shadow* holds what it did in the snapshot last taken or restored.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub(super) start: usize,
    pub(super) end: usize,
    /// What to add, wrapping, to an address to find its shadow.
    pub(super) to_shadow: usize,
}

/// A page that the caller's process sees too.
pub(super) struct Board {
    pub(super) states: AtomicU64,
    /// Goes up whenever the model runs.
    pub(super) beats: AtomicU64,
    /// Written just before the copy exits, and read only after.
    pub(super) ending: Cell<Option<Result<(), Obstacle>>>,
}

/// All zeroes is a valid value of each field but `board`.
pub(super) struct Arena {
    pub(super) board: &'static Board,
    pub(super) end: usize,
    /// One more than the number of the thread that is running, or 0 for the engine.
    running: Cell<u32>,
    /// The first few are the threads' stacks.
    pub(super) regions: [Cell<Region>; MAX_THREADS + SLICES + OUTSIDE_PAGES],
    pub(super) region_count: Cell<usize>,
    pub(super) outside_pages: Cell<usize>,
    pub(super) heaps: Heaps,
    pub(super) switch: Switch,
}

pub(super) struct Heaps {
    /// By thread and size class, one more than the number of its slice.
    pub(super) slice_of: [[Cell<u16>; 32]; MAX_THREADS],
    /// By slice: its first block, its size class and its region.
    pub(super) slices: [Cell<(usize, u32, usize)>; SLICES],
    pub(super) slice_count: Cell<usize>,
    /// The address of the lists of published blocks that have been freed.
    pub(super) waiting: Cell<usize>,
    pub(super) engine_used: Cell<usize>,
    /// By size class, a list of the engine's free blocks.
    pub(super) engine_free: [Cell<usize>; 64],
}

pub(super) struct Switch {
    pub(super) engine_stack_pointer: Cell<usize>,
    /// By thread, how many bytes of its stack have been made accessible.
    pub(super) reach: [Cell<usize>; MAX_THREADS],
    /// The fields of a `Seen`, apart so that none of the engine's padding comes with them.
    pub(super) bits: Cell<u64>,
    pub(super) refs: Cell<bagcheck_sync::engine::Refs>,
    pub(super) failed: Cell<bool>,
}

static ARENA: AtomicPtr<Arena> = AtomicPtr::new(std::ptr::null_mut());

#[inline(always)]
pub(super) fn arena() -> &'static Arena {
    // SAFETY: it is null, or points at a mapping that is never unmapped.
    unsafe { ARENA.load(Relaxed).as_ref() }.expect("only the copy has an arena")
}

impl Board {
    /// Ends the copy.
    pub(super) fn exit(&self, ending: Result<(), Obstacle>) -> ! {
        self.ending.set(Some(ending));
        // SAFETY: it runs nothing more, in particular none of the caller's exit handlers.
        unsafe { libc::_exit(ENGINE_STATUS) }
    }
}

impl Arena {
    /// Maps the arena, with as much of `heap_bytes` for the engine as the system allows.
    ///
    /// # Safety
    /// The process must have one thread, and no arena.
    pub(super) unsafe fn create(board: &'static Board, mut heap_bytes: usize) -> &'static Self {
        let (access, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        );
        // SAFETY: the mapping is new, zeroed, and large enough for an `Arena` and all the offsets.
        unsafe {
            let start = loop {
                match libc::mmap(
                    std::ptr::null_mut(),
                    ENGINE_HEAP + heap_bytes,
                    access,
                    flags,
                    -1,
                    0,
                ) {
                    libc::MAP_FAILED if heap_bytes > 64 << 20 => heap_bytes /= 2,
                    libc::MAP_FAILED => board.exit(Err(Obstacle::Platform)),
                    start => break start,
                }
            };
            libc::madvise(start, ENGINE_HEAP + (4 << 20), libc::MADV_NOHUGEPAGE);
            libc::mprotect(start.add(STACKS), MODEL_HEAP - STACKS, libc::PROT_NONE);
            libc::mprotect(start.add(SIGNAL_STACK.end), PAGE, libc::PROT_NONE);
            let arena = start.cast::<Self>();
            (&raw mut (*arena).board).write(board);
            (*arena).end = start.addr() + ENGINE_HEAP + heap_bytes;
            (*arena).region_count.set(MAX_THREADS);
            ARENA.store(arena, Relaxed);
            &*arena
        }
    }

    /// The address at this offset.
    #[inline(always)]
    pub(super) fn at(&self, offset: usize) -> usize {
        std::ptr::from_ref(self).expose_provenance() + offset
    }

    #[inline(always)]
    pub(super) fn running(&self) -> Option<ThreadNo> {
        self.running.get().checked_sub(1).map(ThreadNo)
    }

    #[inline(always)]
    pub(super) fn set_running(&self, thread: Option<ThreadNo>) {
        self.running.set(thread.map_or(0, |thread| thread.0 + 1));
    }

    pub(super) fn give_up(&self, obstacle: Obstacle) -> ! {
        self.board.exit(Err(obstacle))
    }

    /// Returns its number.
    pub(super) fn add_region(&self, region: Region) -> usize {
        let number = self.region_count.replace(self.region_count.get() + 1);
        self.regions[number].set(region);
        number
    }

    /// Takes each outside page out of the snapshots, until it is next written.
    pub(super) fn protect_outside_again(&self) {
        for region in &self.regions[MAX_THREADS..self.region_count.get()] {
            let Region { start, to_shadow, .. } = region.get();
            if to_shadow != TO_SHADOW && start != 0 {
                region.set(Region { start: 0, end: 0, to_shadow });
                // SAFETY: a write to it is caught, as the first was.
                unsafe { libc::mprotect(start as _, PAGE, libc::PROT_READ) };
            }
        }
    }

    /// Makes a region of the model's cover these addresses too.
    #[inline]
    pub(super) fn stretch(&self, region: usize, start: usize, end: usize) {
        let (old, start, end) =
            (self.regions[region].get(), start & !(LINE - 1), end.next_multiple_of(LINE));
        let start = if old.end == 0 { start } else { old.start.min(start) };
        self.regions[region].set(Region { start, end: old.end.max(end), to_shadow: TO_SHADOW });
    }
}
