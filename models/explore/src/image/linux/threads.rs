//! The model's threads, each on a stack in its own zone.
//!
//! A thread that is not running is wholly in its stack: the switch pushes the registers that matter,
//! and the stack pointer is kept at the top. Nothing of the engine's gets in, and whatever lies
//! below the stack pointer is zeroed, so that threads which stand at the same place look the same.

use std::arch::naked_asm;
use std::cell::Cell;
use std::mem::{ManuallyDrop, offset_of};
use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::{ThreadNo, Value};

use super::arena::{ARENA, Arena, LINE, PAGE, Switch, arena, to_shadow};
use crate::fiber::STACK_BYTES;
use crate::op::Seen;
use crate::request::{Body, Request};
use crate::zone::{STACK_END, Zone};

/// What the engine is handed in place of the address of a request.
const ENDED: usize = 0;
pub(super) const CRASHED: usize = 1;
pub(super) const OVERFLOWED: usize = 2;
pub(super) const FREED_TWICE: usize = 3;
pub(super) const STALLED: usize = 4;
pub(super) const ABORTED: usize = 5;

/// The board is told of one resume in this many.
const BEAT: u64 = 64;

/// What is kept above a thread's frames.
#[repr(C, align(16))]
pub(super) struct Top {
    /// Zero unless the thread is suspended. `switch` writes it.
    _stack_pointer: usize,
    /// The start of the zone that it has asked to allocate in, or zero.
    zone: Cell<u64>,
    /// How many locks it has taken and not released. One that is handed a guard can be below zero.
    locks: Cell<isize>,
}

/// Saves this stack's pointer in `save`, and makes the `switch` that left `to` return `message`.
///
/// # Safety
/// `to` must have been saved by a `switch` or made by [`prepare`], and not used since.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn switch(save: *mut usize, to: usize, message: usize) -> usize {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "mov rax, rdx",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        // Code pushes scratch registers just to align its stack.
        "xor ecx, ecx; xor edx, edx; xor esi, esi; xor edi, edi",
        "xor r8d, r8d; xor r9d, r9d; xor r10d, r10d; xor r11d, r11d",
        "ret",
    )
}

/// Calls `r12` with `rbx`, as the outermost frame of a stack.
#[unsafe(naked)]
unsafe extern "C" fn outermost() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "mov rdi, rbx",
        "call r12",
        "ud2",
        ".cfi_endproc"
    )
}

/// Returns a stack pointer at which a `switch` calls `entry(argument)`.
///
/// # Safety
/// `top` must be the end of an unused stack, and a multiple of 16.
pub(super) unsafe fn prepare(
    top: usize,
    entry: unsafe extern "C" fn(usize) -> !,
    argument: usize,
) -> usize {
    let frame = [0, 0, 0, entry as usize, argument, 0, outermost as *const () as usize];
    let bottom = top - size_of_val(&frame);
    // SAFETY: the caller's promise.
    unsafe { *(bottom as *mut [usize; 7]) = frame };
    bottom
}

/// Switches from the running thread to the engine, whose `switch` returns `message`.
///
/// # Safety
/// A thread must be running.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn leave(message: usize) {
    naked_asm!(
        "mov rdx, rdi",
        "movabs rax, {arena}",
        "mov rdi, [rax + {running}]",
        "mov rsi, [rax]",
        "jmp {switch}",
        arena = const ARENA,
        running = const offset_of!(Switch, running),
        switch = sym switch,
    )
}

/// Zeroes the stack below its return address, as far as it has been used since the last trim. That
/// is taken to end at the first 256 bytes that are zero already.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn broom() {
    naked_asm!(
        "mov qword ptr [rsp - 8], 0",
        "lea r11, [rsp - 8]",
        "2:",
        "sub r11, 256",
        "movdqa xmm15, [r11]",
        ".irp at, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "por xmm15, [r11 + 16 * \\at]",
        ".endr",
        "ptest xmm15, xmm15",
        "jz 3f",
        "pxor xmm15, xmm15",
        ".irp at, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movdqa [r11 + 16 * \\at], xmm15",
        ".endr",
        "jmp 2b",
        "3:",
        "xor r11d, r11d",
        "ret",
    )
}

/// The end of the memory for a thread's stack.
#[inline(always)]
fn stack_end(thread: ThreadNo) -> usize {
    Zone::home(thread).start() as usize + STACK_END
}

#[inline(always)]
fn stack_top(thread: ThreadNo) -> usize {
    stack_end(thread) - size_of::<Top>()
}

impl Arena {
    /// The running thread's.
    #[inline(always)]
    fn top(&self) -> Option<&Top> {
        // SAFETY: it is zero, or at the top of a stack that is mapped.
        unsafe { (self.switch.running.get() as *const Top).as_ref() }
    }

    /// Has all that is allocated be `thread`'s, or else the engine's.
    pub(super) fn set_running(&self, thread: Option<ThreadNo>) {
        thread.inspect(|&thread| _ = self.grow_stack(thread, stack_top(thread)));
        self.switch.running.set(thread.map_or(0, stack_top));
    }

    /// Where a block that is allocated now goes, unless it is the engine's.
    #[inline]
    pub(super) fn zone_for_blocks(&self) -> Option<Zone> {
        let top = self.top()?;
        let is_common = top.locks.get() > 0 && self.heaps.has_common_zone.get();
        Zone::of(top.zone.get())
            .or(is_common.then_some(Zone::COMMON))
            .or(self.running().map(Zone::home))
    }

    /// Whether a thread that has run holds one.
    pub(super) fn holds_a_lock(&self, thread: ThreadNo) -> bool {
        // SAFETY: the top of its stack is mapped.
        unsafe { &*(stack_top(thread) as *const Top) }.locks.get() > 0
    }

