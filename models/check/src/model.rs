//! What an engine runs, and what it offers to the code that it runs.

use std::hash::Hash;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bagcheck_sync::engine::print::{self, Shape};
use bagcheck_sync::engine::{self, Bell, Role, Value, Wait};
use bagcheck_sync::thread::Thread;
use itertools::Itertools;

use crate::contract::{Event, Reply, Rules, Violation};
use crate::entry::Fault;

/// What each thread of one execution saw, as numbers.
pub type Outcome = Vec<Vec<u64>>;

type Main = dyn Fn(&Arc<dyn Stage>) + Send + Sync;

/// A program for an engine to run many times.
#[derive(Clone)]
pub struct Model {
    pub(crate) rules: Rules,
    /// How many threads race.
    pub(crate) threads: usize,
    /// The main thread: it sets up, starts the race, waits for rest, and winds everything down.
    pub(crate) main: Arc<Main>,
}

/// An engine, as the harness sees it.
pub(crate) trait Stage: Send + Sync {
    /// Passes an event to the monitor. Does not return if it breaks the contract.
    fn report(&self, event: Event) -> Reply;

    /// Ends the execution.
    fn fail(&self, violation: Violation) -> !;

    /// Ends it because the subject could not lend what it should still have.
    fn lost_entry(&self) -> !;

    /// Blocks the main thread until no other can run, and has the monitor judge that state.
    fn rest(&self);

    /// Notes what the threads saw.
    fn outcome(&self, outcome: Outcome);

    /// Gives the other threads a chance to run.
    fn pause(&self) {}

    /// Does so if the engine would otherwise never switch between two calls.
    fn between_calls(&self) {}

    /// Picks one of `options` ways on.
    fn choose(&self, options: u8) -> u8 {
        engine::current().choose(options, Location::caller())
    }

    /// Picks the thread's next word.
    fn pick(&self, options: u8) -> u8 {
        self.choose(options)
    }

    /// Whether a driver can fail like this here.
    fn allows(&self, fault: Fault) -> bool {
        fault != Fault::Panic
    }

    /// The timeout for the calling thread's next wait.
    fn timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    /// Says that the calling thread's future depends on nothing but what `print` covers.
    fn forget(&self, _print: &dyn Fn() -> Option<Value>) {}

    /// Starts a racing thread.
    fn spawn(&self, body: Box<dyn FnOnce() + Send>) -> Thread {
        engine::spawn(Role::Caller, body)
    }

    /// Blocks a thread that has finished its part in the race, until it is dismissed.
    fn stand_by(&self) {
        stand_by();
    }

    /// Lets a thread that stands by, or later will, go on.
    fn dismiss(&self, thread: &Thread) {
        thread.bells().ring(Bell::Dismiss, Location::caller());
    }
}

pub(crate) fn stand_by() {
    let context = engine::current().context().expect("a racing thread has a context");
    context.thread.bells().wait(Wait::only_for(Bell::Dismiss), Location::caller());
}

impl Model {
    /// A model that is not about pools, such as a litmus test.
    ///
    /// `setup` makes what the threads share. Each thread runs `run` on its own part, and threads
    /// with equal parts are interchangeable. An execution's [`Outcome`] is what each returned, in
    /// order but sorted among twins, and then what `finally` returns once all are done. A thread
    /// that never finishes returns nothing, and its execution ends there if the engine is `explore`.
    pub fn program<S, P>(
        setup: impl Fn() -> S + Send + Sync + 'static,
        parts: Vec<P>,
        run: impl Fn(&S, &P) -> Vec<u64> + Send + Sync + 'static,
        finally: impl Fn(&S) -> Vec<u64> + Send + Sync + 'static,
    ) -> Self
    where
        S: Send + Sync + 'static,
        P: Hash + Clone + Send + Sync + 'static,
    {
        let (threads, run) = (parts.len(), Arc::new(run));
        let main = move |stage: &Arc<dyn Stage>| {
            let shared = Arc::new(setup());
            let results = Arc::new(Mutex::new(vec![Vec::new(); threads]));
            stage.rest();
            let spawn = |(index, part): (usize, &P)| {
                let (own, part, run) = (Arc::clone(stage), part.clone(), Arc::clone(&run));
                let (shared, results) = (Arc::clone(&shared), Arc::clone(&results));
                stage.spawn(Box::new(move || {
                    own.forget(&|| Some(Shape::of(&part).into()));
                    own.pick(1);
                    let seen = run(&shared, &part);
                    own.forget(&|| print::of(|shape| (&part, &seen).hash(shape)));
                    results.lock().unwrap()[index] = seen;
                    own.stand_by();
                }))
            };
            stage.report(Event::Race);
            let racers: Vec<Thread> = parts.iter().enumerate().map(spawn).collect();
            stage.rest();
            stage.report(Event::Release);
            let last = finally(&shared);
            let mut outcome = results.lock().unwrap().clone();
            for (a, b) in (0..threads).tuple_combinations() {
                if outcome[a] > outcome[b] && Shape::of(&parts[a]) == Shape::of(&parts[b]) {
                    outcome.swap(a, b);
                }
            }
            outcome.push(last);
            stage.outcome(outcome);
            racers.iter().for_each(|racer| stage.dismiss(racer));
            stage.rest();
        };
        Self { rules: Rules::default(), threads, main: Arc::new(main) }
    }
}
