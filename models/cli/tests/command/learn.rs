//! `bagcheck learn`, and the commands in the course's pages.

use crate::{Desk, Ran, root};

/// Runs `learn` in the desk's folder, which is no checkout.
fn away(desk: &Desk, arguments: &str) -> Ran {
    let mut command = desk.command(&["learn"]);
    Ran::from(command.args(arguments.split_whitespace()).current_dir(desk.path("")))
}

#[test]
fn lessons_run_in_any_folder() {
    let learn = |arguments| away(&Desk::new(), arguments);
    learn("").ends(0, "12  What a green run does not prove");
    assert!(!learn("2").ends(0, "busy.store(true, SeqCst);").out.contains("compare_exchange"));
    learn("2 --answer").ends(0, "double-lease").ends(0, "compare_exchange");
    assert!(!learn("2 --hint").ends(0, "its own bit").out.contains("fetch_or"));
    learn("2 --hint --hint").ends(0, "fetch_or");
    learn("13").ends(2, "from 1 to 12");
    learn("--grade").ends(2, "<LESSON>");
}

#[test]
fn an_unsolved_exercise_is_told_why() {
    Desk::new().line("learn 5 --grade").ends(1, "thread 2 sleeps while entry 0 is free");
    Desk::new().line("learn 12 --grade").ends(1, "every schedule passes");
}

#[test]
fn only_what_was_built_is_graded() {
    let desk = Desk::new();
    away(&desk, "2 --grade").ends(2, "needs a checkout");
    let exercises = desk.path("models/gallery/src/course/exercises");
    std::fs::create_dir_all(&exercises).unwrap();
    std::fs::write(exercises + "/cas.rs", "// edited").unwrap();
    away(&desk, "2 --grade").ends(2, "has changed since this program was built");
}

#[test]
fn the_command_in_each_lesson_finds_its_fault() {
    for lesson in bagcheck_gallery::course::all() {
        let page = root().join(format!("docs/course/{}.md", lesson.page()));
        let page = std::fs::read_to_string(page).unwrap();
        let command = page.lines().find_map(|line| line.strip_prefix("bagcheck ")).unwrap();
        Desk::new().line(command).ends(1, &format!("lesson-{}", lesson.number));
    }
}
