//! The three tables: targets, throughput, and waits.

use std::time::Duration;

use comfy_table::{Table, presets};

use crate::results::{Results, Row, Score};
use crate::target::{self, Check, Measure};

fn table<'a>(header: impl IntoIterator<Item = &'a str>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(Vec::from_iter(header));
    table
}

/// Each check of each of our builds, after a count of those that were met.
pub(super) fn targets(results: &Results) -> String {
    let ours = || results.contenders.iter().filter(|c| c.role.is_ours()).map(|c| c.name);
    let mut table = table(["Workload", "Ratio", "Best peer"].into_iter().chain(ours()));
    let (mut met, mut all) = (0, 0);
    for row in &results.rows {
        let scores = ours().filter_map(|name| row.named(name));
        let checks: Vec<_> = scores.map(|ours| target::checks(ours, row, &results.rows)).collect();
        met += checks.iter().flatten().filter(|check| check.is_met()).count();
        all += checks.iter().flatten().count();
        for measure in checks.iter().take(1).flatten().map(|check| check.measure) {
            let peer = row.best_peer().filter(|_| measure == Measure::Throughput);
            let peer = peer.map_or("", |peer| peer.contender.name).to_owned();
            let cell = |checks: &Vec<Check>| {
                let check = checks.iter().find(|check| check.measure == measure);
                check.map(Check::to_string).unwrap_or_default()
            };
            let labels = [row.workload.to_string(), measure.to_string(), peer];
            table.add_row(labels.into_iter().chain(checks.iter().map(cell)));
        }
    }
    format!("{met} of {all} are met. A cell gives the measured ratio, then its target.\n\n{table}")
}

pub(super) fn rates(results: &Results) -> Table {
    let names = || results.contenders.iter().map(|contender| contender.name);
    let mut table = table(["Workload"].into_iter().chain(names()).chain(["Spread"]));
    for row in &results.rows {
        let rate = |name| row.named(name).map(|score| digits(score.rate / 1e6)).unwrap_or_default();
        let cells = [row.workload.to_string()].into_iter().chain(names().map(rate));
        table.add_row(cells.chain([format!("{:.0}%", 100.0 * spread(row))]));
    }
    table
}

/// The widest spread among the scores that the row's ratios are made of.
fn spread(row: &Row) -> f64 {
    let ours = row.scores.iter().filter(|score| score.contender.role.is_ours());
    ours.chain(row.best_peer()).map(|score| score.spread).fold(0.0, f64::max)
}

pub(super) fn waits(results: &Results) -> Table {
    let header = ["Workload", "Pool", "p50", "p99", "p99.9", "Worst", "Shares", "Evenness"];
    let mut table = table(header.into_iter().chain(["CPU per cycle"]));
    let rows = results.rows.iter().filter(|row| row.workload.hold.times_waits());
    for row in rows.filter(|row| row.workload.is_saturated()) {
        for score @ Score { shares, .. } in &row.scores {
            let wait = |part| time(score.waits.value_at_quantile(part) as f64);
            table.add_row([
                row.workload.to_string(),
                score.contender.name.to_owned(),
                wait(0.5),
                wait(0.99),
                wait(0.999),
                time(score.worst_wait_nanos),
                format!("{:.2} to {:.2}", shares[0], shares[shares.len() - 1]),
                format!("{:.3}", score.evenness),
                time(score.cpu_nanos),
            ]);
        }
    }
    table
}

/// Three significant digits.
fn digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

fn time(nanos: f64) -> String {
    format!("{:.1?}", Duration::from_nanos(nanos as u64))
}
