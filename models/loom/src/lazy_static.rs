//! Statics that are made at first use in each run, and dropped at its end.

use std::fmt;
use std::rc::Rc;

use bagcheck_sync::OnceLock;
pub use bagcheck_sync::thread::{AccessError, panicking, yield_now};

/// What [`lazy_static!`](crate::lazy_static!) declares.
pub struct Lazy<T> {
    #[doc(hidden)]
    pub init: fn() -> T,
    #[doc(hidden)]
    pub _p: std::marker::PhantomData<fn(T)>,
}

impl<T: 'static> Lazy<T> {
    /// The current run's value. As in loom, the reference must not be kept past the run.
    #[track_caller]
    pub fn get(&'static self) -> &'static T {
        let cell = bagcheck_explore::per_run(self, OnceLock::new);
        // SAFETY: the run keeps the cell until none of its threads can go on. That the reference
        // does not leave the run is a rule of loom's API, which no signature can enforce.
        unsafe { &*Rc::as_ptr(&cell) }.get_or_init(self.init)
    }
}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").finish_non_exhaustive()
    }
}

/// Stands in for `lazy_static::lazy_static!`.
#[macro_export]
macro_rules! lazy_static {
    ($($(#[$meta:meta])* $vis:vis static ref $name:ident: $t:ty = $init:expr;)*) => {$(
        $(#[$meta])*
        #[allow(non_camel_case_types, dead_code, missing_copy_implementations)]
        $vis struct $name {
            _private: (),
        }

        #[doc(hidden)]
        $vis static $name: $name = $name { _private: () };

        impl ::core::ops::Deref for $name {
            type Target = $t;

            #[track_caller]
            fn deref(&self) -> &$t {
                static __LAZY: $crate::lazy_static::Lazy<$t> =
                    $crate::lazy_static::Lazy { init: || $init, _p: ::core::marker::PhantomData };
                __LAZY.get()
            }
        }
    )*};
}
