//! The two pools that docs/GUIDE.md puts through bagcheck.

pub mod blocking;
pub mod future;
