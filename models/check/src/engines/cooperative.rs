//! What loom and shuttle need alike: a monitor beside them, and a safe way to stop.
//!
//! Neither can be stopped in mid-execution without unwinding, which may abort the process. So a
//! search runs on an OS thread of its own, and to stop early it sends its result and parks for good.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Sender, channel};
use std::time::Instant;

use bagcheck_explore::{Error, Limits, Outcome, await_result};
use bagcheck_sync::engine::ThreadNo;
use bagcheck_sync::engine::cooperative::{Backend, ObjectNo, Observer, Run};

use super::panics;
use crate::contract::{Event, MAX_THREADS, Monitor, Reply, Rules, Violation};
use crate::model::Model;
use crate::stage::{Chooser, Judge, Stage, Threads};
use crate::verdict::{Report, Stop};

/// The nth choice that a thread makes in an execution.
pub(super) type ChoicePoint = (ThreadNo, u8);

pub(super) enum Choices {
    Random(fastrand::Rng),
    /// Answers from `fixed`, or else with 0, and notes how many options each point had.
    Tape {
        fixed: BTreeMap<ChoicePoint, u8>,
        met: BTreeMap<ChoicePoint, u8>,
    },
}

pub(super) struct Search {
    rules: Rules,
    limits: Limits,
    start: Instant,
    results: Sender<Result<Report, Error>>,
    report: Report,
    pub(super) choices: Choices,
    monitor: Monitor,
    chosen: [u8; MAX_THREADS],
    /// How many objects this execution has made, and how many of them before the race.
    made: (ObjectNo, ObjectNo),
    /// The words from before the race that some execution has written during it.
    written: BTreeSet<ObjectNo>,
    /// Whether one of those was first taken for a constant, so that the search must start again.
    pub(super) must_restart: bool,
}

thread_local!(static SEARCH: RefCell<Option<Search>> = const { RefCell::new(None) });

pub(super) fn with_search<R>(f: impl FnOnce(&mut Search) -> R) -> R {
    SEARCH.with_borrow_mut(|search| f(search.as_mut().expect("this thread runs a search")))
}

/// Runs `search`, which calls [`execute`] from inside the engine. If it returns, `pass` is the result.
pub(super) fn supervise(
    rules: Rules,
    pass: Report,
    limits: &Limits,
    search: impl FnOnce() + Send + 'static,
) -> Result<Report, Error> {
    let (results, result) = channel();
    let state = Search {
        rules,
        limits: limits.clone(),
        start: Instant::now(),
        results,
        report: pass,
        choices: Choices::Random(fastrand::Rng::with_seed(limits.seed)),
        monitor: Monitor::default(),
        chosen: [0; MAX_THREADS],
        made: (0, 0),
        written: BTreeSet::new(),
        must_restart: false,
    };
    std::thread::spawn(move || {
        SEARCH.set(Some(state));
        let search = std::panic::AssertUnwindSafe(search);
        let ended = panics::watched(|| std::panic::catch_unwind(search));
        let why = "the search was cut short with no message, as it is when a stack overflows";
        send(panics::take().or_else(|| ended.is_err().then(|| Stop::Incomplete(why.into()))));
    });
    await_result(&result, limits)
}

fn send(stop: Option<Stop>) {
    with_search(|search| {
        let mut report = search.report.clone();
        let result = stop.map_or(Ok(()), |stop| report.stop(stop)).map(|()| report);
        let _ = search.results.send(result);
    });
}

fn freeze(stop: impl Into<Stop>) -> ! {
    send(Some(panics::take().unwrap_or(stop.into())));
    loop {
        std::thread::park();
    }
}

fn judge<R>(f: impl FnOnce(&mut Search) -> Result<R, Violation>) -> R {
    Watcher.step();
    with_search(f).unwrap_or_else(|violation| freeze(violation))
}

/// One execution. Call it as the body of the engine's model.
pub(super) fn execute<B: Backend>(model: &Model, switches_between_calls: bool) {
    let in_time = with_search(|search| {
        (search.monitor, search.chosen) = (Monitor::new(&search.rules), [0; MAX_THREADS]);
        search.made = (0, 0);
        search.limits.check_time(search.start)
    });
    in_time.unwrap_or_else(|shortfall| freeze(shortfall));
    with_search(|search| {
        search.report.executions += 1;
        search.limits.progress.fetch_add(1, Relaxed);
    });
    let stage: Arc<dyn Stage> =
        Arc::new(Cooperative::<B> { switches_between_calls, backend: PhantomData });
    Run::execute::<B>(Rc::new(Watcher), || (model.main)(&stage));
}

