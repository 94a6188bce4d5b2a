//! What ours should reach on each workload, and whether it did.

use std::fmt;

use crate::contender::Role;
use crate::results::{Row, Score};

/// The kind of target that a workload has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Well ahead of every peer, and close to the hardware's floor.
    OneThread,
    /// Well ahead of every peer.
    ManyThreads,
    /// Level in throughput, with a far shorter worst wait than HikariCP's.
    SleepingHolds,
    /// Level in throughput, with shares as even as HikariCP's.
    EvenShares,
    /// Ahead of the async pools.
    AsyncTasks,
    /// Level in throughput, and each entry costs about what it does in a bag a tenth the size.
    Linear,
    /// Level in throughput.
    Parity,
    /// Far ahead of HikariDataSource and every other pool, and further still of r2d2.
    ConnectionPool,
}

/// What a check divides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Our rate over the best peer's.
    Throughput,
    /// Our rate over that of two locked instructions.
    Floor,
    /// HikariCP's worst wait over ours.
    WorstWait,
    /// Our evenness over HikariCP's.
    Evenness,
    /// Our rate over ours with a tenth of the entries.
    Scaling,
    /// Our rate over r2d2's.
    R2d2,
}

/// One ratio, held against its least allowed value.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    /// What is divided.
    pub measure: Measure,
    /// The least ratio that meets the target.
    pub least: f64,
    /// `None` if the other side of the ratio did not play.
    pub ratio: Option<f64>,
}

impl Check {
    /// A ratio that was not measured is not met.
    pub fn is_met(&self) -> bool {
        self.ratio.is_some_and(|ratio| ratio >= self.least)
    }
}

/// The checks on one of our scores. `rows` is the whole suite.
pub fn checks(ours: &Score, row: &Row, rows: &[Row]) -> Vec<Check> {
    let asymmetric = ours.contender.role == Role::Asymmetric;
    let faster = |measure, least, other: Option<&Score>| Check {
        measure,
        least,
        ratio: other.map(|other| ours.rate / other.rate),
    };
    let least = match row.target {
        Target::OneThread | Target::ManyThreads if asymmetric => 2.2,
        Target::OneThread => 1.2,
        Target::ManyThreads => 1.3,
        Target::SleepingHolds => 0.95,
        Target::AsyncTasks => 1.5,
        Target::ConnectionPool => 2.0,
        Target::EvenShares | Target::Linear | Target::Parity => 0.9,
    };
    let hikari = row.best(&[Role::Hikari]);
    let second = match row.target {
        Target::OneThread if !asymmetric => {
            Some(faster(Measure::Floor, 1.0 / 1.1, row.best(&[Role::Floor])))
        }
        Target::SleepingHolds => {
            let ratio = hikari.map(|hikari| hikari.worst_wait_nanos / ours.worst_wait_nanos);
            Some(Check { measure: Measure::WorstWait, least: 10.0, ratio })
        }
        Target::EvenShares => {
            let ratio = hikari.map(|hikari| ours.evenness / hikari.evenness);
            Some(Check { measure: Measure::Evenness, least: 1.0, ratio })
        }
        Target::Linear => tenth_of(row, rows)
            .map(|tenth| faster(Measure::Scaling, 1.0 / 1.5, tenth.named(ours.contender.name))),
        Target::ConnectionPool => Some(faster(Measure::R2d2, 4.0, row.named("r2d2"))),
        _ => None,
    };
    [faster(Measure::Throughput, least, row.best_peer())].into_iter().chain(second).collect()
}

fn tenth_of<'a>(row: &Row, rows: &'a [Row]) -> Option<&'a Row> {
    let (op, entries) = (row.workload.op, row.workload.entries);
    rows.iter().find(|other| other.workload.op == op && other.workload.entries * 10 == entries)
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Throughput => "rate / best peer's",
            Self::R2d2 => "rate / r2d2's",
            Self::Floor => "rate / floor",
            Self::WorstWait => "HikariCP's worst wait / ours",
            Self::Evenness => "evenness / HikariCP's",
            Self::Scaling => "rate / rate at a tenth the size",
        })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_met() { "met" } else { "**missed**" };
        match self.ratio {
            Some(ratio) => write!(f, "{ratio:.2} of {:.2}: {verdict}", self.least),
            None => f.write_str("not measured"),
        }
    }
}
