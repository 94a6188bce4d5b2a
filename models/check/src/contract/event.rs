//! What the harness tells the monitor.

use std::fmt;

use super::{EntryNo, Witness};
use crate::scenario::Word;

/// A call on the subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// What is called.
    pub word: Word,
    /// The entry that it gives up, removes or adds.
    pub entry: Option<EntryNo>,
}

impl Call {
    /// A call that is passed an entry.
    pub fn with(word: Word, entry: EntryNo) -> Self {
        Self { word, entry: Some(entry) }
    }

    /// The entry that this call makes borrowable.
    #[inline]
    pub(crate) fn gives(self) -> Option<EntryNo> {
        self.entry.filter(|_| self.word != Word::Remove)
    }
}

impl From<Word> for Call {
    fn from(word: Word) -> Self {
        Self { word, entry: None }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.word)?;
        self.entry.map_or(Ok(()), |entry| write!(f, " {entry}"))
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
pub enum Answer {
    /// It got this entry.
    #[strum(to_string = "{0}")]
    Lent(EntryNo),
    /// Nothing was free.
    Empty,
    /// Nothing came in time.
    Timeout,
    /// Its future was dropped.
    Cancelled,
    /// The bag is closed.
    Closed,
    /// The pool passed on an error from its driver.
    Failed,
    /// It did what was asked.
    #[strum(to_string = "done")]
    Done,
}

/// Where an entry comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// It is in the bag from the start.
    Initial,
    /// It is about to be added.
    Added,
    /// The subject has connected it.
    Connected,
    /// It belongs to another bag.
    Foreign,
}

/// The reply to [`Event::MayFault`].
#[derive(Clone, Copy)]
pub(crate) enum Faulting {
    None,
    All,
    /// A constructor cannot be blamed for waiting on its first connects.
    AllButHangs,
}

/// Something that the monitor must know. Its [`Reply`](super::Reply) is zero unless the event says
/// otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A call begins.
    Invoke(Call),
    /// It ends.
    Return(Call, Answer),
    /// An entry is made. The reply is its number.
    Create(Origin),
    /// An entry is dropped.
    Drop(EntryNo),
    /// An entry must not be lent to any borrow that begins from now on.
    Condemn(EntryNo),
    /// An entry has failed a check, and must not be lent again at all.
    Spoil(EntryNo),
    /// The thread's future is about to be polled with another waker. Only a trace makes use of this.
    NewWaker,
    /// The subject begins to connect.
    Connect,
    /// That connect will never end.
    Hang,
    /// It ends with no entry.
    ConnectFailed,
    /// Asks whether the driver may still fail. The reply is 0 if not, 1 if it may, and 2 if it may but must not hang.
    MayFault,
    /// The driver fails.
    Fault,
    /// The pool must be able to open `least` connections, and must not open more than `most`.
    Limit {
        /// Below this, a sleeper is a lost handoff.
        least: u8,
        /// Above this, the pool is over capacity.
        most: u8,
    },
    /// The pool stops or resumes lending, which excuses its sleepers.
    Suspend(bool),
    /// The adapter saw something.
    Witness(Witness),
    /// A thread has come back for the entry that it last requited, and has not got it.
    Missed(EntryNo),
    /// The subject's constructor has unwound, which is its only way to pass on an error.
    Refusal,
    /// Set-up is over, and the scripts start.
    Race,
    /// The race is over. The reply is how many entries the harness should now be able to borrow.
    Drain,
    /// Asks how many entries the threads hold.
    CountHeld,
    /// The harness could not borrow one of them. The monitor always refuses this.
    LostEntry,
    /// The harness has borrowed them. The reply is how many borrowers still sleep.
    Release,
    /// The subject is about to be dropped.
    Teardown,
    /// It has been dropped, and its threads have had time to stop.
    End,
}
