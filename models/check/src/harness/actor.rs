//! One thread's side of the harness: turns words into calls, and calls into events.

use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bagcheck_sync::engine::{self, Value, print};
use bagcheck_sync::{task, time};

use super::drive::drive;
use crate::contract::{Answer, Call, EntryNo, EntrySet, Errand, Event, Origin, Property};
use crate::driver::Fault;
use crate::entry::Entry;
use crate::scenario::{Branch, Effect, Menu, Word};
use crate::stage::Stage;
use crate::subject::{Subject, Supply};

/// Longer than the lifetimes, idle timeouts and back-offs that pools have.
pub(super) const A_LONG_TIME: Duration = Duration::from_hours(24);
/// By how much `grow` and `shrink` change the limit.
const RESIZE_STEP: u8 = 2;

/// The std mutex here is written during the race and read only after it.
pub(super) struct Shared<S> {
    pub(super) subject: S,
    pub(super) elsewhere: Option<S>,
    /// How many entries it started with, or its first limit.
    pub(super) size: u8,
    pub(super) stage: Arc<dyn Stage>,
    pub(super) answers: Option<Mutex<Vec<Vec<Answer>>>>,
}

/// The borrow that is best for finding out whether an entry can be had.
pub(super) fn probing_borrow<S: Subject>() -> Option<Word> {
    let waiting = [Word::Borrow, Word::BorrowAsync, Word::BorrowTimeout, Word::BorrowAsyncTimeout];
    // A pool that makes its own entries need not make one for a caller that will not wait.
    let first = Some(Word::TryBorrow).filter(|_| S::SUPPLY == Supply::Given);
    first.into_iter().chain(waiting).chain([Word::TryBorrow]).find(|word| S::WORDS.contains(word))
}

struct Holding<'a, S: Subject> {
    held: S::Held<'a>,
    entry: EntryNo,
    /// The word that gives it back.
    release: Word,
}

pub(super) struct Actor<'a, S: Subject> {
    shared: &'a Shared<S>,
    /// Which script it runs. The main thread runs none.
    index: Option<usize>,
    /// Newest last, with a gap for each call that got nothing.
    holdings: Vec<Option<Holding<'a, S>>>,
    /// At most one. An `Option` would keep the bytes of the last.
    last_requited: EntrySet,
    limit: Limit,
    /// Whether it can borrow for the harness once its script has ended.
    runs_errands: bool,
}

/// The pool's limit. Only one thread of a run resizes, so that one knows it.
#[derive(Clone, Copy, Hash)]
struct Limit {
    latest: u8,
    highest: u8,
}

/// Where a thread is in its menu.
struct Place<'m> {
    /// The word that it has picked and has yet to say.
    branch: Option<&'m Branch>,
    rest: &'m Menu,
}

impl<'a, S: Subject> Actor<'a, S> {
    pub(super) fn new(shared: &'a Shared<S>, index: Option<usize>) -> Self {
        Self {
            shared,
            index,
            holdings: Vec::new(),
            last_requited: EntrySet::EMPTY,
            limit: Limit { latest: shared.size, highest: shared.size },
            runs_errands: S::SUPPLY != Supply::Given && shared.stage.has_exact_rests(),
        }
    }

    /// Runs one of the menu's scripts.
    ///
    /// What one part of that left on the stack would keep equal states apart in the next. So each has
    /// a frame of its own, and this keeps nothing between them but its place.
    pub(super) fn perform(mut self, whole: &Menu) {
        let mut place = Place { rest: whole, branch: None };
        while self.pick(whole, &mut place) {
            engine::sweep();
            self.say_picked(&mut place);
            engine::sweep();
        }
        place.rest = whole;
        std::hint::black_box(&place);
        engine::sweep();
        self.finish(whole);
    }

    /// Returns whether the script goes on.
    #[inline(never)]
    fn pick(&mut self, whole: &Menu, place: &mut Place<'_>) -> bool {
        let (stage, menu) = (&self.shared.stage, place.rest);
        if !menu.borrows {
            self.last_requited = EntrySet::EMPTY;
        }
        if matches!(*menu.options, [None]) {
            return false;
        }
        stage.forget(&|| self.digest(whole, Some((None, menu))));
        let Some(branch) = &menu.options[usize::from(stage.pick(menu.options.len() as u8))] else {
            return false;
        };
        if menu.options.len() > 1 {
            // Many menus offer this word with this future, and which one did no longer matters.
            stage.forget(&|| self.digest(whole, Some((Some(branch.word), &branch.rest))));
        }
        *place = Place { rest: &branch.rest, branch: Some(branch) };
        true
    }