    /// Maps a thread's stack down to `address`. Its lowest page never is.
    pub(super) fn grow_stack(&self, thread: ThreadNo, address: usize) -> bool {
        let (page, end) = (address & !(PAGE - 1), stack_end(thread));
        let reach = &self.switch.reach[thread.index()];
        let is_unmapped = (end - STACK_BYTES + PAGE..end - reach.get()).contains(&page);
        if is_unmapped {
            self.must_map(page..end - reach.replace(end - page));
        }
        is_unmapped
    }

    pub(super) fn is_below_stack(&self, thread: ThreadNo, address: usize) -> bool {
        address / PAGE == (stack_end(thread) - STACK_BYTES) / PAGE
    }

    /// Zeroes a thread's stack below `live`, and has snapshots cover the rest.
    #[inline]
    pub(super) fn trim_stack(&self, thread: ThreadNo, live: usize) {
        let lowest = stack_end(thread) - self.switch.reach[thread.index()].get();
        // SAFETY: the thread is not running, and has nothing below its stack pointer.
        unsafe { (lowest as *mut u8).write_bytes(0, live - lowest) };
        self.stretch(thread.index(), live, stack_end(thread));
    }

    /// Below this, a started thread's stack and its shadow are both zero.
    #[inline]
    pub(super) fn lowest_live_line(&self, thread: ThreadNo) -> usize {
        let top = stack_top(thread);
        // SAFETY: each holds a stack pointer, or zero if the thread has not begun or has ended.
        let (now, before) = unsafe {
            (*(top as *const usize), *((top + to_shadow(Zone::home(thread))) as *const usize))
        };
        (now.wrapping_sub(1).min(before.wrapping_sub(1)).min(top - 1) + 1) & !(LINE - 1)
    }

    /// Trims the stack of a thread that was left with a request unanswered.
    pub(super) fn trim_abandoned(&self, thread: ThreadNo) {
        // SAFETY: its top word is its stack pointer, or zero if it has ended and been trimmed.
        match unsafe { *(stack_top(thread) as *const usize) } {
            0 => {}
            live => self.trim_stack(thread, live),
        }
    }

    pub(super) fn start(&self, thread: ThreadNo, body: Body) {
        let top = stack_top(thread);
        self.grow_stack(thread, top - 64 - size_of::<Body>());
        // SAFETY: the top of the stack is accessible, and a run starts each thread once.
        unsafe {
            let place = top - size_of::<Body>();
            (place as *mut Body).write(body);
            *(top as *mut usize) = prepare(place, run_body, place);
            self.trim_stack(thread, *(top as *const usize));
        }
    }

    #[inline]
    pub(super) fn resume(&self, thread: ThreadNo, seen: Seen) -> Option<Request> {
        let (top, mail) = (stack_top(thread) as *mut usize, &self.switch);
        mail.bits.set(seen.value.bits);
        mail.refs.set(seen.value.refs);
        mail.failed.set(seen.failed);
        if mail.beats.replace(mail.beats.get() + 1) % BEAT == 0 {
            self.board.beats.fetch_add(1, Relaxed);
        }
        // SAFETY: the top word is zero unless the thread is suspended, and is then its stack pointer.
        // A message that is none of the constants is the address of a request that it has given up.
        unsafe {
            assert!(*top != 0, "only a suspended thread is resumed");
            mail.running.set(top.addr());
            let message = switch(mail.engine_stack_pointer.as_ptr(), *top, 0);
            mail.running.set(0);
            if message > ABORTED {
                let request = (message as *const Request).read();
                (message as *mut Request).write_bytes(0, 1);
                if request.is_an_operation() {
                    self.trim_stack(thread, *top);
                }
                return Some(request);
            }
            self.trim_stack(thread, stack_end(thread));
            self.stretch(thread.index(), top.addr(), stack_end(thread));
            Some(Request::Crashed(match message {
                ENDED => return None,
                STALLED => return Some(Request::Stalled),
                CRASHED => "touches memory that is not there, or runs an illegal instruction",
                OVERFLOWED => "overflows its stack",
                FREED_TWICE => "frees memory twice",
                _ => "aborts the process",
            }))
        }
    }
}

/// # Safety
/// `body` must be the address of a `Body` that nothing else owns.
unsafe extern "C" fn run_body(body: usize) -> ! {
    // SAFETY: the caller's promise. The engine is suspended in `resume`.
    unsafe {
        (body as *const Body).read()();
        leave(ENDED);
    }
    unreachable!("a thread that has ended is never resumed")
}

/// Stops the running thread with a request, and returns the answer. Only it may call this, as below.
pub(crate) fn suspend(request: Request) -> Seen {
    let (mail, mut request) = (&arena().switch, ManuallyDrop::new(request));
    // SAFETY: a thread is running, so the engine is suspended in `resume`.
    unsafe { leave((&raw mut request).expose_provenance()) };
    Seen {
        value: Value { bits: mail.bits.get(), refs: mail.refs.get() },
        failed: mail.failed.get(),
    }
}

/// Has the running thread allocate in this zone, or with `None` stop. Returns whether it had asked for
/// one before, which it then keeps to.
pub(crate) fn allocate_in(zone: Option<Zone>) -> bool {
    let wanted = &arena().top().expect("a thread is running").zone;
    let before = wanted.get();
    if zone.is_none() || before == 0 {
        wanted.set(zone.map_or(0, Zone::start));
    }
    before != 0
}

/// Notes that the running thread has taken a lock, or with -1 that it is about to release one.
#[inline]
pub(crate) fn count_lock(by: isize) {
    arena().top().inspect(|top| top.locks.set(top.locks.get() + by));
}
