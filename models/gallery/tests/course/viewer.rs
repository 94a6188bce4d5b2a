//! The trace viewer and the picture, on the lessons' counterexamples.

use bagcheck::report::{Contents, Counterexample, Reading, html};
use itertools::Itertools;

use crate::chromium::{Chromium, SCREENS};
use crate::drawing::{closure_page, failure, over_capacity, spinning, step};
use crate::{counterexample, lesson};

pub const MARKUP: &str =
    r#"</script></title><!--<script><img src=x onerror="alert(1)"> &amp; {data}"#;

/// A counterexample with markup wherever a subject's own words can be.
fn with_markup() -> Counterexample {
    let Counterexample { mut saved, mut trace } = counterexample(&lesson("wakeup"));
    for text in [&mut saved.subject, &mut saved.scenario, &mut saved.violation.message] {
        *text = MARKUP.into();
    }
    trace.columns[0].title = MARKUP.into();
    trace.values.push(Reading { name: MARKUP.into(), contents: Contents::Value(MARKUP.into()) });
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
    for part in ["h1", "#setting", "#step", "#values", "#threads", "thead", "tbody"] {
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
        let entry = browser.text("#entries");
        let held = entry.split("on its way").next().unwrap();
        let holders =
            [1, 2, 3].into_iter().filter(|thread| held.contains(&format!("thread {thread}")));
        assert_eq!(
            holders.collect_vec(),
            row.board.entries[&0].holders.iter().copied().sorted().collect_vec()
        );
        if row.text.starts_with("CAS busy") {
            assert!(
                entry.contains("on its way to") && entry.contains(&chips(&[row.thread])[0]),
                "{entry}"
            );
            assert_eq!(browser.text("#values .changed"), "busy true");
        }
        assert_eq!(browser.texts("#threads .mover b"), chips(&[row.thread]));
        if let Some(place) = &row.place {
            assert!(browser.text(".here").contains(place.text().unwrap().trim()));
        }
        boards.push(browser.text("#board"));
    }
    browser.press("ArrowRight");
    assert_eq!(browser.text("#position"), position(rows.len()));
    assert_eq!(browser.text("h1"), found.saved.violation.to_string());
    assert_eq!(browser.text("#verdict"), "The run ends here, in double-lease.");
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
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn the_cause_is_marked_and_stays_in_view_beside_its_source() {
    let found = counterexample(&lesson("ordering"));
    let mut browser = Chromium::open("viewer-race", &html::page(&found));
    let (store, load) = (step(&found.trace, "stores"), step(&found.trace, "CAS"));
    assert_eq!(browser.text("tbody mark").matches("RACE").count(), 2);
    for (row, other) in [(store, load), (load, store)] {
        let mark = browser.text(&format!("tbody tr:nth-child({row}) mark"));
        assert_eq!(mark, format!("FAILS to synchronise with step {other}"));
    }
    for screen in SCREENS {
        browser.resize(screen);
        for (nth, code) in [(3, "store(false, Relaxed)"), (4, "compare_exchange")] {
            browser.click(&format!("#cause .link:nth-of-type({nth})"));
            assert!(browser.text(".faulty").contains(code));
            assert!(browser.text("#cause").contains("needs to be a Release"));
            assert!(["#cause", ".faulty", "#forward"].iter().all(|part| browser.shows(part)));
        }
        browser.assert_legible(&format!("viewer-race-{}", screen.0));
    }

    browser.visit("viewer-stale", &html::page(&counterexample(&lesson("fences"))));
    let marks = browser.text("tbody mark");
    assert!(marks.contains("STALE") && marks.contains("MISSED"), "{marks}");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn a_closure_has_its_values_and_its_cause() {
    let mut browser = Chromium::open("viewer-closure", &closure_page());
    let marked = browser.texts("tbody .marked .own div");
    let expected = [
        ("stores message", "MISSED"),
        ("stores ready", "FAILS to synchronise"),
        ("loads ready", "FAILS to synchronise"),
        ("loads message", "STALE"),
    ];
    assert_eq!(marked.len(), expected.len(), "{marked:?}");
    for (row, (start, mark)) in marked.iter().zip(expected) {
        assert!(row.starts_with(start) && row.contains(mark), "{row}");
    }
    browser.click("#cause .link:nth-of-type(2)");
    assert_eq!(browser.texts("#values li")[..2], ["message 42", "ready false"]);
    browser.press("ArrowLeft");
    assert_eq!(browser.texts("#values li")[..2], ["message 0", "ready false"]);
    browser.click("#cause .link");
    for screen in SCREENS {
        browser.resize(screen);
        browser.assert_legible(&format!("viewer-closure-{}", screen.0));
    }
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn connections_and_spins_are_drawn() {
    let mut browser = Chromium::open("viewer-capacity", &html::page(&over_capacity()));
    browser.press("End");
    assert_eq!(browser.texts("#connections .tile").len(), 4);
    browser.assert_legible("viewer-capacity");
    browser.visit("viewer-spin", &html::page(&spinning()));
    browser.press("End");
    assert_eq!(browser.text("#waiters"), "thread 2");
    assert_eq!(browser.text("#threads .stuck"), "thread 1 spinning in requite entry 0");
    browser.assert_legible("viewer-spin");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn four_threads_can_be_read_on_any_screen() {
    let found = failure(lesson("green").bug.subject, 2, "2x borrow requite | 2x borrow");
    assert!(found.trace.columns.iter().any(|column| column.thread == 4));
    let mut browser = Chromium::open("viewer-four", &html::page(&found));
    browser.click(&format!("tbody tr:nth-child({})", step(&found.trace, "CAS fails")));
    for screen in SCREENS {
        browser.resize(screen);
        browser.assert_legible(&format!("viewer-four-{}", screen.0));
        assert!(["#forward", "#step", ".here"].iter().all(|part| browser.shows(part)));
    }
    // With no room for columns, each row says whose it is. The controls follow the reader down.
    browser.click("tbody tr:last-child");
    assert!(browser.shows("[aria-current] .chip") && browser.shows("#back"));
    browser.screenshot("viewer-four-steps");
    browser.assert_quiet();
}
