//! The part of `crate::sync` that only the pool needs: threads, time and chance.

use std::io;
#[cfg(not(any(loom, shuttle)))]
pub(crate) use std::{thread, time::Instant};

#[cfg(any(loom, shuttle))]
pub(crate) use bagcheck_sync::{thread, time::Instant};

/// Starts a thread that nobody joins. If that fails, `body` is dropped here.
#[track_caller]
pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let thread = thread::Builder::new().name(name.to_owned());
    #[cfg(all(test, not(any(loom, shuttle))))]
    let thread = crate::pool::tests::refused_threads::maybe_refused(thread);
    thread.spawn(body).map(drop)
}

/// Runs `job` on a thread of its own, or on this one if the system refuses another.
#[track_caller]
pub(crate) fn spawn_or_run<J: FnOnce() + Send + 'static>(name: &str, job: J) {
    if MODELLED {
        return spawn(name, job).expect("a model is never refused a thread");
    }
    let (give, take) = std::sync::mpsc::sync_channel::<J>(1);
    // A refusal drops `take`, and so the job comes back.
    let _ = spawn(name, move || take.recv().into_iter().for_each(|job| job()));
    give.send(job).unwrap_or_else(|refused| (refused.0)());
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
