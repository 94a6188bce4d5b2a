//! All of `core`, with the atomics and the `spin_loop` of [`bagcheck_std`].
//!
//! A crate that writes `core::` paths, with or without `#![no_std]`, depends on it under that name:
//!
//! ```toml
//! core = { package = "bagcheck-core", git = "URL", optional = true }
//! ```

pub use core::*;

pub use bagcheck_std::hint;

/// Stands in for `core::sync`.
pub mod sync {
    pub use bagcheck_std::sync::atomic;
}
