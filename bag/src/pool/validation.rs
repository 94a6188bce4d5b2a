//! Validates a connection on a thread of its own, so that a driver that hangs holds up nobody.

use std::hash::{Hash, Hasher};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::Manager;
use super::entry::{Entry, Held};
use super::ledger::Reason;
use super::shared::{Closer, Shared, contain};
use super::time::Nanos;
use crate::sync::pool::detach_or_run;
use crate::sync::{Locked, Parker};

pub(super) enum Outcome<M: Manager> {
    Passed(Held<M>),
    /// The caller should try again.
    Failed,
    /// The caller's own timeout ran out first.
    OutOfTime,
}

/// Where a caller and its validator meet. Whichever comes second deals with the connection.
enum Reply<M: Manager> {
    Awaited,
    Passed(Held<M>),
    Failed,
    /// The caller left early, so a connection that passes goes back into the bag.
    Unwanted,
    /// The validation timeout ran out, so the connection is closed even if it passes.
    Overdue,
}

impl<M: Manager> Hash for Reply<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        mem::discriminant(self).hash(state);
        if let Self::Passed(held) = self {
            held.entry().hash(state);
        }
    }
}

impl<M: Manager> Shared<M> {
    pub(super) fn validate_for_caller(&self, held: Held<M>, left: Duration) -> Outcome<M> {
        let reply = Arc::new(Locked::new(Reply::Awaited));
        let parker = Parker::current();
        let (validators_reply, caller) = (Arc::clone(&reply), parker.waker().clone());
        detach_or_run("pool-validate", move || answer(held, &validators_reply, || caller.wake()));

        let limit = self.settings.validation_timeout;
        let answered = || reply.with(|reply| !matches!(reply, Reply::Awaited));
        let in_time =
            self.sleepers.wait_on(&parker, left.min(limit), || answered() || self.bag.is_closed());
        let out_of_time = !in_time && left < limit;
        let parting = if in_time || out_of_time { Reply::Unwanted } else { Reply::Overdue };
        match reply.with_given(parting, mem::replace) {
            Reply::Passed(held) => Outcome::Passed(held),
            _ if out_of_time => Outcome::OutOfTime,
            _ => Outcome::Failed,
        }
    }
}

/// The validator's half of [`Shared::validate_for_caller`].
fn answer<M: Manager>(mut held: Held<M>, reply: &Locked<Reply<M>>, wake_caller: impl FnOnce()) {
    if !validate(&mut held) {
        reply.with(|reply| *reply = Reply::Failed);
        wake_caller();
        return held.retire(Reason::FailedValidation).run(Closer::ThisThread);
    }
    let refused = reply.with_given(Reply::Passed(held), |reply, passed| match reply {
        Reply::Awaited => {
            *reply = passed;
            None
        }
        _ => Some((passed, matches!(reply, Reply::Overdue))),
    });
    match refused {
        Some((Reply::Passed(held), overdue)) => conclude(held, !overdue),
        _ => wake_caller(),
    }
}

/// Validates an idle connection that the housekeeper has taken out of the bag.
pub(super) fn keep_alive<M: Manager>(mut held: Held<M>, now: Nanos) {
    detach_or_run("pool-validate", move || {
        let due = now + held.shared().settings.validation_timeout.into();
        let passed = validate(&mut held) && held.entry().record.alive <= due;
        conclude(held, passed);
    });
}

fn validate<M: Manager>(held: &mut Held<M>) -> bool {
    let Entry { connection, record, manager, shared, .. } = held.entry_mut();
    let result = contain(|| manager.validate(connection));
    record.alive = shared.clock.now();
    shared.telemetry.succeeded("validate", result)
}

fn conclude<M: Manager>(mut held: Held<M>, passed: bool) {
    if passed {
        held.put_back(Closer::ThisThread);
    } else {
        held.retire(Reason::FailedValidation).run(Closer::ThisThread);
    }
}
