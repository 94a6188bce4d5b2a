//! The executor that runs a subject's futures.

use std::panic::Location;
use std::pin::pin;
use std::task::{Context, Poll};

use bagcheck_sync::engine::{Bell, Timer, Wait, Waking};
use bagcheck_sync::thread;

use crate::stage::Stage;

/// Runs a future on this thread. An executor may poll it for no reason, and if `cancels` is
/// set, may drop it while it sleeps or just after it is woken.
pub(super) fn drive<F: Future>(stage: &dyn Stage, future: F, cancels: bool) -> Option<F::Output> {
    let (me, mut future) = (thread::current(), pin!(future));
    let waker = me.waker();
    let timer = if cancels { Timer::Maybe(stage.timeout()) } else { Timer::Never };
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        match me.bells().wait(Wait { bell: Bell::Park, timer, spurious: true }, Location::caller())
        {
            Waking::Expired => return None,
            Waking::Rung if cancels && stage.choose(2) == 1 => return None,
            _ => {}
        }
    }
}