    #[inline(never)]
    fn say_picked(&mut self, place: &mut Place<'_>) {
        place.branch.take().inspect(|branch| _ = self.say(branch.word));
        // What it has given up would otherwise stay in the spare room.
        self.holdings.shrink_to_fit();
    }

    #[inline(never)]
    fn finish(&mut self, whole: &Menu) {
        let stage = &self.shared.stage;
        self.holdings.retain(Option::is_some);
        self.holdings.shrink_to_fit();
        self.last_requited = EntrySet::EMPTY;
        stage.forget(&|| self.digest(whole, None));
        // It may end here, in the race, or live on with whatever its thread-locals keep.
        let context = engine::current().context().filter(|_| self.holdings.is_empty());
        if let Some(context) = context.filter(|it| it.has_destructors() && stage.choose(2) == 1) {
            context.destroy_locals();
            self.runs_errands = false;
            stage.forget(&|| self.digest(whole, None));
        }
        engine::sweep();
        stage.stand_by();
        if self.runs_errands {
            self.run_errands();
        }
        self.give_up_everything();
    }

    /// Stays, for as long as the harness dismisses threads only to have one of them borrow.
    #[inline(never)]
    fn run_errands(&mut self) {
        let stage = &self.shared.stage;
        loop {
            match Errand::from_repr(stage.report(Event::AskErrand).0).unwrap_or_default() {
                Errand::Leave => return,
                Errand::Borrow => _ = probing_borrow::<S>().map(|word| self.say(word)),
                Errand::StandBy => {}
            }
            stage.stand_by();
        }
    }

    /// Everything that the thread's future depends on, between two calls. `rest` is the word that it
    /// has picked, if it has, and the menu that comes after.
    fn digest(&self, whole: &Menu, rest: Option<(Option<Word>, &Menu)>) -> Option<Value> {
        let context = engine::current().context()?;
        print::of(|shape| {
            rest.map(|(word, menu)| (word, menu.id, self.last_requited, self.limit)).hash(shape);
            self.runs_errands.hash(shape);
            match rest {
                Some(_) => context.print_locals(shape),
                None => context.print_destructors(shape),
            }
            // Giving up a gap at the bottom is skipped, just as if it were not there.
            for holding in self.holdings.iter().skip_while(|holding| holding.is_none()) {
                holding.as_ref().map(|holding| (holding.entry, holding.release)).hash(shape);
                if holding.as_ref().is_some_and(|holding| !S::identify(&holding.held, shape)) {
                    print::opaque();
                }
            }
            if let (Some(answers), Some(index)) = (&self.shared.answers, self.index) {
                (whole.id, &answers.lock().unwrap()[index]).hash(shape);
            }
        })
    }

    pub(super) fn give_up_everything(&mut self) {
        while let Some(newest) = self.holdings.last() {
            self.say(newest.as_ref().map_or(Word::Requite, |holding| holding.release));
        }
    }

    /// Makes one call, unless it is skipped.
    // What a call leaves on the stack would otherwise keep equal states apart.
    #[inline(never)]
    pub(super) fn say(&mut self, word: Word) -> Option<Answer> {
        let stage = &self.shared.stage;
        let given = match word.effect() {
            Effect::GivesUp => Some(self.holdings.pop().flatten()?),
            _ => None,
        };
        let new = (word == Word::Add).then(|| Entry::new(stage, Origin::Added));
        let entry = given.as_ref().map(|given| given.entry).or(new.as_ref().map(Entry::number));
        let call = Call { word, entry };

        stage.between_calls();
        stage.report(Event::Invoke(call));
        let made = catch_unwind(AssertUnwindSafe(|| self.call(word, given.map(|g| g.held), new)));
        let (taken, answer) = match made.unwrap_or_else(|_| Err(self.unwound(call))) {
            Ok(held) => {
                let entry = S::entry(&held).number();
                let release = if word == Word::Reserve { Word::Unreserve } else { Word::Requite };
                (Some(Holding { held, entry, release }), Answer::Lent(entry))
            }
            Err(answer) => (None, answer),
        };
        stage.report(Event::Return(call, answer));

        if let Some(taken) = &taken {
            S::entry(&taken.held).touch();
        }
        if word.takes() {
            self.holdings.push(taken);
        }
        self.note(call, answer);
        Some(answer)
    }

    /// The answer of a call that has unwound. A caller survives a driver's panic, and no other.
    fn unwound(&self, call: Call) -> Answer {
        if self.shared.stage.has_panicked() {
            // Passes it on, for an engine that has not stopped the run at it.
            resume_unwind(Box::new(()));
        }
        if !S::SUPPLY.faults().contains(&Fault::Panic) {
            self.shared.stage.fail(Property::Panic.broken(format!("{call} unwinds")));
        }
        Answer::Failed
    }

