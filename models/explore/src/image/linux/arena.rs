//! Where the model's memory and the engine's are in the copy. All of it is at fixed addresses, and is
//! mapped when it is first needed, so that a limit on the address space is a limit on what is used.
//!
//! The copy has one OS thread, so what is here is shared only with `malloc` and signal handlers.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use bagcheck_sync::engine::ThreadNo;

use crate::image::Obstacle;
use crate::sets::MAX_THREADS;
use crate::zone::Zone;

pub(super) const PAGE: usize = 4096;
/// Memory is compared and restored in pieces of this size.
pub(super) const LINE: usize = 64;
/// A zone's heap and the shadows are mapped in pieces of this size.
const CHUNK: usize = 32 << 10;
/// How many pages from outside the arena may be written.
pub(super) const OUTSIDE_PAGES: usize = 2048;
/// One more than the largest size class of the model's heap.
pub(super) const CLASSES: usize = 21;

/// The status with which the engine ends the copy. An exit with any other is the model's.
pub(super) const ENGINE_STATUS: i32 = 0x0BA6_0000;

/// Every address that the copy maps for itself.
pub(super) const OURS: Range<usize> = 0x2D00 << 32..0x3100 << 32;

/// A slice holds the blocks of one size. The slices come in the order of their size classes.
pub(super) const SLICE: usize = 8 << 20;
/// Where in a zone they are.
pub(super) const HEAP: Range<usize> = 256 << 20..(256 << 20) + CLASSES * SLICE;
/// The shadows of the zones are this much further on, and up to a slice more.
const SHADOWS: usize = 0x200 << 32;

// The engine's addresses. The `Arena` itself comes first.
pub(super) const ARENA: usize = 0x2E00 << 32;
pub(super) const SIGNAL_STACK: Range<usize> = ARENA + (256 << 10)..ARENA + (512 << 10);
pub(super) const ENGINE_STACK_TOP: usize = ARENA + (8 << 20);
/// For each outside page, its shadow and then the page as it was at the fork.
pub(super) const OUTSIDE_SHADOWS: usize = 0x2F00 << 32;
pub(super) const ENGINE_HEAP: Range<usize> = ENGINE_STACK_TOP..OUTSIDE_SHADOWS;
/// For tables, which come and go.
pub(super) const TABLES: usize = 0x3000 << 32;

/// Memory that snapshots cover. Its *shadow* holds what it did in the snapshot last taken or restored.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub(super) start: usize,
    pub(super) end: usize,
    /// What to add, wrapping, to an address to find its shadow.
    pub(super) to_shadow: usize,
}

impl Region {
    pub(super) fn empty(zone: Zone) -> Self {
        Self { start: 0, end: 0, to_shadow: to_shadow(zone) }
    }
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
#[repr(C)]
pub(super) struct Arena {
    pub(super) switch: Switch,
    pub(super) board: &'static Board,
    pub(super) region_count: Cell<usize>,
    pub(super) outside_pages: Cell<usize>,
    pub(super) heaps: Heaps,
    /// The first few are the threads' stacks.
    pub(super) regions: [Cell<Region>; MAX_THREADS + Zone::COUNT * CLASSES + OUTSIDE_PAGES],
}

pub(super) struct Heaps {
    /// By zone and size class, the number of the slice's region, or zero if it has none yet.
    pub(super) region_of: [[Cell<u16>; CLASSES]; Zone::COUNT],
    /// The address of the lists of published blocks that have been freed.
    pub(super) waiting: Cell<usize>,
    /// Whether what is allocated under a lock goes to the common zone.
    pub(super) has_common_zone: Cell<bool>,
    /// The start and the end of each part of the engine's own record of `Arc`s.
    pub(super) records: [Cell<(usize, usize)>; 3],
    pub(super) engine_used: Cell<usize>,
    pub(super) engine_mapped: Cell<usize>,
    /// By size class, a list of the engine's free blocks.
    pub(super) engine_free: [Cell<usize>; 64],
    pub(super) tables_used: Cell<usize>,
}

#[repr(C)]
pub(super) struct Switch {
    pub(super) engine_stack_pointer: Cell<usize>,
    /// The address of the running thread's [`Top`](super::threads::Top), or 0 for the engine.
    pub(super) running: Cell<usize>,
    /// By thread, how many bytes of its stack have been mapped.
    pub(super) reach: [Cell<usize>; MAX_THREADS],
    /// The fields of a `Seen`, apart so that none of the engine's padding comes with them.
    pub(super) bits: Cell<u64>,
    pub(super) refs: Cell<bagcheck_sync::engine::Refs>,
    pub(super) failed: Cell<bool>,
    /// Stands in for the board's, which workers would take from each other's caches.
    pub(super) beats: Cell<u64>,
    /// What that was when the caller last prodded the copy.
    pub(super) beats_at_prod: Cell<u64>,
    /// Whether a thread has ever been stopped for coming to no operation.
    pub(super) has_stalled: Cell<bool>,
}

/// From a byte of a zone to its shadow. Zones are laid out alike, and would crowd the same sets of the
/// processor's caches, so their shadows are not.
#[inline(always)]
pub(super) fn to_shadow(zone: Zone) -> usize {
    SHADOWS + PAGE / 2 + zone.index() * (53 * PAGE + 5 * LINE)
}

/// Only the copy calls this.
#[inline(always)]
pub(super) fn arena() -> &'static Arena {
    // SAFETY: the copy maps it before anything else, and never unmaps it.
    unsafe { &*std::ptr::with_exposed_provenance(ARENA) }
}

