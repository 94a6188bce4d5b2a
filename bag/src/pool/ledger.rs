//! The pool's accounts: who has each unit of capacity, and what its owner has commanded.
//!
//! ```text
//!           order              admit           begin_close            release
//!   room ---------> opening ---------> live -------------> closing ---------> room
//! ```
//!
//! A unit is taken before its connect starts and given back after its close has ended, so open
//! connections never exceed the maximum. There is one exception. A unit whose driver call is
//! declared hung leaves its account until the call returns, and as many hung calls as the maximum
//! take up no room. Further ones do, so the total stays within twice the maximum.
//!
//! This is plain data, used under one lock.

use super::back_off::Pause;
use super::calls::{Call, CallId, Calls};
use super::time::Nanos;
use super::workers::MAX_THREADS;

/// Counts the commands that can stop a loan. A connection that was found fit at the current version
/// needs no other look here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Version(pub(super) u64);

impl Version {
    pub(super) const FIRST: Self = Self(0);
    /// Never the current one.
    pub(super) const NONE: Self = Self(u64::MAX);
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Size {
    pub(super) max: usize,
    pub(super) min_idle: usize,
}

/// A call by the pool's owner that concerns every connection.
#[derive(Clone, Copy, Debug)]
pub(super) enum Command {
    Evict,
    Resize(Size),
    Suspend,
    Resume,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Running,
    Suspended,
    Closed,
}

/// Why a connection is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reason {
    Discarded,
    /// Not closed, but given to its holder for good.
    Detached,
    HolderPanicked,
    FailedReset,
    FailedValidation,
    Expired,
    Idle,
    Evicted,
    Surplus,
    PoolClosed,
    /// A panic, such as a metrics recorder's, unwound the code that had it.
    Abandoned,
}

/// What the commands so far mean for one connection.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Review {
    /// It may be lent, until this version is out of date.
    Lend(Version),
    /// It stays, but the pool is suspended.
    Withhold,
    /// It now counts as closing, and its holder must close it.
    Close(Reason),
}

/// Whom new connections could be ordered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum RoomFor {
    Nobody,
    Waiters,
    WaitersAndMinIdle,
}

/// What was lately seen in the bag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    pub(super) waiting: usize,
    pub(super) listed_in_use: usize,
}

/// How many connects run at once for the minimum alone, so that a large pool starts gently.
const MAX_CONNECTS_FOR_MIN_IDLE: usize = 4;

#[derive(Debug, Hash)]
pub(super) struct Ledger {
    pub(super) size: Size,
    pub(super) mode: Mode,
    pub(super) opening: usize,
    pub(super) live: usize,
    pub(super) closing: usize,
    /// Orders whose connector has yet to report that it is done, which it does after its connection is listed.
    connectors: usize,
    /// Whether there has been no order since the housekeeper last asked.
    no_new_order: bool,
    pub(super) version: Version,
    evicted_before: Version,
    pub(super) calls: Calls,
    pub(super) pause: Pause,
    pub(super) has_housekeeper: bool,
    /// Whether somebody sleeps until the work in these accounts has ended.
    awaited: bool,
}

impl Ledger {
    pub(super) fn new(size: Size) -> Self {
        Self {
            size,
            mode: Mode::Running,
            opening: 0,
            live: 0,
            closing: 0,
            connectors: 0,
            no_new_order: false,
            version: Version::FIRST,
            evicted_before: Version::FIRST,
            calls: Calls::default(),
            pause: Pause::default(),
            has_housekeeper: false,
            awaited: false,
        }
    }

    pub(super) fn open(&self) -> usize {
        self.opening + self.live + self.closing + self.hung().saturating_sub(self.size.max)
    }

    pub(super) fn hung(&self) -> usize {
        self.calls.hung().count()
    }

    /// How many of the entries that the bag lists as in use are live connections.
    pub(super) fn borrowed(&self, listed_in_use: usize) -> usize {
        let hung = self.calls.hung().filter(|&call| call == Call::Validate).count();
        listed_in_use.saturating_sub(hung)
    }

    fn room(&self) -> usize {
        match self.mode {
            Mode::Running => self.size.max.saturating_sub(self.open()),
            Mode::Suspended | Mode::Closed => 0,
        }
    }

    pub(super) fn room_for(&self) -> RoomFor {
        match (self.room(), self.size.min_idle) {
            (0, _) => RoomFor::Nobody,
            (_, 0) => RoomFor::Waiters,
            _ => RoomFor::WaitersAndMinIdle,
        }
    }

