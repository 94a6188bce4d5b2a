//! All of `std`, with the atomics, locks, threads and clocks of [`bagcheck_sync`].
//!
//! A crate that depends on it under the name `std` is checked with no change to its source:
//!
//! ```toml
//! [features]
//! model = ["dep:std"]
//!
//! [dependencies]
//! std = { package = "bagcheck-std", git = "URL", optional = true }
//! ```
//!
//! Outside a model the stand-ins run on real threads and real time. [`bagcheck_sync`] lists how they
//! differ from std's. What has no stand-in in [`sync`], [`thread`] or [`time`] is left out, so using
//! it does not compile. `bagcheck-core` does the same for `core::` paths.
//!
//! # `Arc`
//!
//! Stable Rust allows `self: &Arc<Self>`, `Arc<dyn Trait>` and `Waker::from` only on std's own `Arc`,
//! so that is the one here. The search reads its counts after each stretch of code between two shared
//! operations. So the last owner is ordered after the others, and any owner may be the last. But no
//! thread switches within such a stretch, as between a `strong_count` and the drop that follows it.
//!
//! # Features
//!
//! | Feature | Does |
//! |---|---|
//! | `allocator`, on by default | Declares the global allocator, which is how `Arc`s are found. Without it std's `Arc` orders nothing, and the keys of a `HashMap` differ from run to run |
//! | `arc` | Makes `Arc` and `Weak` [the model's own](bagcheck_sync::Arc). Each of their operations is then a step, but the three uses above do not compile |

#[doc(no_inline)]
pub use std::*;

pub use bagcheck_sync::thread_local;

pub mod prelude;
pub mod sync;
pub mod thread;
pub mod time;

/// The real `std`, for what a test keeps outside its model, such as a set of outcomes.
pub mod real {
    #[doc(no_inline)]
    pub use std::*;
}

/// Stands in for `std::hint`.
pub mod hint {
    #[doc(no_inline)]
    pub use std::hint::*;

    pub use bagcheck_sync::hint::spin_loop;
}

#[cfg(feature = "allocator")]
#[global_allocator]
static ALLOCATOR: bagcheck_sync::engine::heap::Watcher = bagcheck_sync::engine::heap::Watcher;
