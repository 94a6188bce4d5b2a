//! A light and a heavy fence, such as a compiler fence and `membarrier(2)`.
//!
//! `explore` models the pair. Every other engine takes both for SeqCst fences.

use std::panic::Location;

use crate::engine::{self, Fence};

/// Whether the heavy fence works, which under a model it always does.
pub fn available() -> bool {
    true
}

/// Orders like a SeqCst fence against a [`heavy_fence`], and not at all against anything else.
#[track_caller]
pub fn light_fence() {
    engine::current().fence(Fence::Light, Location::caller());
}

/// A SeqCst fence that also orders against every [`light_fence`].
#[track_caller]
pub fn heavy_fence() {
    engine::current().fence(Fence::Heavy, Location::caller());
}

/// Whether it is time to go back to light fences. A model tries both answers every time.
#[track_caller]
pub fn calm_is_due() -> bool {
    engine::current().choose(2, Location::caller()) == 1
}
