//! Makes text safe to print, and fits it to a width.

/// How many columns a report has.
pub(super) const WIDTH: usize = 80;

/// Keeps the words of the code under test from acting on a terminal or a CI log.
pub fn plain(text: &str) -> String {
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
