//! Makes the generated parts of `docs/course`, and compares them with what is there.

use std::path::{Path, PathBuf};

use bagcheck::report::html;
use bagcheck_gallery::course::{self, Check, Exercise, Expect, Lesson};
use itertools::Itertools;

use crate::{counterexample, game};

const UPDATE: &str = "UPDATE_COURSE";

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/course").join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap_or_default().replace("\r\n", "\n")
}

fn keep(name: &str, wanted: &str) {
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(path(name), wanted).unwrap();
    }
    assert!(
        read(name) == wanted,
        "docs/course/{name} is out of date. Run: {UPDATE}=1 cargo test -p bagcheck-gallery --test course"
    );
}

/// Fills in the marked regions of a page, which must have them all.
fn keep_regions(name: &str, regions: &[(&str, String)]) {
    let fill = |page: String, (region, text): &(&str, String)| {
        let (open, close) = (format!("<!-- {region} -->"), format!("<!-- /{region} -->"));
        let around = page.split_once(&open).zip(page.split_once(&close));
        let ((before, _), (_, after)) = around.unwrap_or_else(|| panic!("{name} lacks {open}"));
        format!("{before}{open}\n{text}\n{close}{after}")
    };
    keep(name, &regions.iter().fold(read(name), fill));
}

fn wrap(text: &str) -> String {
    textwrap::fill(
        text,
        textwrap::Options::new(100).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

fn folded(summary: &str, text: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{text}\n\n</details>\n")
}

/// One row for each scenario, with the memory models that it is exhausted under.
fn table(checks: &[Check]) -> String {
    let same = |a: &Check, b: &Check| (a.entries, &a.text) == (b.entries, &b.text);
    let row = |check: &Check| {
        let memories =
            checks.iter().filter(|other| same(check, other)).map(|c| c.memory).join(", ");
        let result = match check.expect {
            Expect::Holds(_) => "exhausted".into(),
            Expect::Breaks(property) => format!("fails: {property}"),
        };
        let scenario = check.scenario().unwrap().to_string().replace('|', "\\|");
        format!("| `{scenario}` | {} | {memories} | {result} |", check.entries)
    };
    let rows = checks.iter().map(row).unique().join("\n");
    format!("| Scenario | Entries | Memory | Verdict |\n|---|---|---|---|\n{rows}")
}

fn exercise(lesson: &Lesson, next: Option<&Lesson>) -> String {
    let Exercise { source, task, hints, fault, .. } = &lesson.exercise;
    let (path, name, number) = (source.path, source.name(), lesson.number);
    let now =
        fault.map(|fault| format!(" As it stands it fails with `{fault}`.")).unwrap_or_default();
    let hints =
        (1..).zip(hints).map(|(nth, hint)| folded(&format!("Hint {nth}"), &wrap(hint))).join("");
    let next = next.map(|next| format!(" · Next: [{}]({}.md)", next.title, next.page()));
    format!(
        "{}\n\nEdit [exercises/{name}.rs](../../{path}), and then:\n\n\
         ```sh\ncargo run -p bagcheck-cli -- learn {number} --grade\n```\n\n{hints}\n\
         [A solution](../../{}) · [All lessons](README.md){}",
        wrap(&format!("{task}{now}")),
        path.replace("exercises", "solutions"),
        next.unwrap_or_default(),
    )
}

#[test]
fn each_lesson_matches_its_code() {
    let lessons = course::all();
    for (at, lesson) in lessons.iter().enumerate() {
        let Lesson { number, title, source, question, bug, fix, .. } = lesson;
        let (page, found) = (lesson.page(), counterexample(lesson));
        keep(&format!("pictures/{page}.svg"), &html::picture(&found));
        let (file, listing) = (source.path, source.listing());
        let origin = format!("From [{}.rs](../../{file}), less its fix", source.name());
        let play = format!(
            "Try to break it as level {number} of [Be the scheduler](scheduler.html#{number})."
        );
        let picture = format!("![{}](pictures/{page}.svg)", found.saved.violation);
        let regions = [
            ("title", format!("# {number}. {title}")),
            ("listing", format!("{origin}:\n\n```rust\n{listing}\n```")),
            ("question", format!("{}\n\n{play}", wrap(question))),
            ("counterexample", format!("```sh\nbagcheck run {bug}\n```\n\n{picture}")),
            ("fix", format!("```diff\n{}\n```", source.diff())),
            ("checks", folded("What the fix is checked against", &table(fix))),
            ("exercise", exercise(lesson, lessons.get(at + 1))),
        ];
        keep_regions(&format!("{page}.md"), &regions);
    }
}

#[test]
fn the_index_lists_every_lesson() {
    let row = |lesson: &Lesson| {
        let Expect::Breaks(property) = lesson.bug.expect else { panic!("a lesson has no fault") };
        format!("| {} | [{}]({}.md) | `{property}` |", lesson.number, lesson.title, lesson.page())
    };
    let rows = course::all().iter().map(row).join("\n");
    keep_regions(
        "README.md",
        &[("lessons", format!("| | Lesson | Breaks |\n|---|---|---|\n{rows}"))],
    );
}

#[test]
fn the_game_matches_the_code() {
    keep("scheduler.html", &game::page());
}
