//! How a caller waits for a validation without depending on it.
//!
//! The first validation has a short head start, and nearly always passes within it. If it fails or
//! is slow, the caller goes back to the bag. It sends each unproven connection there off to be
//! validated too, and then joins the queue, which orders a new one if there is room. It takes
//! whichever comes first: a connection that has passed, a returned one or a new one.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::Manager;
use super::calls::Call;
use super::checkout::{Borrowed, Inspected};
use super::entry::{Closing, EntryCell, Held};
use super::shared::{CloseOn, Shared};
use super::time_limit::TimeLimit;
use super::validation::validate;
use super::workers::Priority;
use crate::sync::{Deadline, Mutex, Parker};
use crate::{BorrowError, Lease};

/// Where a caller and its validators meet.
struct Inbox<M: Manager> {
    /// `None` once the caller has left. A connection that passes then goes back into the bag.
    caller: Option<Waker>,
    running: usize,
    passed: Option<Held<M>>,
}

/// How a caller's validations stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Validations {
    Running,
    OnePassed,
    AllFailed,
}

struct Race<'a, M: Manager> {
    shared: &'a Arc<Shared<M>>,
    limit: &'a TimeLimit,
    parker: Parker,
    inbox: Arc<Mutex<Inbox<M>>>,
}

impl<M: Manager> Shared<M> {
    pub(super) fn race_validations(
        self: &Arc<Self>,
        first: Held<M>,
        limit: &TimeLimit,
    ) -> Borrowed<M> {
        let parker = Parker::current();
        let caller = Some(parker.waker().clone());
        let inbox = Arc::new(Mutex::new(Inbox { caller, running: 0, passed: None }));
        let race = Race { shared: self, limit, parker, inbox };
        let result = race.run(first);
        let mut inbox = race.inbox.lock();
        inbox.caller = None;
        let unwanted = inbox.passed.take();
        drop(inbox);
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
                    let passed = self.inbox.lock().passed.take();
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
        self.inbox.lock().running += 1;
        let inbox = Arc::clone(&self.inbox);
        self.shared
            .validators
            .run(priority, move || report(validate(held, Call::Validate), &inbox));
    }

    fn validations(&self) -> Validations {
        match *self.inbox.lock() {
            Inbox { passed: Some(_), .. } => Validations::OnePassed,
            Inbox { running: 0, .. } => Validations::AllFailed,
            _ => Validations::Running,
        }
    }

    fn give_head_start(&self) {
        let Shared { sleepers, bag, settings, .. } = &**self.shared;
        let is_decided = || self.validations() != Validations::Running || bag.is_closed();
        let head_start = self.limit.head_start().min(settings.validation_timeout);
        sleepers.wait_on(&self.parker, head_start, is_decided);
    }

    fn wait_for_result_or_entry(&self) -> Result<Option<Held<M>>, BorrowError> {
        let found = self.wait_in_queue();
        self.shared.sweep_after_waiting();
        Ok(found?.map(Held::borrowed))
    }

    /// Waits in the bag's queue as a task would, so that a validator can end the wait too.
    fn wait_in_queue(&self) -> Result<Option<Lease<'_, EntryCell<M>>>, BorrowError> {
        if self.limit.left_for_idle().is_zero() {
            return Err(BorrowError::Timeout);
        }
        let mut borrow = pin!(self.shared.bag.borrow_async());
        // When to see whether a validation has hung, which would make room for a connect.
        let mut alarm = Some(self.shared.settings.validation_timeout);
        loop {
            let context = &mut Context::from_waker(self.parker.waker());
            if let Poll::Ready(borrowed) = borrow.as_mut().poll(context) {
                return borrowed.map(Some);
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
    }
}

/// The validator's half. It tells the caller before it closes anything.
fn report<M: Manager>(result: Result<Held<M>, Closing<M>>, inbox: &Mutex<Inbox<M>>) {
    let (mut passed, failed) = match result {
        Ok(passed) => (Some(passed), None),
        Err(failed) => (None, Some(failed)),
    };
    let mut inbox = inbox.lock();
    inbox.running -= 1;
    if inbox.caller.is_some() && inbox.passed.is_none() {
        inbox.passed = passed.take();
    }
    let caller = inbox.caller.clone();
    drop(inbox);
    caller.into_iter().for_each(Waker::wake);
    passed.into_iter().for_each(|mut unwanted| unwanted.put_back(CloseOn::Background));
    failed.into_iter().for_each(|failed| failed.run(CloseOn::ThisThread));
}
