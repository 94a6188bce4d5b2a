//! A trace as plain text, 80 columns wide.

use std::fmt::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::sources::Sources;
use super::trace::{Race, Row, RowKind, Trace};
use super::wrap::{WIDTH, lines, paragraph};

/// Room for a step's number, at the least.
const DIGITS: usize = 3;
/// With more threads than fit side by side, the columns overlap. Only one has text on any line.
const NARROWEST: usize = 23;

/// Writes the calls if there are any, the steps, and the race. The trace must have a row.
pub(super) fn write<B>(f: &mut impl Write, trace: &Trace<B>) -> fmt::Result {
    if trace.rows.iter().any(|row| row.kind == RowKind::Call) {
        writeln!(f, "\nCalls")?;
        Table::new(trace).draw(f, calls(trace))?;
    }
    writeln!(f, "\nSteps")?;
    Table::new(trace).draw(f, trace.rows.iter().zip(1..).map(step))?;
    trace.race.iter().try_for_each(|race| explain(f, trace, race))
}

/// What to draw in one thread's column: the row's number, and some paragraphs.
struct Cell {
    number: usize,
    thread: u32,
    indent: &'static str,
    paragraphs: Vec<String>,
}

/// Calls and their answers. One that nothing interrupts takes a single line.
fn calls<B>(trace: &Trace<B>) -> impl Iterator<Item = Cell> {
    let rows: Vec<(&Row<B>, usize)> = trace.rows.iter().zip(1..).collect();
    let mut cells = Vec::new();
    for turn in rows.chunk_by(|(a, _), (b, _)| a.thread == b.thread) {
        let mut turn = turn.iter().filter(|(row, _)| row.kind != RowKind::Step).peekable();
        while let Some(&(row, number)) = turn.next() {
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
            cells.push(Cell { number, thread: row.thread, indent: "", paragraphs: vec![text] });
        }
    }
    cells.into_iter()
}

fn step<B>((row, number): (&Row<B>, usize)) -> Cell {
    let indent = if matches!(row.kind, RowKind::Call | RowKind::Return) { "" } else { " " };
    let paragraphs = [row.placed_text()].into_iter().chain(row.note.clone()).collect();
    Cell { number, thread: row.thread, indent, paragraphs }
}

struct Table<'a, B> {
    trace: &'a Trace<B>,
    /// Where the first column starts.
    gutter: usize,
    /// From the start of one column to the start of the next.
    stride: usize,
    width: usize,
}

impl<'a, B> Table<'a, B> {
    fn new(trace: &'a Trace<B>) -> Self {
        let gutter = trace.rows.len().to_string().len().max(DIGITS) + 1;
        let (room, count) = (WIDTH - gutter, trace.columns.len());
        let width = (room / count).max(NARROWEST + 2);
        Self { trace, gutter, stride: ((room - width) / (count - 1).max(1)).min(width), width }
    }

    fn draw(&self, f: &mut impl Write, cells: impl Iterator<Item = Cell>) -> fmt::Result {
        let Self { gutter, stride, .. } = *self;
        let title = |title: &str| {
            let title = if title.len() + 2 < stride || stride == 0 {
                title
            } else {
                title.rsplit(' ').next().unwrap_or(title)
            };
            format!("{:stride$}", format!("| {title}"))
        };
        let titles: String = self.trace.columns.iter().map(|column| title(&column.title)).collect();
        writeln!(f, "{:gutter$}{}", "", titles.trim_end())?;
        for Cell { number, thread, indent, paragraphs } in cells {
            let (column, rest) = (self.trace.position(thread), format!("{indent}  "));
            // Columns that sit side by side need a gap before the next one's rail.
            let room = self.width - 2 - usize::from(stride == self.width);
            let wrapped = paragraphs.iter().enumerate().flat_map(|(nth, text)| {
                lines(text, room, if nth == 0 { indent } else { &rest }, &rest)
            });
            for (nth, text) in wrapped.enumerate() {
                let number = if nth == 0 { format!("{number} ") } else { String::new() };
                let mut line = format!("{number:>gutter$}");
                for other in 0..self.trace.columns.len() {
                    if let Some(gap) = (gutter + other * stride).checked_sub(line.chars().count()) {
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

fn explain<B>(f: &mut impl Write, trace: &Trace<B>, race: &Race) -> fmt::Result {
    let sources = &mut Sources::default();
    writeln!(f, "\nThese two accesses race:")?;
    for number in race.first.into_iter().chain([race.second]) {
        cite(f, trace, number, sources)?;
    }
    if let Some((write, read)) = race.pair {
        writeln!(f, "This write and this read lie between them, and fail to order them:")?;
        [write, read].into_iter().try_for_each(|number| cite(f, trace, number, sources))?;
    }
    f.write_str(&paragraph(&race.reason, "", ""))
}

/// One row, with its line of source if that is at hand.
fn cite<B>(
    f: &mut impl Write,
    trace: &Trace<B>,
    number: usize,
    sources: &mut Sources,
) -> fmt::Result {
    let row = &trace.rows[number - 1];
    let thread = trace.columns[trace.position(row.thread)].mention();
    f.write_str(&paragraph(&format!("step {number}, {thread}: {}", row.text), "  ", "    "))?;
    let Some(place) = &row.place else { return Ok(()) };
    let Some(line) = sources.lines_to(place).and_then(<[String]>::last) else {
        return writeln!(f, "    at {place}");
    };
    let start =
        line.char_indices().nth(place.column.saturating_sub(1) as usize).map_or(0, |(at, _)| at);
    let length = line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
    let snippet = Snippet::source(line).line_start(place.line as usize).path(place.real_path());
    let snippet = snippet.annotation(AnnotationKind::Primary.span(start..start + length));
    let drawn = Renderer::plain()
        .term_width(WIDTH - 4)
        .render(&[Group::with_level(Level::ERROR).element(snippet)]);
    writeln!(f, "{}", textwrap::indent(&drawn, "  "))
}
