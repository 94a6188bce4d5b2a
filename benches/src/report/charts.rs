//! Line charts of throughput by threads, wait percentiles and the threads' shares.

use anyhow::Result;
use plotters::prelude::*;

use crate::contender::Role;
use crate::results::{Results, Row, Score};
use crate::workload::{Hold, Op};

/// One line for each contender, over evenly spaced labels.
pub(super) struct Chart {
    pub(super) name: String,
    pub(super) title: String,
    x_title: &'static str,
    x_labels: Vec<String>,
    y_axis: Axis,
    lines: Vec<Line>,
}

struct Line {
    name: &'static str,
    style: ShapeStyle,
    points: Vec<(usize, f64)>,
}

#[derive(Clone, Copy)]
enum Axis {
    Linear(&'static str),
    /// Its values are the base-10 logarithms of nanoseconds.
    LogTime,
}

/// Okabe and Ito's colours, which colour-blind readers can tell apart, and a grey.
const COLOURS: [u32; 9] =
    [0x0072b2, 0x56b4e9, 0xd55e00, 0x009e73, 0xe69f00, 0xcc79a7, 0x000000, 0x999999, 0xc9bc1f];

pub(super) fn all(results: &Results) -> Vec<Chart> {
    let borrows = || results.rows.iter().filter(|row| row.workload.op == Op::Borrow);
    let mut sizes: Vec<_> = borrows().map(|row| row.workload.entries).collect();
    sizes.sort_unstable();
    sizes.dedup();
    let mut charts = Vec::new();
    for entries in sizes {
        let in_series =
            |row: &&Row| (row.workload.entries, row.workload.hold) == (entries, Hold::Nothing);
        let rows: Vec<_> = borrows().filter(in_series).collect();
        if rows.len() > 2 {
            charts.push(throughput(results, &rows));
        }
    }
    let saturated = |hold| {
        borrows().filter(move |row| row.workload.hold == hold && row.workload.is_saturated())
    };
    charts.extend(saturated(Hold::Sleep).next().map(|row| waits(results, row)));
    charts.extend(saturated(Hold::Work).next_back().map(|row| shares(results, row)));
    charts
}

fn throughput(results: &Results, rows: &[&Row]) -> Chart {
    let entries = rows[0].workload.entries;
    Chart {
        name: format!("throughput-{entries}"),
        title: format!("Throughput on {entries} entries, no hold"),
        x_title: "threads",
        x_labels: rows.iter().map(|row| row.workload.threads.to_string()).collect(),
        y_axis: Axis::Linear("million cycles a second"),
        lines: lines(results, rows.len(), |name, x| Some(rows[x].named(name)?.rate / 1e6)),
    }
}

fn waits(results: &Results, row: &Row) -> Chart {
    const PERCENTILES: [f64; 7] = [50.0, 75.0, 90.0, 99.0, 99.9, 99.99, 100.0];
    let wait =
        |score: &Score, x: usize| score.waits.value_at_percentile(PERCENTILES[x]).max(1) as f64;
    Chart {
        name: "waits".to_owned(),
        title: format!("Wait for an entry: {}", row.workload),
        x_title: "percentile",
        x_labels: PERCENTILES.iter().map(f64::to_string).collect(),
        y_axis: Axis::LogTime,
        lines: lines(results, PERCENTILES.len(), |name, x| Some(wait(row.named(name)?, x).log10())),
    }
}

fn shares(results: &Results, row: &Row) -> Chart {
    let threads = row.workload.threads;
    Chart {
        name: "shares".to_owned(),
        title: format!("Each thread's share: {}", row.workload),
        x_title: "thread, from least served to most",
        x_labels: (1..=threads).map(|rank| rank.to_string()).collect(),
        y_axis: Axis::Linear("cycles over an even share"),
        lines: lines(results, threads, |name, x| Some(row.named(name)?.shares[x])),
    }
}

fn lines(results: &Results, width: usize, y: impl Fn(&str, usize) -> Option<f64>) -> Vec<Line> {
    let pools = results.contenders.iter().filter(|contender| contender.role != Role::Floor);
    let lines = pools.zip(COLOURS.into_iter().cycle()).map(|(pool, colour)| {
        let [_, red, green, blue] = colour.to_be_bytes();
        let style =
            RGBColor(red, green, blue).stroke_width(if pool.role.is_ours() { 4 } else { 2 });
        let points = (0..width).filter_map(|x| Some((x, y(pool.name, x)?))).collect();
        Line { name: pool.name, style, points }
    });
    lines.filter(|line| !line.points.is_empty()).collect()
}

impl Chart {
    pub(super) fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&SVGBackend::with_string(&mut svg, (760, 400)).into_drawing_area())?;
        Ok(svg)
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, plotters::coord::Shift>) -> Result<()> {
        let font = |size| ("sans-serif", size).into_font();
        area.fill(&WHITE)?;
        let (plot, legend) = area.split_horizontally(630);
        let values = self.lines.iter().flat_map(|line| &line.points).map(|&(_, y)| y);
        let top = values.fold(1.0, f64::max);
        let (y_range, y_title) = match self.y_axis {
            Axis::Linear(title) => (0.0..top * 1.05, title),
            Axis::LogTime => (1.0..top.ceil().max(2.0), "wait"),
        };
        let y_label = |&y: &f64| match self.y_axis {
            Axis::Linear(_) => format!("{}", (y * 100.0).round() / 100.0),
            Axis::LogTime => {
                format!("{:.0?}", std::time::Duration::from_nanos(10f64.powf(y) as u64))
            }
        };
        let mut chart = ChartBuilder::on(&plot)
            .caption(&self.title, font(22))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(70)
            .build_cartesian_2d(0..self.x_labels.len() - 1, y_range)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .x_labels(self.x_labels.len().min(12))
            .x_label_formatter(&|&x| self.x_labels[x].clone())
            .y_label_formatter(&y_label)
            .x_desc(self.x_title)
            .y_desc(y_title)
            .label_style(font(16))
            .draw()?;
        for (line, y) in self.lines.iter().zip((60..).step_by(24)) {
            chart.draw_series(LineSeries::new(line.points.iter().copied(), line.style))?;
            legend.draw(&PathElement::new([(0, y), (24, y)], line.style))?;
            legend.draw(&Text::new(line.name, (32, y - 6), font(16)))?;
        }
        Ok(area.present()?)
    }
}
