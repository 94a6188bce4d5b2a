//! Saved counterexamples.

use bagcheck::explore::Access;
use bagcheck::{Engine, Limits, Memory};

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
    let mut searches = 0;
    while let Some(mut last) = saved.schedule.0.pop() {
        last.operations -= 1;
        saved.schedule.0.extend((last.operations > 0).then_some(last));
        match saved.replay(subject).unwrap() {
            Replayed::Reproduced(found) => {
                searches += u32::from(found.is_from_a_new_search(&saved))
            }
            Replayed::Mismatch(how) => panic!("{how}"),
        }
    }
    assert!(searches > 0);
}

/// A copy of a file that release 0.1.0 saved.
fn released(desk: &Desk, name: &str) -> String {
    let (folder, copy) = (root().join("models/cli/tests/command/released"), desk.path("copy.json"));
    std::fs::copy(folder.join(name).with_extension("json"), &copy).unwrap();
    copy
}

/// `lost-handoff`, with a first turn that is longer than its thread.
const MISFIT: &str = "lost-handoff-that-does-not-fit";

#[test]
fn files_that_the_first_release_saved_show_their_failures() {
    for property in ["lost-handoff", "data-race", "no-progress"] {
        let desk = Desk::new();
        let file = released(&desk, property);
        desk.run(&["replay", &file]).ends(1, &format!("failed: {property} is reproduced"));
    }
}

#[test]
fn a_schedule_that_no_longer_fits_is_replaced_by_a_new_search() {
    let desk = Desk::new();
    let ran = desk.run(&["replay", &released(&desk, MISFIT)]);
    let ran = ran.ends(1, "lost-handoff is reproduced by a new search");
    assert!(ran.out.contains("weak memory") && ran.out.contains("STALE"), "{}", ran.out);

    let fitting = saved_failure(&desk);
    desk.run(&["replay", &fitting]).ends(1, "is reproduced\n");
}

#[test]
fn the_new_search_keeps_the_saved_weakening() {
    let desk = Desk::new();
    let file = released(&desk, MISFIT);
    let sound = bagcheck_gallery::subjects().into_iter().find(|one| one.name == "sound").unwrap();
    let model = sound.model(&sound.scenario("borrow | borrow requite", 1).unwrap().into(), false);
    let report = Engine::Explore(Memory::Weak).run(&model, &Limits::default()).unwrap();
    let site = report.sites.iter().find(|site| site.access == Access::Fence).unwrap();
    edit(&file, |saved| {
        saved["subject"] = "sound".into();
        saved["weakening"] = serde_json::json!({ "site": site, "to": "Relaxed" });
    });
    desk.run(&["replay", &file]).ends(1, "by a new search").ends(1, "is taken for Relaxed");
}

#[test]
fn a_new_search_that_does_not_find_the_failure_says_why() {
    use serde_json::json;
    let other = json!({ "property": "starvation", "message": "" });
    for (field, value, budget, saying) in [
        ("subject", json!("sound"), "60", "exhausted the scenario under weak memory"),
        ("memory", json!("sc"), "60", "exhausted the scenario under sc memory"),
        ("memory", json!("weak"), "0", "A new search is incomplete: the budget of 0ns ran out"),
        ("violation", other, "60", "A new search stops at `lost-handoff: "),
    ] {
        let desk = Desk::new();
        let file = released(&desk, MISFIT);
        edit(&file, |saved| {
            saved[field] = value;
            saved["schedule"][0]["thread"] = 99.into();
        });
        let ran = desk.run(&["replay", &file, "--budget", budget]);
        ran.ends(2, "no longer take the steps").ends(2, saying);
    }
}

#[test]
fn a_closure_s_file_gets_the_command_that_replays_it() {
    let desk = Desk::new();
    let file = released(&desk, "data-race");
    edit(&file, |saved| {
        saved["bagcheck"] = "model".into();
        saved["test"] = "queue::it's_empty".into();
    });
    let command = format!("BAGCHECK_REPLAY={file} cargo test \"queue::it's_empty\"");
    desk.run(&["replay", &file]).ends(2, &command);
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
    use bagcheck::{Profile, Property, Suite};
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
