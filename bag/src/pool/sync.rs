//! The part of `crate::sync` that only the pool needs: threads, time and chance.

#[cfg(any(loom, shuttle))]
pub(crate) use bagcheck_sync::{
    narrow::{Pocket as HashedCell, detach, detach_given, only_result},
    thread::panicking,
    time::Instant,
};
#[cfg(not(any(loom, shuttle)))]
pub(crate) use {
    native::{HashedCell, detach, detach_given, detach_or_run, only_result},
    std::{thread::panicking, time::Instant},
};

/// A model is never refused a thread.
#[cfg(any(loom, shuttle))]
#[track_caller]
pub(crate) fn detach_or_run(name: &str, job: impl FnOnce() + Send + 'static) {
    let _ = detach(name, job);
}

#[cfg(not(any(loom, shuttle)))]
mod native {
    use std::cell::Cell;
    use std::hash::{Hash, Hasher};
    use std::sync::mpsc;
    use std::{io, thread};

    /// Tells one lock from another, as a model's does.
    impl<T> Hash for crate::sync::Locked<T> {
        fn hash<H: Hasher>(&self, state: &mut H) {
            std::ptr::hash(self, state);
        }
    }

    /// A place for one value, which a model knows by its hash.
    pub(crate) struct HashedCell<T>(Cell<Option<T>>);

    impl<T> HashedCell<T> {
        pub(crate) fn empty() -> Self {
            Self(Cell::new(None))
        }

        #[inline(always)]
        pub(crate) fn take(&self) -> Option<T> {
            self.0.take()
        }

        #[inline(always)]
        pub(crate) fn put(&self, value: T) {
            // The cell is empty, and forgetting that spares a call to find it out.
            std::mem::forget(self.0.replace(Some(value)));
        }
    }

    /// Calls `f`, and tells a model that nothing but its result gets out. `given` is not a `&mut`.
    #[inline(always)]
    pub(crate) fn only_result<A, R>(given: A, f: impl Fn(A) -> R) -> R {
        f(given)
    }

    /// Starts a thread that nobody joins. If that fails, `body` is dropped here.
    pub(crate) fn detach(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let thread = thread::Builder::new().name(name.to_owned());
        #[cfg(test)]
        let thread = crate::pool::tests::refused_threads::maybe_refused(thread);
        thread.spawn(body).map(drop)
    }

    /// Runs `job` on a thread of its own, or on this one if the system refuses another.
    pub(crate) fn detach_or_run<J: FnOnce() + Send + 'static>(name: &str, job: J) {
        let (give, take) = mpsc::sync_channel::<J>(1);
        // A refusal drops `take`, and so the job comes back.
        let _ = detach(name, move || take.recv().into_iter().for_each(|job| job()));
        give.send(job).unwrap_or_else(|refused| (refused.0)());
    }

    /// [`detach`], for a thread that a model knows by the hash of `given` alone.
    pub(crate) fn detach_given<T: Send + 'static>(
        name: &'static str,
        given: T,
        body: fn(T),
    ) -> io::Result<()> {
        detach(name, move || body(given))
    }
}

const MODELLED: bool = cfg!(any(loom, shuttle));

/// Whether a pool's memory may outlive its last user. A model's must go with its execution.
pub(crate) const MEMORY_MAY_LINGER: bool = !MODELLED;

/// A random share of one, or zero under a model.
pub(crate) fn jitter() -> f64 {
    use std::hash::{BuildHasher, RandomState};
    if MODELLED { 0.0 } else { RandomState::new().hash_one(()) as f64 / u64::MAX as f64 }
}

#[cfg(not(any(loom, shuttle)))]
#[path = "sync/stopwatch.rs"]
mod stopwatch;
#[cfg(not(any(loom, shuttle)))]
pub(crate) use stopwatch::Stopwatch;

/// A model's machine is never suspended.
#[cfg(any(loom, shuttle))]
pub(crate) struct Stopwatch(Instant);

#[cfg(any(loom, shuttle))]
impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self(Instant::now())
    }

    pub(crate) fn nanos(&self) -> u64 {
        self.0.elapsed().as_nanos() as u64
    }
}
