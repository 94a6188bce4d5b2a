//! A counterexample as plain text, 80 columns wide.

use std::fmt::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

use super::{Counterexample, Race, Row, RowKind, Trace};

const WIDTH: usize = 80;
/// Room for a step's number.
const GUTTER: usize = 4;
/// With more threads than fit side by side, the columns overlap. Only one has text on any line.
const NARROWEST: usize = 23;

/// Keeps a subject's own words from acting on a terminal or a CI log.
pub(crate) fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Lines of at most `width`, the first after `first` and the others after `rest`. A name with
/// hyphens in it stays whole.
pub(super) fn lines(text: &str, width: usize, first: &str, rest: &str) -> Vec<String> {
    let options = textwrap::Options::new(width).initial_indent(first).subsequent_indent(rest);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&plain(text), options).into_iter().map(String::from).collect()
}

/// Wraps `text` to 80 columns, with `first` before its first line and `rest` before the others.
pub fn paragraph(text: &str, first: &str, rest: &str) -> String {
    lines(text, WIDTH, first, rest).join("\n") + "\n"
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { saved, trace } = self;
        f.write_str(&paragraph(&saved.violation.to_string(), "", "  "))?;
        let entries = if saved.entries == 1 { "entry" } else { "entries" };
        let setting =
            format!("{} on {} {entries}, {} memory", saved.subject, saved.entries, saved.memory);
        f.write_str(&paragraph(&saved.scenario, "\n  scenario  ", "            "))?;
        f.write_str(&paragraph(&setting, "  subject   ", "            "))?;
        if let Some(weakening) = &saved.weakening {
            f.write_str(&paragraph(&weakening.to_string(), "  weakened  ", "            "))?;
        }
        if trace.rows.is_empty() {
            return writeln!(f, "\nThis happens while the subject is being set up.");
        }
        writeln!(f, "\nCalls")?;
        Table::new(trace).draw(f, calls(trace))?;
        writeln!(f, "\nSteps")?;
        Table::new(trace).draw(f, trace.rows.iter().zip(1..).map(step))?;
        trace.race.iter().try_for_each(|race| explain(f, trace, race))
    }
}

/// What to draw in one thread's column: the row's number, and some paragraphs.
struct Cell {
    number: usize,
    thread: u32,
    indent: &'static str,
    paragraphs: Vec<String>,
}

/// Calls and their answers. One that nothing interrupts takes a single line.
fn calls(trace: &Trace) -> impl Iterator<Item = Cell> {
    let rows = trace.rows.iter().zip(1..).collect_vec();
    let mut cells = Vec::new();
    for (thread, turn) in &rows.into_iter().chunk_by(|(row, _)| row.thread) {
        let mut turn = turn.filter(|(row, _)| row.kind != RowKind::Step).peekable();
        while let Some((row, number)) = turn.next() {
            let end =
                turn.next_if(|(next, _)| row.kind == RowKind::Call && next.kind == RowKind::Return);
            let text = match (row.kind, end) {
                (_, Some((end, _))) => format!(
                    "{}{}",
                    row.text,
                    end.text.replace("returns ", " -> ").replace("returns", "")
                ),
                (RowKind::Call, None) => format!("{} ...", row.text),
                _ => format!("... {}", row.text),
            };
            cells.push(Cell { number, thread, indent: "", paragraphs: vec![text] });
        }
    }
    cells.into_iter()
}

fn step((row, number): (&Row, usize)) -> Cell {
    let indent = if matches!(row.kind, RowKind::Call | RowKind::Return) { "" } else { " " };
    let text =
        row.place.as_ref().map_or(row.text.clone(), |place| format!("{} ({place})", row.text));
    Cell {
        number,
        thread: row.thread,
        indent,
        paragraphs: [text].into_iter().chain(row.note.clone()).collect(),
    }
}

struct Table<'a> {
    trace: &'a Trace,
    /// From the start of one column to the start of the next.
    stride: usize,
    width: usize,
}

impl<'a> Table<'a> {
    fn new(trace: &'a Trace) -> Self {
        let (room, count) = (WIDTH - GUTTER, trace.columns.len());
        let width = (room / count).max(NARROWEST + 2);
        Self { trace, stride: ((room - width) / (count - 1).max(1)).min(width), width }
    }

    fn draw(&self, f: &mut impl Write, cells: impl Iterator<Item = Cell>) -> fmt::Result {
        let stride = self.stride;
        let title = |title: &str| {
            let title = if title.len() + 2 < stride || stride == 0 {
                title
            } else {
                title.rsplit(' ').next().unwrap_or(title)
            };
            format!("{:stride$}", format!("| {title}"))
        };
        let titles = self.trace.columns.iter().map(|column| title(&column.title)).join("");
        writeln!(f, "{:GUTTER$}{}", "", titles.trim_end())?;
        for Cell { number, thread, indent, paragraphs } in cells {
            let column =
                self.trace.columns.iter().take_while(|column| column.thread != thread).count();
            let rest = format!("{indent}  ");
            // Columns that sit side by side need a gap before the next one's rail.
            let room = self.width - 2 - usize::from(stride == self.width);
            let wrapped = paragraphs.iter().enumerate().flat_map(|(nth, text)| {
                lines(text, room, if nth == 0 { indent } else { &rest }, &rest)
            });
            for (nth, text) in wrapped.enumerate() {
                let mut line = if nth == 0 { format!("{number:>3} ") } else { " ".repeat(GUTTER) };
                for other in 0..self.trace.columns.len() {
                    if let Some(gap) = (GUTTER + other * stride).checked_sub(line.chars().count()) {
                        write!(line, "{:gap$}|", "")?;
                    }
                    if other == column {
                        write!(line, " {text} ")?;
                    }
                }
                writeln!(f, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }
}

fn explain(f: &mut impl Write, trace: &Trace, race: &Race) -> fmt::Result {
    writeln!(f, "\nThese two accesses race:")?;
    race.first.into_iter().chain([race.second]).try_for_each(|number| cite(f, trace, number))?;
    if let Some((write, read)) = race.pair {
        writeln!(f, "This write and this read lie between them, and fail to order them:")?;
        [write, read].into_iter().try_for_each(|number| cite(f, trace, number))?;
    }
    f.write_str(&paragraph(&race.reason, "", ""))
}

/// One row, with its line of source if that is at hand.
fn cite(f: &mut impl Write, trace: &Trace, number: usize) -> fmt::Result {
    let row = &trace.rows[number - 1];
    f.write_str(&paragraph(
        &format!("step {number}, thread {}: {}", row.thread, row.text),
        "  ",
        "    ",
    ))?;
    let Some(place) = &row.place else { return Ok(()) };
    let Some(line) = place.text() else { return writeln!(f, "    at {place}") };
    let start =
        line.char_indices().nth(place.column.saturating_sub(1) as usize).map_or(0, |(at, _)| at);
    let length = line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
    let snippet = Snippet::source(&line).line_start(place.line as usize).path(place.real_path());
    let snippet = snippet.annotation(AnnotationKind::Primary.span(start..start + length));
    let drawn = Renderer::plain()
        .term_width(WIDTH - 4)
        .render(&[Group::with_level(Level::ERROR).element(snippet)]);
    writeln!(f, "{}", textwrap::indent(&drawn, "  "))
}
