//! Guesses what the source calls an object, from the text before a call.
//!
//! Each function takes the lines as far as the call's, and the call's column.

/// How many lines a binding may stand above the constructor that it is for.
const MOST_LINES_ABOVE: usize = 3;

/// The variable, static or field that a constructor's value is for.
pub(super) fn bound_name(lines: &[String], column: u32) -> Option<String> {
    let mut before = before(lines, column);
    let above = lines.iter().rev().skip(1).take(MOST_LINES_ABOVE);
    let mut above = above.take_while(|line| line.trim_end().ends_with(['=', '(', '[', ':']));
    loop {
        let text = before.replace("::", " ").replace("=>", " ").replace("const {", " ");
        if let Some(name) = declared(&text).or_else(|| assigned(&text)) {
            return Some(name.into());
        }
        before = format!("{} {before}", above.next()?);
    }
}

/// The variable or field that a method is called on.
pub(super) fn receiver(lines: &[String], column: u32) -> Option<String> {
    let before = before(lines, column);
    let last = before.strip_suffix('.')?.rsplit(|c| !is_part_of_name(c)).next()?;
    name(last).filter(|&name| name != "self").map(String::from)
}

fn before(lines: &[String], column: u32) -> String {
    let line = lines.last().map_or("", String::as_str);
    line.chars().take(column.saturating_sub(1) as usize).collect()
}

fn is_part_of_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn name(text: &str) -> Option<&str> {
    let text = text.trim().trim_start_matches("mut ").trim_start_matches("ref ");
    let begins_well = text.starts_with(|c: char| !c.is_numeric());
    (begins_well && text.chars().all(is_part_of_name)).then_some(text)
}

/// The name in the last `let`, `static` or `const`, unless a brace has opened since.
fn declared(text: &str) -> Option<&str> {
    let text = text.rsplit('{').next()?;
    let keywords =
        ["let ", "static ", "const "].into_iter().flat_map(|key| text.match_indices(key));
    let is_whole = |at: usize| !text[..at].ends_with(|c| is_part_of_name(c) || "'*".contains(c));
    let (at, keyword) = keywords.filter(|&(at, _)| is_whole(at)).max()?;
    let (left, value) = text[at + keyword.len()..].split_once('=')?;
    let pattern = left.split(':').next()?.trim();
    match pattern.strip_prefix('(').and_then(|names| names.strip_suffix(')')) {
        Some(names) => name(names.split(',').nth(open_element(value)?)?),
        None => name(pattern),
    }
}

/// Which element of a tuple is being written where its text ends.
fn open_element(tuple: &str) -> Option<usize> {
    let (mut depth, mut commas) = (0, 0);
    for c in tuple.trim_start().strip_prefix('(')?.chars() {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        commas += usize::from(c == ',' && depth == 0);
    }
    Some(commas)
}

/// The name in the last `name:` or `name =`.
fn assigned(text: &str) -> Option<&str> {
    let (left, _) = text.rsplit_once([':', '='])?;
    name(left.trim_end().rsplit(' ').next()?.trim_start_matches("self."))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks about the call that would follow `source`.
    fn ask(question: fn(&[String], u32) -> Option<String>, source: &str) -> Option<String> {
        let lines: Vec<String> = source.lines().map(String::from).collect();
        question(&lines, lines.last().unwrap().chars().count() as u32 + 1)
    }

    #[test]
    fn a_constructor_is_named_after_its_binding() {
        for (source, name) in [
            ("    let mut größe: AtomicU8 = ", Some("größe")),
            ("let flag = std::sync::Arc::new(", Some("flag")),
            ("let a = X::new(); let b = Arc::new(", Some("b")),
            ("let (a, b) = (Arc::new(X::new(1, 2)), Arc::new(", Some("b")),
            ("let flag =\n    Arc::new(\n        ", Some("flag")),
            ("let done = other();\n    ", None),
            ("pub(crate) static READY: AtomicBool = ", Some("READY")),
            ("static SLOTS: [AtomicU8; 4] = [const { ", Some("SLOTS")),
            ("lazy_static! { static ref NAMES: Mutex<&'static str> = ", Some("NAMES")),
            ("let head: AtomicPtr<*const u8> = ", Some("head")),
            ("let queue = Queue { head: X::new(0), tail: Padded::new(", Some("tail")),
            ("self.next = ", Some("next")),
            ("fn new(size: u8) -> Self { Self(", None),
        ] {
            assert_eq!(ask(bound_name, source).as_deref(), name, "{source}");
        }
    }

    #[test]
    fn a_use_is_named_after_its_receiver() {
        for (source, name) in
            [("let x = self.state.", Some("state")), ("self.0.", None), ("let x = ", None)]
        {
            assert_eq!(ask(receiver, source).as_deref(), name, "{source}");
        }
    }
}
