//! How a caller waits for a validation without depending on it.
//!
//! The first validation has a short head start, and nearly always passes within it. If it fails or
//! is slow, the caller goes back to the bag. It sends each unproven connection there off to be
//! validated too, and then joins the queue, which orders a new one if there is room. It takes
//! whichever comes first: a connection that has passed, a returned one or a new one.

use std::hash::{Hash, Hasher};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::Manager;
use super::calls::Call;
use super::checkout::{Borrowed, Found, Inspected};
use super::entry::{Closing, Held};
use super::shared::{CloseOn, Shared};
use super::time_limit::TimeLimit;
use super::validation::validate;
use super::workers::Priority;
use crate::BorrowError;
use crate::sync::pool::only_result;
use crate::sync::{Deadline, Locked, Parker, Wakeup};

/// Where a caller and its validators meet.
struct Inbox<M: Manager> {
    /// `None` once the caller has left. A connection that passes then goes back into the bag.
    caller: Option<Wakeup>,
    running: usize,
    passed: Option<Held<M>>,
}

impl<M: Manager> Hash for Inbox<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.caller, self.running, &self.passed).hash(state);
    }
}

/// How a caller's validations stand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Validations {
    Running,
    OnePassed,
    AllFailed,
}

struct Race<'a, M: Manager> {
    shared: &'a Arc<Shared<M>>,
    limit: &'a TimeLimit,
    parker: Parker,
    inbox: Arc<Locked<Inbox<M>>>,
}

impl<M: Manager> Shared<M> {
    pub(super) fn race_validations(
        self: &Arc<Self>,
        first: Held<M>,
        limit: &TimeLimit,
    ) -> Borrowed<M> {
        let parker = Parker::current();
        let caller = Some(Wakeup(parker.waker().clone()));
        let inbox = Arc::new(Locked::new(Inbox { caller, running: 0, passed: None }));
        let race = Race { shared: self, limit, parker, inbox };
        let result = race.run(first);
        let unwanted = leave(race.inbox, (), |inbox, ()| {
            inbox.caller = None;
            inbox.passed.take()
        });
        unwanted.into_iter().for_each(|mut passed| passed.put_back(CloseOn::Background));
        result
    }
}

impl<M: Manager> Race<'_, M> {
    fn run(&self, first: Held<M>) -> Borrowed<M> {
        let began = self.shared.clock.now();
        self.enter(first, Priority::Last);
        self.give_head_start();
        loop {
            let candidate = match self.validations() {
                Validations::OnePassed => {
                    let passed = self.inbox.with(|inbox| inbox.passed.take());
                    let passed = passed.expect("only the caller empties its inbox");
                    // A command may have been made while it was being validated.
                    if passed.entry().record.reviewed_under == self.shared.version() {
                        return Ok(passed);
                    }
                    passed
                }
                Validations::AllFailed => self.shared.wait_for_another(self.limit)?,
                Validations::Running => match self.wait_for_result_or_entry()? {
                    Some(candidate) => candidate,
                    None => continue,
                },
            };
            match self.shared.inspect(candidate, self.limit)? {
                Inspected::Ready(held) => return Ok(held),
                // A new connection is the best hope, and to look past it would order yet another.
                Inspected::Unproven(held) if held.entry().record.opened >= began => {
                    self.enter(held, Priority::First);
                    self.give_head_start();
                }
                Inspected::Unproven(held) => self.enter(held, Priority::Last),
                Inspected::Gone => {}
            }
        }
    }

    fn enter(&self, held: Held<M>, priority: Priority) {
        self.inbox.with(|inbox| inbox.running += 1);
        let inbox = Arc::clone(&self.inbox);
        self.shared.validators.run(priority, move || report(validate(held, Call::Validate), inbox));
    }

    fn validations(&self) -> Validations {
        self.inbox.with(|inbox| match inbox {
            Inbox { passed: Some(_), .. } => Validations::OnePassed,
            Inbox { running: 0, .. } => Validations::AllFailed,
            _ => Validations::Running,
        })
    }

    fn give_head_start(&self) {
        let Shared { sleepers, bag, settings, .. } = &**self.shared;
        let is_decided = || self.validations() != Validations::Running || bag.is_closed();
        only_result((), |()| {
            let head_start = self.limit.head_start().min(settings.validation_timeout);
            sleepers.wait_on(&self.parker, head_start, is_decided);
        });
    }

    /// Waits in the bag's queue as a task would, so that a validator can end the wait too.
    fn wait_for_result_or_entry(&self) -> Result<Option<Held<M>>, BorrowError> {
        let found = only_result((), |()| {
            if self.limit.left_for_idle().is_zero() {
                return Err(BorrowError::Timeout);
            }
            let mut borrow = pin!(self.shared.bag.borrow_async());
            // When to see whether a validation has hung, which would make room for a connect.
            let mut alarm = Some(self.shared.settings.validation_timeout);
            loop {
                let context = &mut Context::from_waker(self.parker.waker());
                if let Poll::Ready(borrowed) = borrow.as_mut().poll(context) {
                    return borrowed.map(|lease| Some(Found(lease)));
                }
                let left = self.limit.left_for_idle();
                let early = alarm.filter(|&alarm| alarm < left);
                if self.parker.park(Deadline::after(early.unwrap_or(left))) {
                    if self.validations() != Validations::Running {
                        return Ok(None);
                    }
                } else if early.is_some() {
                    // The pool's clock is coarse, so a shorter sleep might not move it.
                    let at_least_a_tick = |soon: Duration| soon.max(Duration::from_millis(1));
                    alarm = self.shared.give_up_on_overdue().map(at_least_a_tick);
                } else {
                    return Err(BorrowError::Timeout);
                }
            }
        });
        self.shared.sweep_after_waiting();
        Ok(found?.map(|found| Held::borrowed(found.0)))
    }
}

/// Uses the inbox for the last time. A model cannot see an `Arc`'s count, so the closure's result
/// also tells it whether this thread is the one to drop the inbox.
fn leave<M: Manager, A, R: Hash>(
    inbox: Arc<Locked<Inbox<M>>>,
    given: A,
    last_use: impl Fn(&mut Inbox<M>, A) -> R,
) -> R {
    let use_and_look = |inbox: &mut Inbox<M>, given| {
        (last_use(inbox, given), inbox.caller.is_none() && inbox.running == 0)
    };
    inbox.with_given(given, use_and_look).0
}

/// The validator's half. It tells the caller before it closes anything.
fn report<M: Manager>(result: Result<Held<M>, Closing<M>>, inbox: Arc<Locked<Inbox<M>>>) {
    let (passed, failed) = match result {
        Ok(passed) => (Some(passed), None),
        Err(failed) => (None, Some(failed)),
    };
    let (caller, unwanted) = leave(inbox, passed, |inbox, mut passed| {
        inbox.running -= 1;
        if inbox.caller.is_some() && inbox.passed.is_none() {
            inbox.passed = passed.take();
        }
        (inbox.caller.as_ref().map(|caller| Wakeup(caller.0.clone())), passed)
    });
    caller.into_iter().for_each(|caller| caller.0.wake());
    unwanted.into_iter().for_each(|mut held| held.put_back(CloseOn::Background));
    failed.into_iter().for_each(|failed| failed.run(CloseOn::ThisThread));
}