    fn note(&mut self, call: Call, answer: Answer) {
        if call.word == Word::Requite {
            self.last_requited = call.entry.into_iter().collect();
        } else if call.word.is_borrow()
            && let Some(wanted) =
                self.last_requited.pop_first().filter(|&e| answer != Answer::Lent(e))
        {
            self.shared.stage.report(Event::Missed(wanted));
        }
        if let (Some(answers), Some(index)) = (&self.shared.answers, self.index) {
            answers.lock().unwrap()[index].push(answer);
        }
    }

    /// What the call got, or else how it ended.
    fn call(
        &mut self,
        word: Word,
        given: Option<S::Held<'a>>,
        new: Option<Entry>,
    ) -> Result<S::Held<'a>, Answer> {
        let subject = &self.shared.subject;
        match (word, given, new) {
            (Word::Reserve, ..) => return subject.reserve().ok_or(Answer::Empty),
            (Word::Requite, Some(held), _) => subject.requite(held),
            (Word::HandOver, Some(held), _) => subject.hand_over(held),
            (Word::RequiteAtShutdown, Some(held), _) => self.requite_at_shutdown(held),
            (Word::Unreserve, Some(held), _) => subject.unreserve(held),
            (Word::Remove, Some(held), _) => subject.remove(held),
            (Word::Add, _, Some(entry)) => subject.add(entry).map_err(|_| Answer::Closed)?,
            (Word::Close, ..) => subject.close(),
            (Word::Evict, ..) => subject.evict(),
            (Word::Elsewhere, ..) => self.visit_elsewhere(),
            (Word::Grow, ..) => self.resize(self.limit.latest + RESIZE_STEP)?,
            (Word::Shrink, ..) => {
                self.resize(self.limit.latest.saturating_sub(RESIZE_STEP).max(1))?
            }
            // The monitor begins the outage when the call returns, which may be at any step.
            (Word::Outage, ..) => self.shared.stage.pause(),
            (Word::PassTime, ..) => time::pass(A_LONG_TIME),
            (Word::Repeat, ..) => {}
            (Word::Extra(extra), given, _) => {
                return subject.extra(extra.name, given).ok_or(Answer::Done);
            }
            (borrow, ..) => return self.borrow(subject, borrow),
        }
        Err(Answer::Done)
    }

    /// The runtime shuts down before the call, and so drops each new task inside `spawn`. Or it does
    /// so after, and each task may be dropped unpolled or at any await.
    fn requite_at_shutdown(&self, held: S::Held<'a>) {
        let runtime = task::Runtime::new();
        if self.shared.stage.choose(2) == 0 {
            runtime.shut_down();
        }
        let entered = runtime.enter();
        self.shared.subject.requite(held);
        drop(entered);
        runtime.shut_down();
    }

    fn resize(&mut self, to: u8) -> Result<(), Answer> {
        let (stage, from) = (&self.shared.stage, self.limit.latest);
        self.limit.highest = self.limit.highest.max(to);
        let most = self.limit.highest;
        stage.report(Event::Limit { least: from.min(to), most });
        let is_done = self.shared.subject.resize(to.into());
        self.limit.latest = if is_done { to } else { from };
        stage.report(Event::Limit { least: self.limit.latest, most });
        if is_done { Ok(()) } else { Err(Answer::Failed) }
    }

    fn borrow(&self, subject: &'a S, word: Word) -> Result<S::Held<'a>, Answer> {
        Ok(match word {
            Word::Borrow => subject.borrow()?,
            Word::TryBorrow => subject.try_borrow()?,
            Word::BorrowTimeout => subject.borrow_timeout(self.shared.stage.timeout())?,
            Word::BorrowAsyncTimeout => {
                let future = subject.borrow_async_timeout(self.shared.stage.timeout());
                drive(&*self.shared.stage, future, false).ok_or(Answer::Cancelled)??
            }
            _ => drive(&*self.shared.stage, subject.borrow_async(), word == Word::BorrowCancel)
                .ok_or(Answer::Cancelled)??,
        })
    }

    /// The second bag has an entry for each thread, so this never waits.
    fn visit_elsewhere(&self) {
        let other = self.shared.elsewhere.as_ref().expect("the workload has a second bag");
        let Some(Ok(held)) = probing_borrow::<S>().map(|word| self.borrow(other, word)) else {
            return;
        };
        other.requite(held);
    }
}