struct Watcher;

impl Observer for Watcher {
    fn step(&self) {
        if let Some(stop) = panics::take() {
            freeze(stop);
        }
    }

    fn created(&self) -> ObjectNo {
        with_search(|search| {
            search.made.0 += 1;
            search.made.0 - 1
        })
    }

    fn is_constant(&self, word: ObjectNo, is_being_written: bool) -> bool {
        with_search(|search| {
            let is_candidate = word < search.made.1;
            search.must_restart |= is_candidate && is_being_written && search.written.insert(word);
            is_candidate && !search.written.contains(&word)
        })
    }

    fn choose(&self, thread: ThreadNo, options: u8) -> u8 {
        with_search(|search| match &mut search.choices {
            _ if options == 1 || !search.monitor.is_racing() => 0,
            Choices::Random(random) => random.u8(..options),
            Choices::Tape { fixed, met } => {
                let nth = &mut search.chosen[thread.index()];
                let point = (thread, std::mem::replace(nth, nth.saturating_add(1)));
                met.entry(point).and_modify(|most| *most = options.max(*most)).or_insert(options);
                fixed.get(&point).map_or(0, |&choice| choice.min(options - 1))
            }
        })
    }

    fn slept(&self, thread: ThreadNo) {
        judge(|search| search.monitor.slept(&search.rules, thread, &mut search.report.witnesses));
    }

    fn rang(&self, by: ThreadNo, thread: ThreadNo) {
        with_search(|search| search.monitor.rang(&search.rules, by, thread));
    }

    fn expired(&self, thread: ThreadNo) {
        with_search(|search| search.monitor.stirred(thread));
    }

    fn awaits_timer(&self, unfinished: &[ThreadNo], locked_out: bool) -> bool {
        let unfinished = unfinished.iter().copied().collect();
        with_search(|search| search.monitor.timers_awaited(&search.rules, unfinished, locked_out))
            == bagcheck_explore::Awaited::AnyTimer
    }

    fn stuck(&self, locked_out: bool) -> ! {
        let why = "borrowers were left asleep, and the subject has no close or add to release them";
        let violation = with_search(|search| search.monitor.stuck(&search.rules, locked_out));
        freeze(violation.map_or_else(|| Stop::Incomplete(why.into()), Stop::Failed))
    }

    fn unsupported(&self, why: &str) -> ! {
        freeze(Error::Unsupported(why.into()))
    }
}

struct Cooperative<B> {
    switches_between_calls: bool,
    backend: PhantomData<fn() -> B>,
}

impl<B: Backend> Judge for Cooperative<B> {
    fn report(&self, event: Event) -> Reply {
        let thread = bagcheck_sync::thread::current().number();
        judge(|search| {
            search.monitor.observe(&search.rules, thread, event, &mut search.report.witnesses)
        })
    }

    fn fail(&self, violation: Violation) -> ! {
        freeze(violation)
    }

    fn begin_race(&self) {
        with_search(|search| search.made.1 = search.made.0);
        if with_search(|search| search.made.0 == 0) {
            freeze(Error::NotInstrumented);
        }
        self.report(Event::Race);
    }

    fn rest(&self) {
        let locked_out = Run::rest::<B>();
        if with_search(|search| search.monitor.is_racing()) {
            Run::hide();
        }
        judge(|search| {
            search.monitor.at_rest(&search.rules, locked_out, &mut search.report.witnesses)
        });
    }

    fn outcome(&self, outcome: Outcome) {
        with_search(|search| search.report.outcomes.insert(outcome));
    }
}

impl<B> Chooser for Cooperative<B> {
    fn pause(&self) {
        if self.switches_between_calls {
            shuttle::thread::sleep(std::time::Duration::ZERO);
        }
    }
}

impl<B> Threads for Cooperative<B> {
    fn can_unwind(&self) -> bool {
        false
    }

    fn has_panicked(&self) -> bool {
        panics::is_recorded()
    }
}
