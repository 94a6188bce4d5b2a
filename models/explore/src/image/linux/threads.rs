//! The model's threads, each on a stack in the arena.
//!
//! A thread that is not running is wholly in its stack: the switch pushes the registers that matter,
//! and the stack pointer is kept in the top word. Nothing of the engine's gets in, and whatever lies
//! below the stack pointer is zeroed, so that threads which stand at the same place look the same.

use std::arch::naked_asm;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

use bagcheck_sync::engine::{ThreadNo, Value};

use super::arena::{Arena, LINE, PAGE, STACKS, TO_SHADOW, arena};
use crate::fiber::STACK_BYTES;
use crate::op::Seen;
use crate::request::{Body, Request};

/// What the engine is handed in place of the address of a request.
const ENDED: usize = 0;
pub(super) const CRASHED: usize = 1;
pub(super) const OVERFLOWED: usize = 2;
pub(super) const ABORTED: usize = 3;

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

impl Arena {
    /// The end of the memory for a thread's stack.
    #[inline(always)]
    fn stack_end(&self, thread: ThreadNo) -> usize {
        self.at(STACKS) + (thread.index() + 1) * STACK_BYTES
    }

    /// Where its stack pointer is kept, above its frames. Each has its own sets of the cache.
    #[inline(always)]
    fn stack_top(&self, thread: ThreadNo) -> usize {
        self.stack_end(thread) - 16 - thread.index() * 704 % 2048
    }

    /// Makes a thread's stack accessible down to `address`. Its lowest page never is.
    pub(super) fn grow_stack(&self, thread: ThreadNo, address: usize) -> bool {
        let (page, end) = (address & !(PAGE - 1), self.stack_end(thread));
        let reach = &self.switch.reach[thread.index()];
        if !(end - STACK_BYTES + PAGE..end - reach.get()).contains(&page) {
            return false;
        }
        reach.set(end - page);
        // SAFETY: it is a part of the arena that only this thread uses.
        unsafe { libc::mprotect(page as _, end - page, libc::PROT_READ | libc::PROT_WRITE) == 0 }
    }

    pub(super) fn is_below_stack(&self, thread: ThreadNo, address: usize) -> bool {
        address / PAGE == (self.stack_end(thread) - STACK_BYTES) / PAGE
    }

    /// Zeroes a thread's stack below `live`, and has snapshots cover the rest.
    #[inline]
    pub(super) fn trim_stack(&self, thread: ThreadNo, live: usize) {
        let lowest = self.stack_end(thread) - self.switch.reach[thread.index()].get();
        // SAFETY: the thread is not running, and has nothing below its stack pointer.
        unsafe { (lowest as *mut u8).write_bytes(0, live - lowest) };
        self.stretch(thread.index(), live, self.stack_top(thread) + 16);
    }

    /// Below this, a started thread's stack and its shadow are both zero.
    #[inline]
    pub(super) fn lowest_live_line(&self, thread: ThreadNo) -> usize {
        let top = self.stack_top(thread);
        // SAFETY: each holds a stack pointer, or zero if the thread has not begun or has ended.
        let (now, before) =
            unsafe { (*(top as *const usize), *((top + TO_SHADOW) as *const usize)) };
        (now.wrapping_sub(1).min(before.wrapping_sub(1)).min(top - 1) + 1) & !(LINE - 1)
    }

    /// Trims the stack of a thread that was left with a request unanswered.
    pub(super) fn trim_abandoned(&self, thread: ThreadNo) {
        // SAFETY: its top word is its stack pointer, or zero if it has ended and been trimmed.
        match unsafe { *(self.stack_top(thread) as *const usize) } {
            0 => {}
            live => self.trim_stack(thread, live),
        }
    }

    pub(super) fn start(&self, thread: ThreadNo, body: Body) {
        let top = self.stack_top(thread);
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
        let (top, mail) = (self.stack_top(thread) as *mut usize, &self.switch);
        mail.bits.set(seen.value.bits);
        mail.refs.set(seen.value.refs);
        mail.failed.set(seen.failed);
        self.board.beats.store(self.board.beats.load(Relaxed) + 1, Relaxed);
        // SAFETY: the top word is zero unless the thread is suspended, and is then its stack pointer.
        // A message that is none of the constants is the address of a request that it has given up.
        unsafe {
            assert!(*top != 0, "only a suspended thread is resumed");
            self.set_running(Some(thread));
            let message = switch(mail.engine_stack_pointer.as_ptr(), *top, 0);
            self.set_running(None);
            if message > ABORTED {
                let request = (message as *const Request).read();
                (message as *mut Request).write_bytes(0, 1);
                if matches!(request, Request::Step(_)) {
                    self.trim_stack(thread, *top);
                }
                return Some(request);
            }
            self.trim_stack(thread, top.addr() + 8);
            Some(Request::Crashed(match message {
                ENDED => return None,
                CRASHED => "touches memory that is not there, or runs an illegal instruction",
                OVERFLOWED => "overflows its stack",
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
        switch(&mut 0, arena().switch.engine_stack_pointer.get(), ENDED);
    }
    unreachable!("a thread that has ended is never resumed")
}

/// Stops the running thread with a request, and returns the answer.
pub(crate) fn suspend(request: Request) -> Seen {
    let (arena, mut request) = (arena(), ManuallyDrop::new(request));
    let top = arena.stack_top(arena.running().expect("only the model's threads are suspended"));
    let mail = &arena.switch;
    // SAFETY: a thread is running, so the engine is suspended in `resume`.
    unsafe {
        switch(
            top as *mut usize,
            mail.engine_stack_pointer.get(),
            (&raw mut request).expose_provenance(),
        )
    };
    Seen {
        value: Value { bits: mail.bits.get(), refs: mail.refs.get() },
        failed: mail.failed.get(),
    }
}
