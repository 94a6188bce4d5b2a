//! The lessons as levels of "Be the scheduler".

use bagcheck::Limits;
use bagcheck::report::html::{Debrief, Level};

use super::{Lesson, Miss};

/// What the game says about a lesson.
#[derive(Clone, Copy, Debug)]
pub struct Brief {
    /// What the player must bring about. It does not say how.
    pub goal: &'static str,
    /// Why the program broke. It must be true of every way to win.
    pub why: &'static str,
    /// How each faulty line of the listing begins.
    pub culprits: &'static [&'static str],
}

impl Lesson {
    /// Its level, with every state of its faulty bag. The links are from `docs/course`.
    pub fn level(&self, limits: &Limits) -> Result<Level, Miss> {
        let Self { title, source, bug, brief, .. } = self;
        let mut level = Level::new(&bug.subject, &bug.scenario()?, bug.memory, limits)?;
        (level.title, level.goal) = (title.to_string(), brief.goal.into());
        (level.file, level.listing) = (source.path.into(), source.faulty());
        let is_culprit =
            |text: &str| brief.culprits.iter().any(|start| text.trim_start().starts_with(start));
        let culprits = level.listing.iter().filter(|(_, text)| is_culprit(text));
        level.debrief = Debrief {
            why: brief.why.into(),
            faulty_lines: culprits.map(|&(number, _)| number).collect(),
            diff: source.diff(),
            lesson_link: format!("{}.md", self.page()),
            fix_link: format!("{}.md#the-fix", self.page()),
        };
        Ok(level)
    }
}

pub(super) const STRESS: Brief = Brief {
    goal: "Make both threads get the same entry.",
    why: "The lock is let go between looking at the list and taking from it. Both threads looked \
        before either took, so both chose the same entry.",
    culprits: &["let slot = *self.free", "self.free.lock().unwrap().retain"],
};

pub(super) const CAS: Brief = Brief {
    goal: "Make both threads get the same entry.",
    why: "The load and the store are two steps. Both threads saw the flag clear before either set \
        it, so each believed that the entry was its own.",
    culprits: &["let is_free", "busy.store(true"],
};

pub(super) const ORDERING: Brief = Brief {
    goal: "Make both threads use the entry with nothing to order the two uses: a data race.",
    why: "A Relaxed store and a Relaxed compare-and-swap pass on the flag, and nothing else. So \
        the first holder's use of the entry is not ordered before the second's.",
    culprits: &["busy.compare_exchange", "self.busy[slot].store"],
};

pub(super) const HINTS: Brief = Brief {
    goal: "Make a thread hear that the bag is empty while nobody holds the entry.",
    why: "`requite` keeps the slot in its own thread's `LAST`, still marked busy. No other \
        thread's scan can find it there.",
    culprits: &["let older = LAST.replace"],
};

pub(super) const WAKEUP: Brief = Brief {
    goal: "Leave a thread asleep for ever while the entry is free.",
    why: "The requite came after the borrower's scan and before its `join`, so it woke nobody. \
        The borrower then slept without looking again.",
    culprits: &["self.sleepers.join()", "sleep()"],
};

pub(super) const FENCES: Brief = Brief {
    goal: "Leave a thread asleep for ever while the entry is free. You will need a stale read.",
    why: "Each side writes and then reads, with no SeqCst fence between. So `requite` saw no \
        waiter, and yet the waiter still saw the slot busy.",
    culprits: &["self.waiting.fetch_add", "if self.waiting.load"],
};

pub(super) const HANDOFF: Brief = Brief {
    goal: "Make two threads hold the entry at once.",
    why: "`requite` marks the slot free and also gives it to the waiter. `try_borrow` takes no \
        lock, so it claimed the free slot while the waiter collected the same one.",
    culprits: &["self.slots.free(slot)"],
};

pub(super) const TIMEOUT: Brief = Brief {
    goal: "Lose the entry, so that nobody holds it and nobody can borrow it.",
    why: "The entry was given to the waiter after its time was up, and before it had the lock. \
        It left without collecting the gift, so the slot stays busy for good.",
    culprits: &["queue.leave(&me)"],
};

pub(super) const ABA: Brief = Brief {
    goal: "Thread 1 has the id of entry 0. Make it reserve another entry with that id.",
    why: "`remove` keeps the slot's generation, so the next entry there has the very same word. \
        The compare-and-swap found the value that it expected, and took the wrong entry.",
    culprits: &["self.words[id.slot].store(id.word(VACANT)"],
};

pub(super) const BARGING: Brief = Brief {
    goal: "Make thread 2 wake up twice, and find the entry gone both times.",
    why: "`requite` always frees the slot and only invites the waiter to compete, however often \
        it has lost. A thread that is already running can get there first every time.",
    culprits: &["*turn = Turn::Invited"],
};

pub(super) const LOCKUP: Brief = Brief {
    goal: "Each thread needs two entries at once. Leave both waiting for ever.",
    why: "The pool is too small. Each thread holds one of the two entries and waits for the \
        other's, so neither can finish and give its own back.",
    culprits: &["threads.max(each)"],
};

pub(super) const GREEN: Brief = Brief {
    goal: "Leave a thread asleep for ever while the entry is free.",
    why: "A new sleeper replaces the list where it should join it, so the earlier sleeper is \
        never woken. It takes three threads to have two sleepers.",
    culprits: &["*sleepers = vec!"],
};