/// Maps zeroed memory at these whole pages, unless one is mapped already or there is none to be had.
pub(super) fn map(pages: Range<usize>, sharing: libc::c_int) -> bool {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = sharing | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: it replaces nothing. The call is raw, since libc's would write `errno`.
    let result: usize = unsafe {
        let result;
        std::arch::asm!(
            "syscall",
            inout("rax") libc::SYS_mmap => result,
            in("rdi") pages.start, in("rsi") pages.len(), in("rdx") access, in("r10") flags,
            in("r8") -1_isize, in("r9") 0_usize, out("rcx") _, out("r11") _,
            options(nostack),
        );
        result
    };
    result == pages.start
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
    /// # Safety
    /// The process must have one thread, and no arena.
    pub(super) unsafe fn create(board: &'static Board) -> &'static Self {
        const { assert!(size_of::<Self>() <= SIGNAL_STACK.start - ARENA) };
        if !map(ARENA..ENGINE_STACK_TOP, libc::MAP_PRIVATE) {
            board.exit(Err(Obstacle::Platform));
        }
        // SAFETY: the mapping is new, zeroed, and large enough for an `Arena` and the two stacks.
        unsafe {
            libc::madvise(ARENA as _, ENGINE_STACK_TOP - ARENA, libc::MADV_NOHUGEPAGE);
            libc::mprotect(SIGNAL_STACK.end as _, PAGE, libc::PROT_NONE);
            (&raw mut (*(ARENA as *mut Self)).board).write(board);
        }
        for thread in (0..MAX_THREADS as u32).map(ThreadNo) {
            arena().add_region(Region::empty(Zone::home(thread)));
        }
        arena()
    }

    #[inline(always)]
    pub(super) fn running(&self) -> Option<ThreadNo> {
        Zone::of(self.switch.running.get() as u64).map(Zone::owner)
    }

    pub(super) fn give_up(&self, obstacle: Obstacle) -> ! {
        self.board.exit(Err(obstacle))
    }

    /// Maps private memory that the search cannot do without.
    pub(super) fn must_map(&self, pages: Range<usize>) {
        if !map(pages, libc::MAP_PRIVATE) {
            self.give_up(Obstacle::Full);
        }
    }

    /// Maps the chunk that has `address`, if that is in a zone's heap or in a shadow.
    pub(super) fn map_on_demand(&self, address: usize) -> bool {
        let is_in = |address: usize, offsets: Range<usize>| {
            Zone::of(address as u64)
                .is_some_and(|zone| offsets.contains(&address.wrapping_sub(zone.start() as usize)))
        };
        let is_ours =
            is_in(address, HEAP) || is_in(address.wrapping_sub(SHADOWS), 0..HEAP.end + SLICE);
        if is_ours {
            let start = address & !(CHUNK - 1);
            self.must_map(start..start + CHUNK);
        }
        is_ours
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
            if !OURS.contains(&start) && start != 0 {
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
        self.regions[region].set(Region { start, end: old.end.max(end), ..old });
    }
}
