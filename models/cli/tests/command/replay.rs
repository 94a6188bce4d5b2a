//! Saved counterexamples.

use crate::{Desk, Ran, edit, root};

fn saved_failure(desk: &Desk) -> String {
    desk.line("run --subject no-rescan '2x borrow requite'").ends(1, "");
    desk.saved("json").display().to_string()
}

#[test]
fn the_pasted_command_tells_the_same_story() {
    for (subject, scenario) in [
        ("missing-fence", "--memory weak '2x borrow requite'"),
        ("spinning-requite", "'2x borrow requite'"),
        ("leaky-remove", "'borrow remove'"),
    ] {
        let desk = Desk::new();
        let folder = shlex::try_quote(&desk.path("it's $HOME; a `folder`")).unwrap().into_owned();
        let first = desk
            .line(&format!("run --out {folder} --subject {subject} {scenario}"))
            .ends(1, "")
            .out;
        let (story, rest) = first.split_once("\nTo replay it:\n").unwrap();
        let story = story.split("\nThis was shrunk").next().unwrap();
        let mut shell = std::process::Command::new("sh");
        let again = Ran::from(shell.args(["-c", rest.lines().next().unwrap()]).current_dir(root()));
        assert!(again.ends(1, "is reproduced").out.starts_with(story));
    }
}

#[test]
fn a_file_saved_on_windows_replays() {
    let desk = Desk::new();
    let file = saved_failure(&desk);
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    desk.run(&["replay", &file]).ends(1, "lost-handoff is reproduced");
}

#[test]
fn code_or_a_file_that_no_longer_matches_is_said_so() {
    use serde_json::json;
    for (field, value, saying) in [
        ("subject", json!("sound"), "the code no longer matches"),
        ("subject", json!("gone"), "there is no subject `gone`"),
        ("scenario", json!("borrow requit"), "did you mean `requite`"),
        (
            "schedule",
            json!([{ "thread": 99, "operations": 1, "choices": [] }]),
            "no longer take the steps",
        ),
        (
            "schedule",
            json!([{ "thread": 1, "operations": u32::MAX, "choices": [] }]),
            "a schedule has at most",
        ),
        ("format", json!(2), "it has format 2, and this bagcheck reads format 1"),
        ("bagcheck", json!("record"), "it is a record"),
        ("memory", json!(7), "not a bagcheck counterexample"),
    ] {
        let desk = Desk::new();
        let file = saved_failure(&desk);
        edit(&file, |saved| saved[field] = value);
        desk.run(&["replay", &file]).ends(2, saying);
    }
    Desk::new().line("replay no-such-file.json").ends(2, "no-such-file.json: ");
}

/// A schedule stops short when the code has gained steps since it was saved.
#[test]
fn a_schedule_that_stops_short_is_run_on_to_a_verdict() {
    use bagcheck::report::{Replayed, Saved};
    let desk = Desk::new();
    desk.line("run --subject missing-fence --memory weak '2x borrow requite'").ends(1, "");
    let mut saved = Saved::read(&desk.saved("json")).unwrap();
    let subjects = bagcheck_gallery::subjects();
    let subject = subjects.iter().find(|subject| subject.name == saved.subject).unwrap();
    let mut mismatches = 0;
    while let Some(mut last) = saved.schedule.0.pop() {
        last.operations -= 1;
        saved.schedule.0.extend((last.operations > 0).then_some(last));
        mismatches += u32::from(matches!(saved.replay(subject).unwrap(), Replayed::Mismatch(_)));
    }
    assert!(mismatches > 0);
}

#[test]
fn a_spin_of_a_thread_that_does_not_exist_is_a_mismatch() {
    let desk = Desk::new();
    let file = saved_failure(&desk);
    edit(&file, |saved| {
        saved["violation"]["property"] = "no-progress".into();
        saved["schedule"] = serde_json::json!([{ "thread": 99, "operations": 0, "choices": [] }]);
    });
    desk.run(&["replay", &file]).ends(2, "the code no longer matches");
}

#[test]
fn a_format_1_file_still_opens() {
    let file = root().join("models/suite/regressions/requite_without_its_fence.json");
    let saved = bagcheck::report::Saved::read(&file).unwrap();
    assert_eq!(saved.to_json(), std::fs::read_to_string(file).unwrap());
}

#[test]
fn a_saved_failure_is_a_regression_test_until_it_is_fixed() {
    use bagcheck::{Limits, Profile, Property, Suite};
    let desk = Desk::new();
    saved_failure(&desk);
    let property = |name| {
        let subject =
            bagcheck_gallery::subjects().into_iter().find(|subject| subject.name == name).unwrap();
        let mut renamed = subject;
        renamed.name = "no-rescan";
        let jobs = Suite::new(renamed).regressions(desk.path("out")).jobs(Profile::Default);
        let job = jobs
            .iter()
            .find(|job| job.case.starts_with("regression_no-rescan-lost-handoff"))
            .unwrap();
        job.run(&Limits::default()).unwrap().property()
    };
    assert_eq!((property("no-rescan"), property("sound")), (Some(Property::LostHandoff), None));
}
