//! `bagcheck learn`: the course, at the terminal.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bagcheck::cli::print;
use bagcheck::report::paragraph;
use bagcheck::{Limits, Verdict};
use bagcheck_gallery::course::{self, Lesson, Miss, Source};
use clap::ArgAction;

/// Exercises are compiled in, so grading an edit needs a build.
const IN_CHECKOUT: &str = "cargo run -p bagcheck-cli --";
/// For each check. A solution needs under a second.
const BUDGET: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The lesson's number. With none, lists the lessons
    lesson: Option<u8>,
    /// Runs the faulty bag and its fix, and sets the exercise
    #[arg(long, requires = "lesson", group = "action")]
    answer: bool,
    /// Gives a hint for the exercise. Repeat it for another
    #[arg(long, requires = "lesson", group = "action", action = ArgAction::Count)]
    hint: u8,
    /// Grades your edit of the exercise, in a checkout
    #[arg(long, requires = "lesson", group = "action")]
    grade: bool,
}

pub fn learn(args: &Args, command: &str) -> Result<u8> {
    let lessons = course::all();
    let Some(number) = args.lesson else {
        lessons.iter().for_each(|one| print(&format!("{:>2}  {}\n", one.number, one.title)));
        print(&format!("\nTo begin:\n  {command} learn 1\n"));
        return Ok(0);
    };
    let lesson = lessons.iter().find(|lesson| lesson.number == number).with_context(|| {
        format!("there is no lesson {number}; they go from 1 to {}", lessons.len())
    })?;
    let limits = Limits { time: BUDGET, ..Limits::default() };
    match args {
        Args { grade: true, .. } => return grade(lesson, &limits),
        Args { answer: true, .. } => answer(lesson, &limits)?,
        Args { hint: 0, .. } => ask(lesson, command),
        Args { hint, .. } => lesson.exercise.hints.iter().take((*hint).into()).for_each(|h| say(h)),
    }
    Ok(0)
}

fn say(text: &str) {
    print(&(paragraph(text, "", "") + "\n"));
}

fn ask(lesson: &Lesson, command: &str) {
    let Lesson { number, title, source, question, bug, .. } = lesson;
    print(&format!("Lesson {number}: {title}\nIts text is docs/course/{}.md\n\n", lesson.page()));
    print(&format!("{}\n\n", source.listing()));
    say(&format!("Predict: {question}"));
    say(&format!("The scenario is `{}`.", bug.text));
    print(&format!("To find out:\n  {command} learn {number} --answer\n"));
}

fn answer(lesson: &Lesson, limits: &Limits) -> Result<()> {
    let Lesson { number, source, bug, fix, exercise, .. } = lesson;
    let counterexample = bug.counterexample(limits).context("the lesson's fault was not found")?;
    print(&format!("{counterexample}\nThe fix\n\n{}\n\n", source.diff()));
    if let Err((check, miss)) = course::grade(fix, limits) {
        bail!("the lesson's fix does not hold in {check}: {miss}");
    }
    say(&format!("With it, all {} checks come out as they should.", fix.len()));
    say(&format!("Exercise: {}", exercise.task));
    let path = exercise.source.path;
    print(&format!("Edit {path}, and then:\n  {IN_CHECKOUT} learn {number} --grade\n"));
    Ok(())
}

fn grade(lesson: &Lesson, limits: &Limits) -> Result<u8> {
    let Lesson { number, exercise, .. } = lesson;
    require_built_from_checkout(exercise.source, *number)?;
    let Err((check, miss)) = course::grade(&exercise.checks, limits) else {
        print(&format!("Exercise {number} is solved: {} checks pass.\n", exercise.checks.len()));
        return Ok(0);
    };
    let verdict = match miss {
        Miss::Invalid(why) => bail!("exercise {number} cannot be graded: {why}"),
        Miss::Unproven(_) => Verdict::Incomplete,
        Miss::Broken(_) | Miss::Unbroken(_) => Verdict::Failed,
    };
    match miss.property().and_then(|_| check.counterexample(limits)) {
        Some(counterexample) => print(&format!("{counterexample}\n")),
        None => say(&format!("In `{}` with a bag of {}, {miss}.", check.text, check.entries)),
    }
    print(&format!(
        "Exercise {number} is not solved yet. For a hint:\n  {IN_CHECKOUT} learn {number} --hint\n"
    ));
    Ok(verdict.exit_code())
}

/// A grade for any text but the one on disk would be a grade for somebody else's work.
fn require_built_from_checkout(Source { path, text }: Source, number: u8) -> Result<()> {
    let here = std::env::current_dir().context("cannot tell which folder this is")?;
    let file = here.ancestors().map(|root| root.join(path)).find(|file| file.is_file());
    let file =
        file.with_context(|| format!("grading needs a checkout, and no {path} is here or above"))?;
    let on_disk =
        std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(
        on_disk == text.as_bytes(),
        "{path} has changed since this program was built. To grade it:\n  \
         {IN_CHECKOUT} learn {number} --grade"
    );
    Ok(())
}