    /// Takes up to `wanted` units. The caller must start a connector for each that it gets.
    pub(super) fn order(&mut self, wanted: usize) -> usize {
        let ordered = wanted.min(self.room()).min(MAX_THREADS.saturating_sub(self.connectors));
        self.opening += ordered;
        self.connectors += ordered;
        self.no_new_order &= ordered == 0;
        ordered
    }

    /// Orders what the connectors under way will not supply.
    pub(super) fn order_for(&mut self, demand: Demand) -> usize {
        let target = self.borrowed(demand.listed_in_use).saturating_add(self.size.min_idle);
        let short = target.saturating_sub(self.live + self.opening);
        let for_min_idle = short.min(MAX_CONNECTS_FOR_MIN_IDLE.saturating_sub(self.connectors));
        self.order(demand.waiting.saturating_sub(self.connectors).max(for_min_idle))
    }

    /// Whether every connect under way was already so at the last call.
    pub(super) fn stalled(&mut self) -> bool {
        self.opening > 0 && std::mem::replace(&mut self.no_new_order, true)
    }

    /// A connect that began at version `opened_under` has succeeded.
    pub(super) fn admit(&mut self, opened_under: Version) -> Review {
        self.opening -= 1;
        self.live += 1;
        self.review(opened_under)
    }

    /// An order has come to nothing.
    pub(super) fn cancel(&mut self) {
        self.opening -= 1;
        self.end_connector();
    }

    pub(super) fn end_connector(&mut self) {
        self.connectors -= 1;
    }

    /// Judges a live connection whose connect began at version `opened_under`.
    pub(super) fn review(&mut self, opened_under: Version) -> Review {
        let reason = match self.mode {
            Mode::Closed => Reason::PoolClosed,
            _ if opened_under < self.evicted_before => Reason::Evicted,
            _ if self.live > self.size.max => Reason::Surplus,
            Mode::Suspended => return Review::Withhold,
            Mode::Running => return Review::Lend(self.version),
        };
        self.begin_close();
        Review::Close(reason)
    }

    pub(super) fn begin_close(&mut self) {
        self.live -= 1;
        self.closing += 1;
    }

    pub(super) fn release(&mut self) {
        self.closing -= 1;
    }

    /// Takes the units of the calls that were due by `now` out of their accounts.
    pub(super) fn declare_hung(&mut self, now: Nanos) -> Vec<Call> {
        let hung = self.calls.declare_hung(now);
        for call in &hung {
            match call {
                Call::Connect => self.cancel(),
                Call::Validate | Call::KeepAlive => self.live -= 1,
                Call::Close | Call::Reject => self.closing -= 1,
            }
        }
        hung
    }

    /// Notes that a call has returned. If it had hung, its unit comes back and its kind is returned.
    ///
    /// A late connection is welcome, or a slow server could never fill the pool. Should that make a
    /// surplus, a review closes it.
    pub(super) fn end_call(&mut self, id: CallId) -> Option<Call> {
        let hung = self.calls.end(id)?;
        if hung == Call::Connect {
            self.opening += 1;
            self.connectors += 1;
        } else {
            self.closing += 1;
        }
        Some(hung)
    }

    /// Whether all the work in these accounts has ended. The asker must be woken at the next change
    /// either way, since it may go on to wait for a close that has yet to begin.
    pub(super) fn work_has_ended(&mut self) -> bool {
        self.awaited = true;
        self.closing + self.connectors + self.hung() == 0 && !self.has_housekeeper
    }

    /// Whether to wake those who asked, after a change.
    pub(super) fn take_awaited(&mut self) -> bool {
        self.closing == 0 && std::mem::take(&mut self.awaited)
    }

    /// Carries out a command, and says whether it may require a connection to be closed.
    pub(super) fn apply(&mut self, command: Command) -> bool {
        if self.mode == Mode::Closed {
            // The first close may have yet to sweep, and a second must not return before that.
            return matches!(command, Command::Close);
        }
        let may_close_some = match command {
            Command::Evict | Command::Close => true,
            Command::Resize(size) => self.live > size.max,
            Command::Suspend | Command::Resume => false,
        };
        if may_close_some || matches!(command, Command::Suspend) {
            self.version.0 += 1;
        }
        match command {
            Command::Evict => self.evicted_before = self.version,
            Command::Resize(size) => self.size = size,
            Command::Suspend => self.mode = Mode::Suspended,
            Command::Resume => self.mode = Mode::Running,
            Command::Close => self.mode = Mode::Closed,
        }
        may_close_some
    }
}
