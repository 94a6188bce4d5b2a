//! Learns of a panic in a model on loom, shuttle or real threads, before it unwinds.
//!
//! loom and shuttle often abort the process while a failing thread unwinds. So on a model's OS
//! thread the panic hook only records the message, and the engine ends the run at the next step.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Once};

use bagcheck_explore::Place;
use bagcheck_sync::engine::Shuttle;

use crate::contract::Property;
use crate::verdict::Stop;

thread_local! {
    static WATCHED: Cell<bool> = const { Cell::new(false) };
    static RECORDED: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// `install_shuttle_s` has shuttle install the hook that it would at its first run.
pub(super) fn install_hook(install_shuttle_s: fn()) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| wrap_hook(install_shuttle_s));
}

/// Puts the recording hook in front of whichever is installed, and of shuttle's, which would
/// otherwise print about every panic in the process.
fn wrap_hook(install_shuttle_s: fn()) {
    bagcheck_explore::install_panic_hook();
    let plain = Arc::new(std::panic::take_hook());
    let wrapped = Arc::clone(&plain);
    std::panic::set_hook(Box::new(move |info| wrapped(info)));
    install_shuttle_s();
    let shuttles = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !WATCHED.get() {
            return if Shuttle::is_running() { shuttles(info) } else { plain(info) };
        }
        if info.payload().is::<generator::Error>() {
            // This is how each of loom's threads ends.
            return;
        }
        let message = info.payload_as_str().unwrap_or("a panic with no message").trim();
        let place = info.location().map(|at| format!(" at {}", Place::from(at)));
        RECORDED.with_borrow_mut(|recorded| {
            recorded.get_or_insert_with(|| format!("{message}{}", place.unwrap_or_default()));
        });
    }));
}

/// Runs `f` with this OS thread's panics recorded and not printed.
#[inline]
pub(super) fn watched<R>(f: impl FnOnce() -> R) -> R {
    let before = WATCHED.replace(true);
    let result = f();
    WATCHED.set(before);
    result
}

#[inline]
pub(super) fn is_recorded() -> bool {
    RECORDED.with_borrow(Option::is_some)
}

/// What the recorded panic means, if there is one. loom and shuttle report by panicking too.
pub(super) fn take() -> Option<Stop> {
    let message = RECORDED.take()?;
    let starts = |prefix| message.starts_with(prefix);
    Some(if starts("Causality violation") {
        Property::DataRace.broken("two accesses are not ordered by happens-before").into()
    } else if starts("Model exceeded maximum number of branches") || starts("exceeded max_steps") {
        Stop::Incomplete("an execution took too many steps; does a thread spin?".into())
    } else if message.contains("threads.len() < self.max") {
        Stop::Incomplete("loom runs at most 4 threads, helpers included".into())
    } else {
        Property::Panic.broken(message).into()
    })
}
