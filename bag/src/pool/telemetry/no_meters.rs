//! Stands in for the instruments when the `metrics` feature is off, and reads no clock.

use super::Stats;

#[derive(Clone, Copy)]
pub(in crate::pool) struct Timer;

impl Timer {
    #[inline]
    pub(super) fn start() -> Self {
        Self
    }
}

pub(super) struct Meters;

impl Meters {
    pub(super) fn new(_pool: &str) -> Self {
        Self
    }

    #[inline]
    pub(super) fn lent(&self, _asked: Timer) -> Timer {
        Timer
    }

    #[inline]
    pub(super) fn returned(&self, _lent: Timer) {}

    pub(super) fn timed_out(&self) {}

    pub(super) fn publish(&self, _stats: impl FnOnce() -> Stats) {}
}
