//! std's preludes, with the model's `thread_local!`. The compiler imports the one for a crate's
//! edition from whatever is called `std`.

macro_rules! preludes {
    ($($edition:ident)*) => {$(
        #[doc = concat!("Stands in for `std::prelude::", stringify!($edition), "`.")]
        pub mod $edition {
            #[doc(no_inline)]
            pub use std::prelude::$edition::*;

            pub use bagcheck_sync::thread_local;
        }
    )*};
}

preludes!(v1 rust_2015 rust_2018 rust_2021 rust_2024);
