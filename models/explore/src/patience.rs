//! Waits for a run for as long as it takes steps.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::limits::Limits;
use crate::verdict::Error;

/// Silence is counted in waits of this length and not by the clock, so that a process which was
/// suspended does not find its model stuck when it resumes.
pub const TICK: Duration = Duration::from_millis(1000 / TICKS_PER_SECOND as u64);
/// See [`TICK`].
pub const TICKS_PER_SECOND: u32 = 4;

/// A model that takes no step for this long is stuck where no engine can see.
pub(crate) const UNRESPONSIVE: Error = Error::Unresponsive(UNRESPONSIVE_SECONDS as u64);
pub(crate) const UNRESPONSIVE_TICKS: u32 = UNRESPONSIVE_SECONDS * TICKS_PER_SECOND;
const UNRESPONSIVE_SECONDS: u32 = 20;

/// Waits for the result of a run on another OS thread, for as long as that run takes steps.
pub fn await_result<T>(result: &Receiver<Result<T, Error>>, limits: &Limits) -> Result<T, Error> {
    let mut quiet_ticks = 0;
    while quiet_ticks < UNRESPONSIVE_TICKS {
        let before = limits.progress.load(Relaxed);
        match result.recv_timeout(TICK) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) if limits.progress.load(Relaxed) > before => {
                quiet_ticks = 0
            }
            Err(RecvTimeoutError::Timeout) => quiet_ticks += 1,
            Err(RecvTimeoutError::Disconnected) => panic!("an engine has crashed"),
        }
    }
    Err(UNRESPONSIVE)
}
