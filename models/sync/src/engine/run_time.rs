//! Lets a `const fn` do something more when it is called at run time.
//!
//! A constructor must be `const`, so that it can make a static, and must also tell the engine of
//! each object that a running thread makes. Stable Rust cannot ask which of the two is happening,
//! but a GNU indirect function gives one name two bodies:
//!
//! - The compiler evaluates `resolver` as it is written. It does nothing,
//!   and its result is ignored.
//! - The symbol is marked as an indirect function. So the loader calls it once, and sends every
//!   call in the program to the address that it returned, that of a function with the same signature.
//!
//! This is sound provided that the optimiser assumes nothing of a call from the resolver's body.
//! The resolver is never inlined; the assembly that names it keeps its signature fixed; and as far
//! as the optimiser can tell it uses both arguments, touches any memory and may unwind. That is
//! all that the real function does. [`constructors_are_seen`] checks that the linker played along.
//!
//! On other targets, constructors are not `const`.

pub(crate) use target::{at_run_time, constructor, is_static_data};

/// Whether constructors that run at run time reach the engine. If not, no verdict can be trusted.
pub fn constructors_are_seen() -> bool {
    let mut seen = false;
    at_run_time(&mut seen, |seen| *seen = true);
    seen
}

#[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
mod target {
    use std::hint::black_box;

    /// Declares a function that is `const` on the targets that allow it.
    macro_rules! constructor {
        ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => {
            $(#[$meta])* #[track_caller] $vis const fn $($rest)*
        };
    }
    pub(crate) use constructor;

    /// Calls `f` at run time, and does nothing in const evaluation.
    #[inline]
    pub(crate) const fn at_run_time<A>(argument: &mut A, f: fn(&mut A)) {
        // SAFETY: `f` takes an exclusive reference to an `A`, and this is one.
        unsafe { resolver(std::ptr::from_mut(argument).cast(), f as *const ()) };
    }

    // It must share an object file with the function, and so a module.
    std::arch::global_asm!(".type {}, %gnu_indirect_function", sym resolver);

    /// The loader calls this with arbitrary arguments, which it therefore never follows.
    ///
    /// # Safety
    /// As for [`call`].
    #[inline(never)]
    const unsafe extern "C-unwind" fn resolver(argument: *mut (), f: *const ()) -> *const () {
        black_box((argument, f));
        assert!(black_box(true), "a call may unwind");
        black_box(call as *const ())
    }

    /// # Safety
    /// For some sized `A`, `f` is a `fn(&mut A)` and `argument` is a `&mut A`.
    unsafe extern "C-unwind" fn call(argument: *mut (), f: *const ()) -> *const () {
        // SAFETY: by the contract, and since a thin reference is passed as a raw pointer is.
        unsafe { std::mem::transmute::<*const (), unsafe fn(*mut ())>(f)(argument) };
        std::ptr::null()
    }

    /// Whether `address` is in the program's initialised static data.
    ///
    /// That leaves out statics that start as zeros, where an allocator may keep a heap. No object
    /// of this crate starts as zeros.
    #[inline]
    pub(crate) fn is_static_data(address: usize) -> bool {
        // The linker defines these, and only their addresses are used.
        unsafe extern "C" {
            static __ehdr_start: u8;
            static _edata: u8;
        }
        ((&raw const __ehdr_start).addr()..(&raw const _edata).addr()).contains(&address)
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(miri))))]
mod target {
    macro_rules! constructor {
        ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => {
            $(#[$meta])* #[track_caller] $vis fn $($rest)*
        };
    }
    pub(crate) use constructor;

    pub(crate) fn at_run_time<A>(argument: &mut A, f: fn(&mut A)) {
        f(argument);
    }

    pub(crate) fn is_static_data(_: usize) -> bool {
        false
    }
}
