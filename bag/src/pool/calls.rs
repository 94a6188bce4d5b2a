//! The driver calls that are under way, and when each is due to end. Plain data, in the ledger.

use super::time::Nanos;

/// A driver call that has a timeout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Call {
    Connect,
    /// A validation for a caller. The bag lists its connection as in use.
    Validate,
    /// A validation for the housekeeper, which has taken the connection out of the bag.
    KeepAlive,
    Close,
    /// The close of a connection that has failed its validation, on the validator's thread.
    Reject,
}

impl Call {
    pub(super) fn is_validation(self) -> bool {
        matches!(self, Self::Validate | Self::KeepAlive)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CallId(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Status {
    Due(Nanos),
    Hung,
}

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Calls(Vec<(CallId, Call, Status)>);

impl Calls {
    pub(super) fn begin(&mut self, call: Call, due: Nanos) -> CallId {
        let id = CallId(self.0.last().map_or(0, |(newest, ..)| newest.0 + 1));
        self.0.push((id, call, Status::Due(due)));
        id
    }

    /// Forgets a call that has returned, and gives its kind if it had been declared hung.
    pub(super) fn end(&mut self, id: CallId) -> Option<Call> {
        let position = self.0.iter().position(|&(other, ..)| other == id);
        let (_, call, status) = self.0.remove(position.expect("a call ends once"));
        (status == Status::Hung).then_some(call)
    }

    /// Declares every call that was due by `now` hung, and returns those for which that is news.
    pub(super) fn declare_hung(&mut self, now: Nanos) -> Vec<Call> {
        let declare = |(_, call, status): &mut (CallId, Call, Status)| {
            let is_overdue = matches!(*status, Status::Due(due) if due <= now);
            is_overdue.then(|| *status = Status::Hung).map(|()| *call)
        };
        self.0.iter_mut().filter_map(declare).collect()
    }

    pub(super) fn hung(&self) -> impl Iterator<Item = Call> {
        self.0.iter().filter(|&&(.., status)| status == Status::Hung).map(|&(_, call, _)| call)
    }

    pub(super) fn next_due(&self) -> Option<Nanos> {
        let due = |&(.., status): &(CallId, Call, Status)| match status {
            Status::Due(due) => Some(due),
            Status::Hung => None,
        };
        self.0.iter().filter_map(due).min()
    }
}
