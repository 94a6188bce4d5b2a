//! How messages name things.

use std::fmt;

use bagcheck_sync::engine::ThreadNo;

/// A thread, and whether it is one of a plain closure's, whose first thread is "main".
pub(crate) struct Who(pub(crate) ThreadNo, pub(crate) bool);

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(ThreadNo::MAIN, true) => f.write_str("main"),
            Self(thread, _) => write!(f, "thread {}", thread.0),
        }
    }
}
