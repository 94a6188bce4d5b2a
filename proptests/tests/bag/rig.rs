//! One bag beside its judge. Turns steps into calls, and calls into the contract's events.
//!
//! The contract knows nothing of ids, listings, counts or the hook, so those are checked here,
//! against the reference's sets.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::Poll;
use std::time::Duration;

use bagcheck::contract::{Answer, Call, EntryNo, Event, MAX_ENTRIES, Origin, Rules};
use bagcheck::sync::engine::ThreadNo;
use bagcheck::{Promises, Witness, Word};
use concurrent_bag::{BorrowError, ConcurrentBag, Counts, EntryId, EntryState, Lease, Tier};

use super::step::{Pick, Step};
use super::task::{Bag, Borrowed, Guard, Standing, Task, Value};
use crate::judge::Judge;

const MOST_TASKS: u8 = 6;

self_cell::self_cell!(
    pub struct Rig {
        owner: Bag,
        #[not_covariant]
        dependent: Run,
    }
);

struct Run<'a> {
    bag: &'a Bag,
    judge: Judge,
    guards: Vec<Guard<'a>>,
    /// Oldest first.
    tasks: Vec<Task<'a>>,
    /// The entries that are in the bag.
    numbers: BTreeMap<EntryId, EntryNo>,
    made: usize,
    drops: (Sender<EntryNo>, Receiver<EntryNo>),
    demands: Receiver<usize>,
    cancel: fn(Task<'_>),
}

impl Rig {
    pub fn start(cancel: fn(Task<'_>)) -> Self {
        let (hook, demands) = channel();
        let bag = ConcurrentBag::with_demand_hook(move |waiting| _ = hook.send(waiting));
        // A task is always served by handoff, so it loses no race at all.
        let promises = Promises { lost_races: Some(0), ..Promises::BASIC };
        Self::new(Arc::new(bag), |bag| Run {
            bag,
            judge: Judge::new(Rules { promises, ..Rules::default() }),
            guards: Vec::new(),
            tasks: Vec::new(),
            numbers: BTreeMap::new(),
            made: 0,
            drops: channel(),
            demands,
            cancel,
        })
    }

    pub fn take(&mut self, step: Step, ids: &mut Vec<EntryId>) {
        self.with_dependent_mut(|_, run| {
            run.take(step, ids);
            assert_eq!(run.demands.try_recv().ok(), None, "the hook is called for no reason");
            for entry in run.drops.1.try_iter() {
                run.judge.tell(Event::Drop(entry));
            }
            if run.count(Standing::Asleep) == run.tasks.len() {
                run.judge.at_rest();
            }
        });
    }

    pub fn check_views(&self) {
        self.with_dependent(|_, run| run.check_views());
    }

    /// Winds the bag down and drops it. Each value must then have been dropped once.
    pub fn finish(mut self) {
        let left = self.with_dependent(|_, run| run.tasks.len() + run.guards.len());
        for step in
            [Step::Poll { task: Pick::FIRST, new_waker: false }, Step::GiveBack(Pick::FIRST)]
                .into_iter()
                .flat_map(|step| [Step::Close].into_iter().chain(std::iter::repeat_n(step, left)))
        {
            self.take(step, &mut Vec::new());
            self.check_views();
        }
        let (mut judge, (_, drops)) = self.with_dependent_mut(|_, run| {
            let judge = std::mem::replace(&mut run.judge, Judge::new(Rules::default()));
            (judge, std::mem::replace(&mut run.drops, channel()))
        });
        judge.tell(Event::Teardown);
        drop(self);
        drops.try_iter().for_each(|entry| _ = judge.tell(Event::Drop(entry)));
        judge.tell(Event::End);
    }
}

impl<'a> Run<'a> {
    /// Returns `None` if there is nothing to take the step with.
    fn take(&mut self, step: Step, ids: &mut Vec<EntryId>) -> Option<()> {
        let bag = self.bag;
        match step {
            Step::Add => ids.push(self.add()?),
            Step::TryBorrow { owned } => {
                let answer = self.keep(match owned {
                    true => bag.try_borrow_owned().map(Guard::Owned),
                    false => bag.try_borrow().map(Guard::Leased),
                });
                self.judge.call(Word::TryBorrow, answer);
            }
            Step::BorrowTimeout { owned } => {
                let answer = self.keep(match owned {
                    true => bag.borrow_timeout_owned(Duration::ZERO).map(Guard::Owned),
                    false => bag.borrow_timeout(Duration::ZERO).map(Guard::Leased),
                });
                self.judge.call(Word::BorrowTimeout, answer);
                if answer == Answer::Timeout {
                    self.expect_demand(1);
                }
            }
            Step::BorrowAsync { owned } => self.start_task(owned)?,
            Step::Poll { task, new_waker } => self.poll(task.among(&self.tasks)?, new_waker),
            Step::Cancel(task) => {
                let task = self.tasks.remove(task.among(&self.tasks)?);
                let thread = task.thread;
                (self.cancel)(task);
                self.end(thread, Word::BorrowAsync.into(), Answer::Cancelled);
            }
            Step::Reserve(id) => self.reserve(ids[id.among(ids)?]),
            Step::GiveBack(guard) => {
                let guard = self.guards.remove(guard.among(&self.guards)?);
                let is_lease = !matches!(guard, Guard::Reserved(_));
                let word = if is_lease { Word::Requite } else { Word::Unreserve };
                self.waking_call(Call::with(word, guard.names().1), || drop(guard));
            }
            Step::Remove(guard) => {
                let guard = self.guards.remove(guard.among(&self.guards)?);
                let (id, entry) = guard.names();
                self.waking_call(Call::with(Word::Remove, entry), || {
                    assert_eq!(guard.remove().number, entry);
                });
                self.numbers.remove(&id);
                self.expect_demand(0);
            }
            Step::Close => self.waking_call(Word::Close.into(), || bag.close()),
        }
        Some(())
    }

