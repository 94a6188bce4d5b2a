//! The two pools that docs/GUIDE.md puts through bagcheck.

pub mod blocking;
pub mod future;

#[cfg(feature = "model")]
use bagcheck_sync as sync;
#[cfg(not(feature = "model"))]
use std::sync;
