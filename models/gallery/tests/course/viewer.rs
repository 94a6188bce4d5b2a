//! The trace viewer and the picture, on the lessons' counterexamples.

use bagcheck::report::{Counterexample, html};

use crate::chromium::Chromium;
use crate::{counterexample, lesson};

const MARKUP: &str = r#"</script></title><!--<script><img src=x onerror="alert(1)"> &amp; {data}"#;

/// A counterexample with markup wherever a subject's own words can be.
fn with_markup() -> Counterexample {
    let Counterexample { mut saved, mut trace } = counterexample(&lesson("wakeup"));
    for text in [&mut saved.subject, &mut saved.scenario, &mut saved.violation.message] {
        *text = MARKUP.into();
    }
    trace.columns[0].title = MARKUP.into();
    for row in &mut trace.rows {
        (row.text, row.note) = (MARKUP.into(), Some(MARKUP.into()));
        row.board.threads.values_mut().for_each(|thread| thread.call = Some(MARKUP.into()));
    }
    Counterexample { saved, trace }
}

#[test]
fn names_add_no_markup_to_a_page_or_a_picture() {
    let (plain, marked) = (counterexample(&lesson("wakeup")), with_markup());
    let tags = |found| html::page(found).matches('<').count();
    assert_eq!(tags(&marked), tags(&plain));
    let picture = html::picture(&marked);
    assert!(picture.contains("&lt;/script&gt;") && picture.contains("&amp;amp;"), "{picture}");
    assert!(!picture.contains("<img") && !picture.contains("<script"), "{picture}");
}

#[test]
#[ignore = "needs Chromium"]
fn names_and_messages_are_shown_as_text() {
    let mut browser = Chromium::open("viewer-markup", &html::page(&with_markup()));
    browser.press("End");
    for part in ["h1", "#setting", "#step", "#verdict", "#threads", "thead", "tbody"] {
        assert!(browser.text(part).contains(MARKUP), "{part}");
    }
    assert_eq!(browser.eval("[document.images.length, document.scripts.length].join()"), "0,2");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn keys_step_through_a_trace_and_the_board_follows() {
    let found = counterexample(&lesson("handoff"));
    let (rows, mut browser) = (&found.trace.rows, Chromium::open("viewer", &html::page(&found)));
    let position = |step| format!("step {step} of {}", rows.len());
    let chips = |threads: &[u32]| threads.iter().map(|t| format!("thread {t}")).collect::<Vec<_>>();
    browser.press("ArrowLeft");
    assert_eq!(browser.text("#position"), position(0));
    assert!(rows.iter().any(|row| !row.board.waiters.is_empty()));

    let mut boards = vec![browser.text("#board")];
    for row in rows {
        assert_eq!(browser.text("#verdict"), "");
        browser.press("ArrowRight");
        assert!(browser.text("[aria-current]").contains(&row.text));
        assert_eq!(browser.texts("#waiters .chip"), chips(&row.board.waiters));
        assert_eq!(browser.texts("#entries .chip"), chips(&row.board.entries[&0].holders));
        assert_eq!(browser.texts("#threads .mover b"), chips(&[row.thread]));
        if let Some(place) = &row.place {
            assert!(browser.text(".here").contains(place.text().unwrap().trim()));
        }
        boards.push(browser.text("#board"));
    }
    browser.press("ArrowRight");
    assert_eq!(browser.text("#position"), position(rows.len()));
    assert_eq!(browser.text("#verdict"), found.saved.violation.to_string());
    browser.screenshot("viewer-end");
    for board in boards.iter().rev() {
        assert_eq!(&browser.text("#board"), board);
        browser.press("ArrowLeft");
    }

    let first_turn = rows.iter().take_while(|row| row.thread == rows[0].thread).count();
    let moves = [("End", rows.len()), ("Home", 0), ("n", 1), ("n", first_turn + 1)];
    for (key, step) in moves {
        browser.press(key);
        assert_eq!(browser.text("#position"), position(step));
    }
    browser.click("tbody tr:nth-child(13)");
    browser.click("#forward");
    assert_eq!(browser.text("#position"), position(14));
    browser.screenshot("viewer-middle");
    browser.resize(400, 900);
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.screenshot("viewer-narrow");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn races_and_stale_reads_are_marked() {
    for (name, mark, times) in [("ordering", "RACE", 2), ("fences", "STALE", 1)] {
        let mut browser = Chromium::open(name, &html::page(&counterexample(&lesson(name))));
        browser.press("End");
        assert!(browser.text("tbody mark").matches(mark).count() >= times, "{name}");
        browser.screenshot(&format!("viewer-{name}"));
        browser.assert_quiet();
    }
}