    fn add(&mut self) -> Option<EntryId> {
        self.made = Some(self.made + 1).filter(|&made| made <= MAX_ENTRIES)?;
        let number = EntryNo(self.judge.tell(Event::Create(Origin::Added)).0);
        let call = Call::with(Word::Add, number);
        self.judge.tell(Event::Invoke(call));
        let id = self.bag.add(Value { number, drops: self.drops.0.clone() }).ok();
        self.end(ThreadNo::MAIN, call, id.map_or(Answer::Closed, |_| Answer::Done));
        assert_eq!(self.numbers.insert(id?, number), None, "two entries have one id");
        id
    }

    fn start_task(&mut self, owned: bool) -> Option<()> {
        let is_unused = |thread: &ThreadNo| self.tasks.iter().all(|task| task.thread != *thread);
        let thread = (1..=MOST_TASKS).map(|number| ThreadNo(number.into())).find(is_unused)?;
        let (mut task, call) = (Task::new(self.bag, thread, owned), Word::BorrowAsync.into());
        self.judge.tell_from(thread, Event::Invoke(call));
        if let Poll::Ready(result) = task.poll(false) {
            let answer = self.keep(result);
            self.end(thread, call, answer);
        } else {
            self.judge.slept(thread);
            self.tasks.push(task);
            self.expect_demand(0);
        }
        Some(())
    }

    fn poll(&mut self, index: usize, new_waker: bool) {
        let Poll::Ready(result) = self.tasks[index].poll(new_waker) else {
            return assert_eq!(self.tasks[index].standing, Standing::Asleep, "woken for nothing");
        };
        let task = self.tasks.remove(index);
        let fits = if result.is_ok() { Standing::Handed } else { Standing::Refused };
        assert_eq!(task.standing, fits, "its result does not fit its wake-ups");
        let answer = self.keep(result);
        self.end(task.thread, Word::BorrowAsync.into(), answer);
    }

