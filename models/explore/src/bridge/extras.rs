//! What a model's code can ask of this engine beyond the sync layer.

use std::marker::PhantomData;
use std::panic::Location;
use std::rc::Rc;

use bagcheck_sync::engine::{Birth, Kind, Site, ThreadNo, Value, heap};

use super::objects::Handle;
use super::strand::{ask, dialect, send, strand, try_strand};
use crate::monitor::{Monitor, Reply};
use crate::op::{Focus, Op};
use crate::request::{Outcome, Request};
use crate::verdict::Violation;

/// The engine, as the threads of a [phased](crate::Model::phased) model see it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stage<M>(PhantomData<M>);

impl<M: Monitor> Stage<M> {
    /// Passes an event to the monitor. Does not return if that breaks a promise.
    pub fn report(self, event: M::Event) -> Reply {
        Reply(send(Request::Report(Box::new(event), Location::caller())).value.bits as u32)
    }

    /// Ends the run.
    pub fn fail(self, violation: Violation<M::Property>) -> ! {
        send(Request::Fail(Box::new(violation)));
        unreachable!("a run that has ended is never resumed")
    }

    /// Ends the set-up. The threads that the main thread spawns before it next rests are the racers.
    pub fn begin_race(self) {
        ask(Op::BeginRace, Location::caller());
    }

    /// Blocks the main thread until no other can run, and has the monitor judge that state.
    pub fn rest(self) {
        self.rest_or_end_early();
    }

    /// The same, and returns whether it [ended early](Monitor::may_end_early) instead.
    pub fn rest_or_end_early(self) -> bool {
        ask(Op::Rest, Location::caller()).value.bits == 1
    }

    /// Waits for a racer that has been dismissed to end.
    pub fn join(self, thread: ThreadNo) {
        ask(Op::Join(thread), Location::caller());
    }

    /// Rings [`Bell::Dismiss`](bagcheck_sync::engine::Bell::Dismiss) for every other thread.
    pub fn dismiss_all(self) {
        ask(Op::Dismiss, Location::caller());
    }

    /// Notes what the threads saw.
    pub fn outcome(self, outcome: Outcome) {
        outcome.iter().for_each(|row| heap::overlook(&row[..]));
        send(Request::Outcome(outcome));
    }

    /// How many bytes the model has allocated and not freed, in blocks whose sizes are powers of two.
    /// Only a search by contents knows.
    pub fn heap_in_use(self) -> Option<usize> {
        strand().run.setting.link.is_none().then(crate::image::heap_in_use).flatten()
    }

    /// Gives the other threads a chance to run.
    pub fn pause(self) {
        ask(Op::Pause, Location::caller());
    }

    /// Picks one of `options` ways on, as late as it can. For the [`Bounds`](crate::Bounds), a new
    /// call begins here.
    pub fn pick(self, options: u8) -> u8 {
        ask(Op::Pick(options), Location::caller()).value.bits as u8
    }

    /// Says that the calling thread's future depends on nothing but what `digest` covers.
    pub fn forget(self, digest: &dyn Fn() -> Option<Value>) {
        let strand = strand();
        let (Some(link), Some(history)) = (&strand.run.setting.link, &strand.history) else {
            return;
        };
        // A thread's first digest says which code it runs, and so is always taken.
        let forgets = !strand.has_script.replace(true) || link.forgets;
        let digest = forgets.then(digest).flatten();
        history.borrow_mut().end_call(digest);
    }
}

/// A flag that any thread of a model may set, and one waits for. Setting it is a Release, and being
/// woken by it an Acquire.
pub struct Signal(Box<Handle>);

impl Signal {
    /// A signal that is not set.
    ///
    /// # Panics
    /// Outside a model.
    #[track_caller]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(Handle::new(Kind::Mutex, Some(Value::default()), Birth::Now, Location::caller()))
    }

    /// Sets it.
    #[track_caller]
    pub fn post(&self) {
        self.0.ask(Op::Post(self.0.object), Location::caller());
    }

    /// Waits until it is set, clears it and returns true. Once in the signal's life, it may
    /// return false for no reason.
    pub fn take(&self, site: Site) -> bool {
        !self.0.ask(Op::Take { object: self.0.object }, site).failed
    }
}

/// Turns the search's branching off or on. The verdict of a model that turns it off is `bounded`.
#[track_caller]
pub fn focus(focus: Focus) {
    ask(Op::Focus(focus), Location::caller());
}

/// Notes that the calling thread has begun a plain access, which lasts until [`end_access`].
pub fn begin_access() {
    try_strand().inspect(|strand| strand.spans.set(strand.spans.get().begin()));
}

/// Returns whether the access went on after a release, and so must be checked for races again.
pub fn end_access() -> bool {
    try_strand().is_some_and(|strand| {
        let (rest, has_outlasted) = strand.spans.get().end();
        strand.spans.set(rest);
        has_outlasted && !strand.is_unwinding()
    })
}

/// The current run's value for `key`, which is dropped once no thread of a plain closure can go on.
///
/// The first caller makes it. `make` may create atomics and locks, but must not use them.
pub fn per_run<K, T: 'static>(key: &'static K, make: impl FnOnce() -> T) -> Rc<T> {
    let (strand, key) = (strand(), std::ptr::from_ref(key).addr());
    let find = || strand.run.values.borrow().binary_search_by_key(&key, |entry| entry.0);
    let at = find().unwrap_or_else(|at| {
        strand.backdating.set(Some((key as u64).into()));
        let value = Rc::new(make());
        strand.backdating.set(None);
        strand.run.values.borrow_mut().insert(at, (key, value));
        at
    });
    let value = Rc::clone(&strand.run.values.borrow()[at].1);
    value.downcast().expect("a key keeps its type")
}

/// The end of a plain closure's own thread.
pub(super) fn wind_down() {
    if dialect().is_some() {
        ask(Op::Rest, Location::caller());
        if bagcheck_sync::task::end_run() {
            ask(Op::Rest, Location::caller());
        }
        let next = || strand().run.values.borrow_mut().pop();
        std::iter::from_fn(next).for_each(drop);
    }
}
