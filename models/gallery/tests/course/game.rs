//! "Be the scheduler": its graphs are true to the code, and it can be played.

use std::collections::BTreeSet;

use bagcheck::explore::graph;
use bagcheck::report::html::{self, Level};
use bagcheck_gallery::course::{self, Check, Expect, Lesson};

use crate::chromium::Chromium;
use crate::{lesson, limits};

pub fn page() -> String {
    let level = |Lesson { title, source, bug, .. }| {
        let scenario = bug.scenario().unwrap();
        let mut level = Level::new(&bug.subject, &scenario, bug.memory, &limits()).unwrap();
        (level.title, level.file, level.listing) =
            (title.into(), source.path.into(), source.faulty());
        level
    };
    html::game(&course::all().into_iter().map(level).collect::<Vec<_>>())
}

#[test]
fn a_graph_has_only_the_lessons_fault_and_its_fix_has_none() {
    let faults = |check: &Check| {
        let model = check.subject.model(&check.scenario().unwrap().into(), false);
        let arrows = graph(&model, check.memory, &limits()).unwrap().0.into_iter().flatten();
        arrows.filter_map(|arrow| Some(arrow.replay.violation?.property)).collect::<BTreeSet<_>>()
    };
    for Lesson { number, bug, fix, .. } in course::all() {
        let Expect::Breaks(property) = bug.expect else { panic!("lesson {number} has no fault") };
        assert_eq!(faults(&bug), [property].into(), "level {number}");
        let fixed =
            fix.iter().find(|fix| fix.text == bug.text && fix.memory == bug.memory).unwrap();
        assert_eq!(faults(fixed), BTreeSet::new(), "lesson {number}'s fix can be broken");
    }
}

#[test]
fn a_graph_that_is_too_large_is_refused() {
    let bag = lesson("wakeup").fix[0].subject;
    let model = bag.model(&bag.scenario("6x borrow requite", 1).unwrap().into(), false);
    let error = graph(&model, bagcheck::Memory::Sc, &limits()).unwrap_err();
    assert!(error.to_string().contains("states"), "{error}");
}

#[test]
#[ignore = "needs Chromium"]
fn each_level_can_be_won_by_keyboard() {
    let mut browser = Chromium::open("game", &page());
    for Lesson { number, title, .. } in course::all() {
        assert_eq!(browser.text("#level option:checked"), format!("{number}. {title}"));
        let best: usize = browser.text("#position").rsplit(' ').next().unwrap().parse().unwrap();
        for played in 0..best {
            assert_eq!(browser.text("#verdict"), "");
            browser.press("h");
            if played == best / 2 {
                browser.screenshot(&format!("game-{number}"));
            }
            let hinted = browser.text(".move:focus kbd");
            browser.press(&hinted);
        }
        assert!(browser.text("#verdict").starts_with("You win."), "level {number}");
        assert_eq!(browser.text(".move"), "");
        browser.screenshot(&format!("game-{number}-won"));
        browser.press("n");
    }
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn a_player_can_lose_undo_and_then_win() {
    let mut browser = Chromium::open("game-by-hand", &page());
    browser.click("#next");
    let start = browser.text("main");
    // Each thread in turn runs to its end.
    ["1", "1", "1"].into_iter().for_each(|key| browser.press(key));
    assert!(browser.text("#verdict").contains("nothing broke"));
    browser.press("u");
    browser.press("h");
    assert!(browser.text("#advice").contains("cannot win"));
    browser.press("Backspace");

    // Thread 1 has seen the flag clear. Now thread 2 does too, and both set it.
    for nth in [2, 1, 1] {
        browser.click(&format!(".move:nth-child({nth})"));
    }
    assert!(browser.text("#verdict").starts_with("You win. double-lease"));
    assert_eq!(browser.texts("#entries .chip"), ["thread 1", "thread 2"]);
    browser.press("1");
    assert!(browser.text("#position").starts_with("4 moves"));
    browser.press("r");
    browser.press("u");
    assert_eq!(browser.text("main"), start);
    browser.assert_quiet();
}
