//! The ways in which a call can be refused.

use std::error::Error;
use std::fmt;

/// Why a borrow got no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BorrowError {
    /// No entry was free, and the call does not wait.
    Empty,
    /// No entry came in time.
    Timeout,
    /// The bag is closed.
    Closed,
}

impl fmt::Display for BorrowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "no entry is free",
            Self::Timeout => "timed out waiting for an entry",
            Self::Closed => "the bag is closed",
        })
    }
}

impl Error for BorrowError {}

/// The bag is closed. Holds the value that could not be added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AddError<T>(pub T);

impl<T> AddError<T> {
    /// The value that could not be added.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> fmt::Debug for AddError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AddError").finish_non_exhaustive()
    }
}

impl<T> fmt::Display for AddError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        BorrowError::Closed.fmt(f)
    }
}

impl<T> Error for AddError<T> {}