    /// The scenario word `reserve` tries every id, so only a success is that word's answer.
    fn reserve(&mut self, id: EntryId) {
        let listed = self.bag.entries().find(|&(other, _)| other == id).map(|(_, state)| state);
        let reservation = self.bag.reserve(id);
        assert_eq!(reservation.is_some(), listed == Some(EntryState::Free), "{id:?} is {listed:?}");
        if let Some(reservation) = reservation {
            let answer = self.keep(Ok(Guard::Reserved(reservation)));
            assert_eq!(answer, Answer::Lent(self.numbers[&id]));
            self.judge.call(Word::Reserve, answer);
        } else if listed.is_none() && self.numbers.keys().any(|other| other.slot() == id.slot()) {
            self.judge.tell(Event::Witness(Witness::StaleId));
        }
    }

    fn keep(&mut self, result: Borrowed<'a>) -> Answer {
        let guard = match result {
            Ok(guard) => guard,
            Err(BorrowError::Empty) => return Answer::Empty,
            Err(BorrowError::Timeout) => return Answer::Timeout,
            Err(BorrowError::Closed) => return Answer::Closed,
        };
        let (id, entry) = guard.names();
        assert_eq!(self.numbers.get(&id), Some(&entry), "{id:?} has the wrong value");
        if let Guard::Leased(lease) = &guard {
            let witness = match Lease::tier(lease) {
                Tier::Recent => Witness::Hinted,
                Tier::Scan => Witness::Lent,
                Tier::Handoff => Witness::Handoff,
            };
            self.judge.tell(Event::Witness(witness));
        }
        self.guards.push(guard);
        Answer::Lent(entry)
    }

    fn waking_call(&mut self, call: Call, make: impl FnOnce()) {
        self.judge.tell(Event::Invoke(call));
        make();
        self.end(ThreadNo::MAIN, call, Answer::Done);
    }

    /// Ends a call, after telling the judge whom it woke.
    fn end(&mut self, thread: ThreadNo, call: Call, answer: Answer) {
        let mut passed_over = false;
        for task in self.tasks.iter_mut().filter(|task| task.standing == Standing::Asleep) {
            if task.is_woken() {
                assert!(!passed_over, "{call} wakes a task ahead of an older one");
                let is_close = call.word == Word::Close;
                task.standing = if is_close { Standing::Refused } else { Standing::Handed };
                self.judge.woke(thread, task.thread);
            } else {
                passed_over = true;
            }
        }
        self.judge.tell_from(thread, Event::Return(call, answer));
    }

    fn count(&self, standing: Standing) -> usize {
        self.tasks.iter().filter(|task| task.standing == standing).count()
    }

    /// The hook has heard of the sleeping tasks and `others`, if that is anybody.
    fn expect_demand(&self, others: usize) {
        let waiting = Some(self.count(Standing::Asleep) + others).filter(|&waiting| waiting > 0);
        assert_eq!(self.demands.try_recv().ok(), waiting, "what the hook is told");
    }

    /// To the reference an entry is free until the borrow that it was handed to returns.
    fn check_views(&self) {
        let (reference, handed) = (self.judge.reference(), self.count(Standing::Handed));
        let reserved = self.guards.iter().filter(|g| matches!(g, Guard::Reserved(_))).count();
        let expected = Counts {
            free: reference.free().len() as usize - handed,
            in_use: reference.held().len() as usize - reserved + handed,
            reserved,
            waiting: self.count(Standing::Asleep),
        };
        assert_eq!((self.bag.counts(), self.bag.waiting()), (expected, expected.waiting));
        assert_eq!(self.bag.is_closed(), reference.is_closed());

        let listed: Vec<_> = self.bag.entries().collect();
        assert!(listed.iter().map(|(id, _)| id).eq(self.numbers.keys()), "{listed:?}");
        for guard in &self.guards {
            let is_lease = !matches!(guard, Guard::Reserved(_));
            let state = if is_lease { EntryState::InUse } else { EntryState::Reserved };
            assert!(listed.contains(&(guard.names().0, state)), "{listed:?}");
        }
    }
}
