//! Tells whether the running thread is dropping the value of one of std's `Arc`s.
//!
//! Without `bagcheck-std`, the engine cannot see the counts that order such a drop after the other
//! owners' uses, and so takes it for a data race. A thread that is told of a race therefore looks up
//! its own stack first. std drops the value in `Arc::drop_slow`, which is never inlined.

const NAME: &str = "drop_slow";

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
pub(super) fn prepare() {}

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
pub(super) fn is_dropping() -> bool {
    let stack = std::backtrace::Backtrace::force_capture().to_string();
    stack.lines().any(|frame| frame.contains("Arc") && frame.contains(NAME))
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
pub(super) use by_address::{is_dropping, prepare};

/// The copy of the process can open no file, so the functions' addresses are looked up beforehand.
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod by_address {
    use std::ffi::{CStr, c_int, c_void};
    use std::fs::File;
    use std::ops::Range;
    use std::os::unix::fs::FileExt;
    use std::sync::OnceLock;

    use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};

    /// Empty if the program has been stripped of its symbols.
    static FUNCTIONS: OnceLock<Vec<Range<usize>>> = OnceLock::new();

    pub(in super::super) fn prepare() {
        FUNCTIONS.get_or_init(|| functions().unwrap_or_default());
    }

    /// # Safety
    /// Any bytes must be a `T`.
    unsafe fn read<T>(file: &File, offset: u64, bytes: usize) -> Option<Vec<T>> {
        let mut raw = vec![0; bytes];
        file.read_exact_at(&mut raw, offset).ok()?;
        // SAFETY: each chunk has the size of a `T`, and the caller's promise.
        let item = |chunk: &[u8]| unsafe { chunk.as_ptr().cast::<T>().read_unaligned() };
        Some(raw.chunks_exact(size_of::<T>()).map(item).collect())
    }

    fn functions() -> Option<Vec<Range<usize>>> {
        const SYMBOL_TABLE: u32 = 2;
        let file = File::open("/proc/self/exe").ok()?;
        // SAFETY: these records are nothing but integers.
        let (header, symbols, strings) = unsafe {
            let header: Elf64_Ehdr = read(&file, 0, size_of::<Elf64_Ehdr>())?.pop()?;
            let bytes = usize::from(header.e_shnum) * size_of::<Elf64_Shdr>();
            let sections: Vec<Elf64_Shdr> = read(&file, header.e_shoff, bytes)?;
            let table = sections.iter().find(|section| section.sh_type == SYMBOL_TABLE)?;
            let symbols: Vec<Elf64_Sym> = read(&file, table.sh_offset, table.sh_size as usize)?;
            (header, symbols, *sections.get(table.sh_link as usize)?)
        };
        let mut names = vec![0; strings.sh_size as usize];
        file.read_exact_at(&mut names, strings.sh_offset).ok()?;
        // SAFETY: it only reads what the kernel passed to the program.
        let entry = unsafe { libc::getauxval(libc::AT_ENTRY) };
        let bias = entry.wrapping_sub(header.e_entry);
        let function = |symbol: &Elf64_Sym| {
            let name = CStr::from_bytes_until_nul(names.get(symbol.st_name as usize..)?).ok()?;
            let name = name.to_str().ok().filter(|name| name.contains(super::NAME))?;
            let start = symbol.st_value.wrapping_add(bias) as usize;
            name.contains("5alloc4sync").then(|| start..start + symbol.st_size as usize)
        };
        Some(symbols.iter().filter_map(function).collect())
    }

    // The unwinder that std's panics use.
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: unsafe extern "C" fn(*mut c_void, *mut bool) -> c_int,
            found: *mut bool,
        ) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }

    pub(in super::super) fn is_dropping() -> bool {
        /// # Safety
        /// Only the unwinder calls it, with the flag that it was given.
        unsafe extern "C" fn visit(frame: *mut c_void, found: *mut bool) -> c_int {
            // SAFETY: by the contract.
            unsafe {
                let call = _Unwind_GetIP(frame).wrapping_sub(1);
                *found = FUNCTIONS.get().into_iter().flatten().any(|code| code.contains(&call));
                (*found).into()
            }
        }

        let mut found = false;
        // SAFETY: it reads this thread's own stack, and stops when `visit` returns other than 0.
        unsafe { _Unwind_Backtrace(visit, &raw mut found) };
        found
    }
}
