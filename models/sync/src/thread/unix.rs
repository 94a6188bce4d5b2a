//! std's extension of `JoinHandle` for Unix, so that a crate which only passes it on still builds.

use std::os::unix::thread::{JoinHandleExt, RawPthread};

use super::JoinHandle;

/// Both methods panic, since a model's thread is no thread of the system's.
impl<T> JoinHandleExt for JoinHandle<T> {
    #[track_caller]
    fn as_pthread_t(&self) -> RawPthread {
        panic!("a thread of bagcheck-sync has no pthread_t")
    }

    #[track_caller]
    fn into_pthread_t(self) -> RawPthread {
        self.as_pthread_t()
    }
}
