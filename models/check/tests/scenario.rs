//! The notation as people type it, and the families of generated scenarios.

use bagcheck::Word::{self, *};
use bagcheck::scenario::{MAX_ADDS, MAX_INITIAL_ENTRIES, MAX_SCRIPTS, MAX_WORDS};
use bagcheck::{Effect, Family, Plan, Scenario, gate};
use itertools::Itertools;

fn parse(text: &str) -> Scenario {
    Scenario::parse(text, 1, &Word::BAG).unwrap_or_else(|error| panic!("{error}"))
}

fn error(text: &str) -> String {
    Scenario::parse(text, 1, &Word::BAG).expect_err(text).to_string()
}

#[test]
fn case_spaces_commas_line_ends_and_a_byte_order_mark_do_not_matter() {
    let round = vec![TryBorrow, Requite];
    let expected = Scenario { entries: 1, scripts: vec![round.clone(), round, vec![Close]] };
    for text in [
        "2x try_borrow requite | close",
        "try_borrow requite|try_borrow requite|close",
        "2X TRY_BORROW Requite | cLoSe",
        "  2 x\ttry_borrow   requite   |   close  ",
        "2x, try_borrow,requite, |, close,",
        "2x try_borrow\r\nrequite\r\n|\r\nclose\r\n",
        "\u{feff}2x try_borrow requite | close",
        "2× try-borrow\u{a0}requite | 1x close",
        "2xtryBorrow requite | close",
    ] {
        assert_eq!(parse(text), expected, "{text:?}");
    }
}

#[test]
fn each_mistake_is_named_and_pointed_at() {
    for [text, caret, message] in [
        ["borrow requit", "       ^^^^^^", "unknown word `requit`; did you mean `requite`?"],
        ["add | BOROW", "      ^^^^^", "unknown word `borow`; did you mean `borrow`?"],
        ["2× clöse", "   ^^^^^", "unknown word `clöse`; did you mean `close`?"],
        ["", "^", "expected a word such as `borrow` here"],
        ["add || add", "     ^", "expected a word such as `borrow` here"],
        ["add |", "     ^", "expected a word such as `borrow` here"],
        ["3x", "  ^", "expected a word such as `borrow` here"],
        ["12 add", "^^", "a count needs an x after it, as in `3x borrow`"],
        ["0x add", "^", "a count must be at least 1"],
        [
            "add 2x add",
            "    ^^",
            "a count goes at the start of a thread; is a `|` missing before it?",
        ],
        ["borrow | requite", "         ^^^^^^^", "nothing to requite; `borrow` first"],
        ["borrow remove remove", "              ^^^^^^", "nothing to remove; `borrow` first"],
        ["unreserve", "^^^^^^^^^", "nothing to unreserve; `reserve` first"],
        [
            "reserve requite",
            "        ^^^^^^^",
            "the newest thing held is a reservation; use `unreserve`",
        ],
        ["borrow unreserve", "       ^^^^^^^^^", "the newest thing held is a lease; use `requite`"],
        ["8x close | add", "           ^^^", "a scenario has at most 8 threads"],
        ["5x add add", "^^^^^^^^^^", "a scenario has at most 8 adds"],
    ] {
        assert_eq!(error(text), format!("{message}\n  {text}\n  {caret}"));
    }
}

#[test]
fn only_the_line_with_the_mistake_is_shown() {
    let shown = error("borrow |\r\nadd clos\r\n| reserve");
    assert_eq!(shown.lines().skip(1).collect_vec(), ["  add clos", "      ^^^^"]);
}

#[test]
fn control_characters_are_not_echoed() {
    let shown = error("add \u{1b}[2Jclose\u{7}");
    assert!(shown.chars().all(|c| c == '\n' || !c.is_control()), "{shown:?}");
}

#[test]
fn a_subject_has_only_its_own_words() {
    const RESIZE: Word = Extra(&bagcheck::Extra { name: "re_size", effect: Effect::None });
    let words = [Borrow, RESIZE];
    assert_eq!(Scenario::parse("RESIZE", 0, &words).unwrap().scripts, [[RESIZE]]);
    let refused = Scenario::parse("borrow close", 0, &words).unwrap_err().to_string();
    assert!(refused.starts_with("this subject has no `close`; its words are borrow, re_size\n"));
}

#[test]
fn each_limit_can_be_reached_and_not_passed() {
    let fits = |text: &str, entries| Scenario::parse(text, entries, &Word::BAG).is_ok();
    for (over, fit) in [(0, true), (1, false)] {
        assert_eq!(fits(&format!("{}x close", MAX_SCRIPTS + over), 0), fit);
        assert_eq!(fits(&"close ".repeat(MAX_WORDS + over), 0), fit);
        assert_eq!(fits(&"add ".repeat(MAX_ADDS + over), 0), fit);
        assert_eq!(fits("close", MAX_INITIAL_ENTRIES + over as u8), fit);
    }
}

/// Each ends in a second mistake, which a parser that read on would report.
#[test]
fn huge_input_is_refused_at_its_first_excess_in_a_short_message() {
    const MANY: usize = 1 << 20;
    for (text, message) in [
        ("close | ".repeat(MANY), "a scenario has at most 8 threads"),
        ("close ".repeat(MANY), "a thread has at most 16 words"),
        (format!("{}x close |", "9".repeat(MANY)), "a scenario has at most 8 threads"),
        ("4000000000x close |".into(), "a scenario has at most 8 threads"),
        ("é".repeat(MANY), "unknown word"),
    ] {
        let shown = error(&format!("{text} nonsense"));
        assert!(shown.len() < 500, "{} bytes for {message}", shown.len());
        assert!(shown.starts_with(message), "{shown}");
    }
}

#[test]
fn what_is_displayed_parses_back() {
    let words = Word::stock().collect_vec();
    let standard =
        gate::STANDARD.iter().map(|c| Scenario::parse(c.text, c.entries, &words).unwrap());
    for scenario in Family::new(2, 3, &words).members().chain(standard) {
        assert_eq!(Scenario::parse(&scenario.to_string(), scenario.entries, &words), Ok(scenario));
    }
    assert_eq!(parse("add|ADD|close|add").to_string(), "2x add | close | add");
}

#[test]
fn a_family_has_every_round_that_its_words_can_make() {
    let family = Family::new(1, 1, &[Borrow, Requite, Reserve, Unreserve, Remove, Add, Elsewhere]);
    let rounds = family.members().map(|member| member.to_string()).sorted().join(", ");
    let expected = "add, borrow, borrow remove, borrow requite, \
                    reserve, reserve remove, reserve remove add, reserve unreserve";
    assert_eq!(rounds, expected);
}

#[test]
fn a_familys_size_is_its_number_of_distinct_members() {
    for (words, threads) in (0..=Word::BAG.len()).cartesian_product(0..=3) {
        let family = Family::new(1, threads, &Word::BAG[..words]);
        let distinct =
            family.members().map(|m| m.scripts.into_iter().sorted().collect_vec()).unique();
        assert_eq!(family.members().count() as u64, family.size(), "{family:?}");
        assert_eq!(distinct.count() as u64, Plan::from(family.clone()).scenarios(), "{family:?}");
    }
}

#[test]
fn a_family_of_two_rounds_has_each_round_and_each_pair_of_them() {
    let family = Family::new(1, 1, &[Borrow, Requite]).twice();
    let scripts = family.members().map(|member| member.to_string()).sorted().join(", ");
    let expected = "borrow, borrow borrow, borrow borrow requite, borrow requite, \
                    borrow requite borrow, borrow requite borrow requite";
    assert_eq!(scripts, expected);
}
