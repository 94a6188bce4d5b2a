//! The pool's instruments in the `metrics` facade.

use metrics::{Counter, Gauge, Histogram, counter, gauge, histogram};

use super::Stats;
use crate::sync::pool::Instant;

#[derive(Clone, Copy)]
pub(in crate::pool) struct Timer(Instant);

impl Timer {
    pub(super) fn start() -> Self {
        Self(Instant::now())
    }
}

type Reading = fn(&Stats) -> usize;

const GAUGES: [(&str, Reading); 6] = [
    ("pool_connections_max", |stats| stats.max_size),
    ("pool_connections_open", |stats| stats.open),
    ("pool_connections_active", |stats| stats.active),
    ("pool_connections_idle", |stats| stats.idle),
    ("pool_connections_hung", |stats| stats.hung),
    ("pool_callers_pending", |stats| stats.pending),
];

pub(super) struct Meters {
    acquire: Histogram,
    usage: Histogram,
    timeouts: Counter,
    gauges: [(Gauge, Reading); GAUGES.len()],
}

impl Meters {
    /// Registers with the recorder that is installed now.
    pub(super) fn new(pool: &str) -> Self {
        let labels = [("pool", pool.to_owned())];
        Self {
            acquire: histogram!("pool_acquire_seconds", &labels),
            usage: histogram!("pool_usage_seconds", &labels),
            timeouts: counter!("pool_timeouts_total", &labels),
            gauges: GAUGES.map(|(name, reading)| (gauge!(name, &labels), reading)),
        }
    }

    pub(super) fn lent(&self, asked: Timer) -> Timer {
        let lent = Timer::start();
        self.acquire.record(lent.0 - asked.0);
        lent
    }

    pub(super) fn returned(&self, lent: Timer) {
        self.usage.record(lent.0.elapsed());
    }

    pub(super) fn timed_out(&self) {
        self.timeouts.increment(1);
    }

    pub(super) fn publish(&self, stats: impl FnOnce() -> Stats) {
        let stats = stats();
        self.gauges.iter().for_each(|(gauge, reading)| gauge.set(reading(&stats) as f64));
    }
}
