//! `malloc` in the copy, and the engine's own heap. No global allocator is declared: Rust's default
//! one calls `malloc` through the program's table of addresses, and the copy changes that table.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use bagcheck_sync::engine::ThreadKey;

use super::arena::{ARENA, Arena, ENGINE_HEAP, PAGE, arena};
use super::heap::size_class;
use super::threads::{FREED_TWICE, leave};
use crate::image::Obstacle;

/// In front of each of the engine's blocks are its start and its size class.
const HEADER: usize = 16;
/// The engine's heap is mapped in pieces of at least this size.
const GROWTH: usize = 1 << 20;

/// The address of a function that does what `$function` does. For a thread of the model it does that on
/// the engine's stack, and clears the scratch registers, so that it leaves no trace of how it went.
macro_rules! aside {
    ($function:ident) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn aside() {
            naked_asm!(
                "mov rax, rsp",
                "shr rax, 36",
                "cmp eax, {homes}",
                "jne {function}",
                "mov r10, rsp",
                "movabs rax, {engine_stack_pointer}",
                "mov rsp, [rax]",
                "and rsp, -16",
                "push r10; push r10",
                "call {function}",
                "pop rsp",
                "xor ecx, ecx; xor edx, edx; xor esi, esi; xor edi, edi",
                "xor r8d, r8d; xor r9d, r9d; xor r10d, r10d; xor r11d, r11d",
                "ret",
                homes = const ThreadKey::FIRST >> 4,
                engine_stack_pointer = const ARENA,
                function = sym $function,
            )
        }
        aside as *const ()
    }};
}

impl Arena {
    fn allocate_for_engine(&self, bytes: usize, align: usize) -> usize {
        let class = size_class(bytes.saturating_add(align.max(HEADER)).min(1 << 62));
        let (free, used) = (&self.heaps.engine_free[class as usize], &self.heaps.engine_used);
        let mut start = free.get();
        if start == 0 {
            start = ENGINE_HEAP.start + used.replace(used.get() + (1 << class));
            let mapped = &self.heaps.engine_mapped;
            if used.get() > ENGINE_HEAP.len() {
                self.give_up(Obstacle::Full);
            } else if used.get() > mapped.get() {
                let before = mapped.replace(used.get().next_multiple_of(GROWTH));
                self.must_map(ENGINE_HEAP.start + before..ENGINE_HEAP.start + mapped.get());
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
}

fn allocate(bytes: usize, align: usize) -> *mut c_void {
    let arena = arena();
    let block = match arena.zone_for_blocks() {
        Some(zone) => arena.allocate_in(zone, bytes.max(align)),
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
    // SAFETY: `old` is null or a live block of one of the three heaps, which each know its size.
    unsafe {
        let had = match arena().block_at(old.addr()).map(|block| block.class) {
            Some(class) if class == size_class(bytes) => {
                old.add(bytes).write_bytes(0, (1 << class) - bytes);
                return old;
            }
            Some(class) => 1 << class,
            None if ENGINE_HEAP.contains(&old.addr()) => {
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
/// It returns zero, for the register that a result would be in.
unsafe extern "C" fn free(address: *mut c_void) -> usize {
    let arena = arena();
    // SAFETY: it is a live block, and the one heap that it is in has its bitmap or its header there.
    unsafe {
        if let Some(block) = arena.block_at(address.addr()) {
            if !block.is_in_use() && arena.running().is_some() {
                leave(FREED_TWICE);
            }
            arena.free(block);
        } else if ENGINE_HEAP.contains(&address.addr()) {
            let [start, class] = *address.sub(HEADER).cast::<[usize; 2]>();
            if class >= 20 {
                let pages = start.next_multiple_of(PAGE) as *mut c_void;
                libc::madvise(pages, (1 << class) - PAGE, libc::MADV_DONTNEED);
            }
            *(start as *mut usize) = arena.heaps.engine_free[class].replace(start);
        }
    }
    0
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
        (libc::malloc as *const (), aside!(malloc)),
        (libc::calloc as *const (), aside!(calloc)),
        (libc::realloc as *const (), aside!(realloc)),
        (libc::free as *const (), aside!(free)),
        (libc::posix_memalign as *const (), aside!(posix_memalign)),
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
    ENGINE_HEAP.contains(&std::ptr::from_ref(&*probe).addr())
}
