//! Remembers where each connection was borrowed, to report those that are held too long.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::time::Nanos;
use crate::sync::Locked;

/// A connection that has been held for longer than the pool's leak threshold.
#[derive(Clone, Copy, Debug, Hash)]
#[non_exhaustive]
pub struct Leak {
    /// The call that borrowed it.
    pub location: &'static Location<'static>,
    /// How long it has been held so far.
    pub held_for: Duration,
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { location, held_for } = self;
        write!(f, "the connection borrowed at {location} has been held for {held_for:.1?}")
    }
}

pub(super) type LeakHook = Box<dyn Fn(&Leak) + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct LoanId(u64);

#[derive(Hash)]
struct Loan {
    location: &'static Location<'static>,
    since: Nanos,
    reported: bool,
}

pub(super) struct Leaks {
    threshold: Duration,
    loans: Locked<BTreeMap<LoanId, Loan>>,
}

impl Leaks {
    pub(super) fn new(threshold: Duration) -> Self {
        Self { threshold, loans: Locked::new(BTreeMap::new()) }
    }

    pub(super) fn lend(&self, location: &'static Location<'static>, since: Nanos) -> LoanId {
        self.loans.with(|loans| {
            let id = LoanId(loans.last_key_value().map_or(0, |(newest, _)| newest.0 + 1));
            loans.insert(id, Loan { location, since, reported: false });
            id
        })
    }

    pub(super) fn end(&self, loan: LoanId) {
        self.loans.with(|loans| _ = loans.remove(&loan));
    }

    /// The loans that have passed the threshold since the last call.
    pub(super) fn overdue(&self, now: Nanos) -> Vec<Leak> {
        let report_once = |loan: &mut Loan| {
            let held_for = now.since(loan.since);
            let is_news = held_for >= self.threshold && !loan.reported;
            loan.reported |= is_news;
            is_news.then_some(Leak { location: loan.location, held_for })
        };
        self.loans.with(|loans| loans.values_mut().filter_map(report_once).collect())
    }
}
