//! Finds out, property by property, what a bag keeps and what it breaks.
//!
//! A search ends at its first fault, so each promise is tried by itself.

use bagcheck::{
    Adapter, EngineKind, Error, Job, Limits, Plan, Profile, Progress, Promises, Property, Report,
    Suite, Verdict, Word,
};

use super::{STRICT_PROMISES, WORDS};

/// What a set of searches asks of the bag, beyond safety.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Topic {
    Safety,
    Order,
    Taking,
    Giving,
    Fairness,
    Close,
}

impl Topic {
    fn promises(self) -> Promises {
        let none = Promises::default();
        match self {
            Self::Safety | Self::Close => none,
            Self::Order => Promises::BASIC,
            Self::Taking => Promises { taking: Progress::Prompt, ..none },
            Self::Giving => Promises { giving: Progress::Prompt, ..none },
            Self::Fairness => Promises { lost_races: STRICT_PROMISES.lost_races, ..none },
        }
    }
}

/// One row of a survey.
#[derive(Clone, Copy, Debug)]
pub struct Question {
    /// What is claimed, in words.
    pub claim: &'static str,
    /// What a counterexample breaks.
    pub property: Property,
    topic: Topic,
}

const fn ask(topic: Topic, property: Property, claim: &'static str) -> Question {
    Question { claim, property, topic }
}

/// The rows of a survey.
pub const QUESTIONS: [Question; 10] = [
    ask(Topic::Safety, Property::DoubleLease, "An entry has one holder"),
    ask(Topic::Safety, Property::LostHandoff, "No waiter sleeps beside a free entry"),
    ask(Topic::Safety, Property::LostEntry, "No entry is lost"),
    ask(Topic::Safety, Property::UseAfterRemove, "No removed entry is lent"),
    ask(Topic::Safety, Property::DataRace, "Holders do not race"),
    ask(Topic::Order, Property::NotLinearizable, "An open bag's answers fit one order"),
    ask(Topic::Taking, Property::NoProgress, "`try_borrow` and `reserve` never spin"),
    ask(Topic::Giving, Property::NoProgress, "`requite` and `unreserve` never spin"),
    ask(
        Topic::Fairness,
        Property::Starvation,
        "A waiter keeps its place, and loses one race at most",
    ),
    ask(Topic::Close, Property::LostHandoff, "`close` wakes the waiters"),
];

/// The answer to a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Every search was exhausted.
    Holds,
    /// This is the shortest scenario that breaks it.
    Broken(Plan),
    /// No search broke it, but some ended early at this other fault.
    Masked(Property),
    /// No search broke it, but some were incomplete.
    Unknown,
}

/// Answers [`QUESTIONS`] with the stock suite on `explore`, using only the words that HikariCP has.
/// `closable` is the same bag as `open`, with `close`. `limits` are for each search.
pub fn survey(open: Adapter, closable: Adapter, limits: &Limits) -> Result<Vec<Finding>, Error> {
    let jobs = |mut subject: Adapter, words| {
        (subject.words, subject.promises) = (words, STRICT_PROMISES);
        let suite = Suite::new(subject).engines(&[EngineKind::Explore]).threads(2, 3);
        let goes_twice = |job: &Job| matches!(&job.plan, Plan::All(family) if family.rounds > 1);
        suite.defer(goes_twice).jobs(Profile::Default)
    };
    let run = |job: &Job, promises| {
        let mut job = job.clone();
        job.subject.promises = promises;
        job.run(limits).map(|report| (job.plan, report))
    };
    // A search that keeps every promise at once need not be repeated for each.
    let mut doubtful = Vec::new();
    for job in jobs(open, super::HIKARI.words) {
        if !run(&job, STRICT_PROMISES)?.1.verdict.is_green() {
            doubtful.push(job);
        }
    }
    let mut closing = jobs(closable, &WORDS);
    closing.retain(|job| job.plan.words().contains(&Word::Close));

    let mut findings = Vec::new();
    for questions in QUESTIONS.chunk_by(|a, b| a.topic == b.topic) {
        let topic = questions[0].topic;
        let jobs = if topic == Topic::Close { &closing } else { &doubtful };
        let results = jobs.iter().map(|job| run(job, topic.promises()));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        findings.extend(questions.iter().map(|question| judge(question.property, &results)));
    }
    Ok(findings)
}

fn judge(property: Property, results: &[(Plan, Report)]) -> Finding {
    let broken = results.iter().filter(|(_, report)| report.property() == Some(property));
    let length = |plan: &&Plan| match plan {
        Plan::One(scenario) => scenario.scripts.concat().len(),
        Plan::All(_) => usize::MAX,
    };
    if let Some(plan) = broken.map(|(plan, _)| plan).min_by_key(length) {
        Finding::Broken(plan.clone())
    } else if let Some(other) = results.iter().find_map(|(_, report)| report.property()) {
        Finding::Masked(other)
    } else if results.iter().all(|(_, report)| report.verdict == Verdict::Exhausted) {
        Finding::Holds
    } else {
        Finding::Unknown
    }
}
