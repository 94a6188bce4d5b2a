//! A crate with no prelude of std's, and examples in each edition. All name the model's types.
//!
//! ```edition2015
//! #[macro_use]
//! extern crate bagcheck_std_user;
//! use std::prelude::v1::*;
//!
//! fn main() {
//!     every_kind_of_path!();
//!     let _: ::std::sync::Mutex<u8> = std::sync::Mutex::new(0);
//!     let formatted = std::panic::catch_unwind(|| panic!(7)).unwrap_err();
//!     assert!(formatted.is::<i32>());
//! }
//! ```
//!
//! ```edition2018
//! bagcheck_std_user::every_kind_of_path!();
//! // The 2021 prelude would make this call ambiguous.
//! trait Own: Sized { fn try_into(self) -> u8 { 3 } }
//! impl Own for u32 {}
//! assert_eq!(1u32.try_into(), 3);
//! ```
//!
//! ```edition2021
//! use std::prelude::rust_2021::*;
//!
//! bagcheck_std_user::every_kind_of_path!();
//! assert_eq!(u8::try_from(1u32), Ok(1));
//! ```
//!
//! ```edition2024
//! bagcheck_std_user::every_kind_of_path!();
//! let _: &dyn Future<Output = ()> = &async {};
//! ```

#![no_std]

extern crate alloc;
#[macro_use]
extern crate std;

use alloc::sync::Arc;
use core::cell::Cell;
use core::sync::atomic::{AtomicBool, Ordering};

/// Uses the prelude, its macros and the derives, as the calling crate sees them.
#[macro_export]
macro_rules! every_kind_of_path {
    () => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        struct Derived(u8);

        thread_local!(static LOCAL: Vec<Derived> = vec![Derived::default()]);
        let key: &'static $crate::ModelledKey<_> = &LOCAL;
        assert_eq!(key.with(|local| format!("{:?}", local)), "[Derived(0)]".to_string());
        assert!(matches!(Some(Box::new(line!())), Some(_)));
        assert!(std::panic::catch_unwind(|| -> () { std::panic!("{}", 1) }).is_err());
        assert_eq!(std::any::type_name_of_val(&LOCAL).split(':').next(), Some("bagcheck_sync"));
    };
}

/// What a `thread_local!` must make.
pub type ModelledKey<T> = std::thread::LocalKey<T>;

thread_local!(static LOCKS_TAKEN: Cell<u8> = const { Cell::new(0) });

/// How many locks the calling thread has taken.
pub fn locks_taken() -> u8 {
    LOCKS_TAKEN.get()
}

/// A lock that is written against `core` and `alloc`.
#[derive(Clone, Debug, Default)]
pub struct SpinLock(Arc<AtomicBool>);

impl SpinLock {
    /// Runs `f` under the lock, which it then opens with this ordering.
    pub fn with(&self, opening: Ordering, f: impl FnOnce()) {
        while self.0.swap(true, Ordering::Acquire) {
            ::core::hint::spin_loop();
        }
        LOCKS_TAKEN.set(locks_taken() + 1);
        f();
        self.0.store(false, opening);
    }
}
