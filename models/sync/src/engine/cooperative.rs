//! What loom and shuttle have in common: all their threads take turns on one OS thread.
//!
//! Neither has timers, choices, or a way to ask whether anything can still run, and both panic at
//! a deadlock. So this module keeps its own table of who is blocked on what. The table is
//! invisible to them and adds nothing to their search.
//!
//! Inside a user's own model there is no [`Run`]: timed waits never expire, as with the engine's
//! own primitives, and deadlocks are the engine's to report.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::handle::{Thread, own};
use super::{
    Action, AtomicOp, Bell, Bells, Birth, Context, Engine, Fence, Format, Held, Kind, Lock, Role,
    Site, Statics, ThreadNo, Timer, Value, Wait, Waking, Word,
};

/// Numbers the objects of an execution in order of creation.
pub type ObjectNo = usize;

/// Hears what happens in a [`Run`].
pub trait Observer {
    /// A thread is about to use a shared object.
    fn step(&self);
    /// A thread has made a word or a lock. Returns a number for it.
    fn created(&self) -> ObjectNo;
    /// Whether no thread ever writes this word, so that the engine need not see it being read.
    fn is_constant(&self, word: ObjectNo, is_being_written: bool) -> bool;
    /// Picks one of `options` ways on.
    fn choose(&self, thread: ThreadNo, options: u8) -> u8;
    /// A thread has gone to sleep.
    fn slept(&self, thread: ThreadNo);
    /// One thread has rung another's bell.
    fn rang(&self, by: ThreadNo, thread: ThreadNo);
    /// A thread's timer has expired.
    fn expired(&self, thread: ThreadNo);
    /// Whether the run would hang unless a timer fires. The unfinished callers are all blocked.
    fn awaits_timer(&self, _unfinished: &[ThreadNo], _locked_out: bool) -> bool {
        false
    }
    /// Nothing can ever run again, or a thread has panicked.
    fn stuck(&self, locked_out: bool) -> !;
    /// The model has done something that this engine cannot check.
    fn unsupported(&self, why: &str) -> ! {
        panic!("{why}")
    }
}

/// The primitives of loom or of shuttle.
pub trait Backend: Sync + 'static {
    /// Whether every use of a word or cell must happen after the call that made it.
    #[doc(hidden)]
    const MAKING_IS_A_WRITE: bool = false;
    #[doc(hidden)]
    fn new_word(initial: u64, number: Option<ObjectNo>) -> Box<dyn Word>;
    #[doc(hidden)]
    fn new_lock() -> Box<dyn Lock>;
    #[doc(hidden)]
    fn new_cell() -> Box<dyn super::Cell>;
    #[doc(hidden)]
    fn issue(fence: Fence);
    #[doc(hidden)]
    fn with_context<R>(f: impl FnOnce(&RefCell<Option<Rc<Context>>>) -> R) -> Option<R>;
    #[doc(hidden)]
    fn start(body: Box<dyn FnOnce() + Send>);
    #[doc(hidden)]
    fn yield_now();
    /// Blocks until the closure given to `register` is called.
    #[doc(hidden)]
    fn block(register: &dyn Fn(Unblock));
}

/// A helper's longest timer is not waited for once this many have fired.
const MANY_TICKS: u32 = 16;
/// After this many, a run that still hangs does so for good.
const MOST_TICKS: u32 = 256;

type Unblock = Box<dyn FnOnce() + Send>;

#[derive(Default)]
enum Status {
    #[default]
    Running,
    Locking(Arc<AtomicBool>),
    Asleep(Wait),
    Resting,
    Finished,
}

/// A row of the table. Its mutexes are never contended: they only make it `Sync`.
struct Strand {
    number: ThreadNo,
    role: Role,
    /// How many of its timers have fired, and the longest.
    fired: Mutex<(u32, Duration)>,
    tokens: Box<dyn Word>,
    dismissed: AtomicBool,
    expired: AtomicBool,
    status: Mutex<Status>,
    unblock: Mutex<Option<Unblock>>,
}

impl Strand {
    /// Whether this is a helper's timer that seems to fire for ever, as a housekeeper's does.
    fn is_periodic(&self, timeout: Duration) -> bool {
        let (count, longest) = *self.fired.lock().unwrap();
        self.role == Role::Helper && count >= MANY_TICKS && timeout >= longest / 2
    }

    fn set(&self, status: Status) {
        *self.status.lock().unwrap() = status;
    }

    fn is(&self, test: impl FnOnce(&Status) -> bool) -> bool {
        test(&self.status.lock().unwrap())
    }

    fn wake(&self) {
        self.set(Status::Running);
        let unblock = self.unblock.lock().unwrap().take();
        if let Some(unblock) = unblock {
            unblock();
        }
    }

    fn block<B: Backend>(&self, status: Status) {
        self.set(status);
        with_run(Run::settle);
        if !self.is(|status| matches!(status, Status::Running)) {
            B::block(&|unblock| *self.unblock.lock().unwrap() = Some(unblock));
        }
    }
}

/// One execution of a model under bagcheck's harness.
pub struct Run {
    observer: Rc<dyn Observer>,
    strands: RefCell<Vec<Arc<Strand>>>,
    clock: Cell<Duration>,
    hidden: Cell<bool>,
    statics: Arc<Statics>,
}

thread_local!(static RUN: RefCell<Option<Rc<Run>>> = const { RefCell::new(None) });

fn with_run<R>(f: impl FnOnce(&Run) -> R) -> Option<R> {
    RUN.with_borrow(Option::clone).map(|run| f(&run))
}

/// Whether the race is over, so that loom need see no more. Even joining the threads in its sight
/// would multiply its search.
pub(super) fn is_hidden() -> bool {
    with_run(|run| run.hidden.get()) == Some(true)
}

#[cfg(feature = "loom")]
pub(super) fn is_constant(word: ObjectNo, is_being_written: bool) -> bool {
    with_run(|run| run.observer.is_constant(word, is_being_written)) == Some(true)
}

pub(super) fn note_step() {
    with_run(|run| run.observer.step());
}

/// Stops a run in which the backend would take an object's first use for a write, and so report
/// the next thread's use as a race.
fn check_birth<B: Backend>(birth: Birth) {
    if B::MAKING_IS_A_WRITE && birth != Birth::Now {
        with_run(|run| {
            if run.strands.borrow().len() > 1 && !run.hidden.get() {
                run.observer.unsupported(
                    "loom cannot check a static, a constant or an atomic after `get_mut` whose \
                     first use is in the race; use it once beforehand, or use explore or shuttle",
                );
            }
        });
    }
}

fn me() -> ThreadNo {
    own().number()
}

impl Run {
    /// Runs `main` as the first thread of an execution. Call it inside the engine's model.
    pub fn execute<B: Backend>(observer: Rc<dyn Observer>, main: impl FnOnce()) {
        let (strands, clock, hidden, statics) = Default::default();
        RUN.set(Some(Rc::new(Self { observer, strands, clock, hidden, statics })));
        run_thread::<B>(new_thread::<B>(Role::Caller), main);
    }

    /// Blocks the calling thread until no other can run. Returns whether any waits for a lock.
    pub fn rest<B: Backend>() -> bool {
        let run = RUN.with_borrow(Option::clone).expect("only the harness rests");
        run.strand(me()).block::<B>(Status::Resting);
        run.locked_out()
    }

    /// Hides the rest of the execution from loom. Call it at rest.
    pub fn hide() {
        with_run(|run| run.hidden.set(true));
    }

    /// Moves the clock on, and wakes the threads whose time has come.
    pub fn advance(by: Duration) {
        with_run(|run| {
            run.clock.set(run.clock.get().saturating_add(by));
            while let Some(due) = run.find(|status| {
                matches!(status, Status::Asleep(Wait { timer: Timer::At(t), .. }) if *t <= run.clock.get())
            }) {
                due.wake();
            }
        });
    }

    fn strand(&self, thread: ThreadNo) -> Arc<Strand> {
        Arc::clone(&self.strands.borrow()[thread.index()])
    }

    fn find(&self, test: impl Fn(&Status) -> bool) -> Option<Arc<Strand>> {
        self.strands.borrow().iter().find(|strand| strand.is(&test)).cloned()
    }

    fn locked_out(&self) -> bool {
        self.find(|status| {
            matches!(status, Status::Locking(_) | Status::Asleep(Wait { bell: Bell::Lock, .. }))
        })
        .is_some()
    }

    /// Called by a thread that is about to stop: makes sure that some thread can go on.
    fn settle(&self) {
        let runnable = |status: &Status| match status {
            Status::Running => true,
            Status::Locking(locked) => !locked.load(Relaxed),
            _ => false,
        };
        if self.find(runnable).is_some() {
        } else if let Some(sleeper) = self.next_to_expire() {
            sleeper.expired.store(true, Relaxed);
            sleeper.wake();
        } else if let Some(resting) = self.find(|status| matches!(status, Status::Resting)) {
            resting.wake();
        } else if self.find(|status| !matches!(status, Status::Finished)).is_some() {
            self.observer.stuck(self.locked_out());
        }
    }

    /// The thread whose timer must fire, now that nothing else can happen.
    fn next_to_expire(&self) -> Option<Arc<Strand>> {
        let strands = self.strands.borrow().clone();
        let timer = |strand: &Strand| match *strand.status.lock().unwrap() {
            Status::Asleep(wait) => wait.timer,
            _ => Timer::Never,
        };
        let is_sure = |strand: &&Arc<Strand>| matches!(timer(strand), Timer::Surely(timeout) if !strand.is_periodic(timeout));
        let fired = |strand: &&Arc<Strand>| strand.fired.lock().unwrap().0;
        let awaited = || {
            let is_unfinished = |strand: &&Arc<Strand>| {
                strand.role == Role::Caller
                    && strand.is(|status| match status {
                        Status::Asleep(wait) => wait.bell != Bell::Dismiss,
                        other => matches!(other, Status::Locking(_)),
                    })
            };
            let unfinished =
                Vec::from_iter(strands.iter().filter(is_unfinished).map(|it| it.number));
            let timed = strands.iter().filter(|strand| timer(strand) != Timer::Never);
            let next = timed.min_by_key(fired).filter(|strand| fired(strand) < MOST_TICKS)?;
            self.observer.awaits_timer(&unfinished, self.locked_out()).then_some(next)
        };
        strands.iter().find(is_sure).or_else(awaited).cloned()
    }

    /// Whether a wait that is not yet over expires now.
    fn expires(&self, strand: &Strand, wait: Wait) -> bool {
        let is_awaited = strand.expired.swap(false, Relaxed);
        let (expires, passed) = match wait.timer {
            Timer::Never => return false,
            Timer::At(time) if is_awaited => (true, time.saturating_sub(self.clock.get())),
            Timer::At(time) => return time <= self.clock.get(),
            Timer::Passing(d) => (true, d),
            Timer::Maybe(d) | Timer::Surely(d) if is_awaited => (true, d),
            Timer::Surely(d) if strand.is_periodic(d) => return false,
            Timer::Surely(d) if wait.bell == Bell::Sleep => (true, d),
            Timer::Maybe(d) | Timer::Surely(d) => (self.observer.choose(strand.number, 2) == 1, d),
        };
        if expires {
            let (count, longest) = *strand.fired.lock().unwrap();
            *strand.fired.lock().unwrap() = (count + 1, longest.max(passed));
            self.observer.expired(strand.number);
            // A real wait overshoots, and some loops end only because it does.
            Self::advance(passed.saturating_add(Duration::from_nanos(1)));
        }
        expires
    }
}

fn new_thread<B: Backend>(role: Role) -> Thread {
    thread_local!(static UNLISTED: Cell<u32> = const { Cell::new(0) });
    let number = with_run(|run| run.strands.borrow().len() as u32)
        .unwrap_or_else(|| UNLISTED.replace(UNLISTED.get().wrapping_add(1)));
    let (fired, dismissed, expired, status, unblock) = Default::default();
    let (number, tokens) = (ThreadNo(number), B::new_word(0, None));
    let strand =
        Arc::new(Strand { number, role, fired, tokens, dismissed, expired, status, unblock });
    with_run(|run| run.strands.borrow_mut().push(Arc::clone(&strand)));
    Thread::new(number, role, StrandBells::<B>(strand, std::marker::PhantomData))
}

fn run_thread<B: Backend>(thread: Thread, body: impl FnOnce()) {
    let number = thread.number();
    B::with_context(|context| context.replace(Some(Rc::new(Context::new(thread)))));
    let Some(run) = RUN.with_borrow(Option::clone) else { return body() };
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err() {
        run.observer.stuck(false);
    }
    run.strand(number).set(Status::Finished);
    run.settle();
}

struct StrandBells<B>(Arc<Strand>, std::marker::PhantomData<fn() -> B>);

impl<B: Backend> Bells for StrandBells<B> {
    fn ring(&self, bell: Bell, site: Site) {
        let strand = &self.0;
        if bell == Bell::Dismiss {
            strand.dismissed.store(true, Relaxed);
        } else {
            let op = AtomicOp { action: Action::Or(bell.bit().into()), ordering: Release };
            let _ = strand.tokens.apply(op, site);
            with_run(|run| run.observer.rang(me(), strand.number));
        }
        if strand.is(|status| matches!(status, Status::Asleep(wait) if wait.bell == bell)) {
            strand.wake();
        }
    }

    fn wait(&self, wait: Wait, site: Site) -> Waking {
        let (strand, bit) = (&self.0, u64::from(wait.bell.bit()));
        let take = AtomicOp { action: Action::And(!bit), ordering: Acquire };
        loop {
            let rung = match wait.bell {
                Bell::Dismiss => strand.dismissed.load(Relaxed),
                _ => strand.tokens.apply(take, site).is_ok_and(|tokens| tokens.bits & bit != 0),
            };
            if rung {
                strand.expired.store(false, Relaxed);
                return Waking::Rung;
            }
            let instant = wait.bell == Bell::Sleep || wait.timer == Timer::Maybe(Duration::ZERO);
            if with_run(|run| run.expires(strand, wait)).unwrap_or(instant) {
                return Waking::Expired;
            }
            with_run(|run| run.observer.slept(strand.number));
            strand.block::<B>(Status::Asleep(wait));
        }
    }
}

/// A backend's lock, with a note in the table of who wants it.
struct ListedLock<B> {
    inner: Box<dyn Lock>,
    locked: Arc<AtomicBool>,
    backend: std::marker::PhantomData<fn() -> B>,
}

struct ListedGuard<'a>(Option<Box<dyn Held + 'a>>, &'a AtomicBool);

impl Held for ListedGuard<'_> {
    fn release(self: Box<Self>, _: Value) {
        drop(self.0);
        self.1.store(false, Release);
    }
}

// SAFETY: whatever the backend does, a holder is admitted only by the Acquire swap that sets
// `locked`, and only that holder's Release store clears it.
#[allow(unsafe_code)]
unsafe impl<B: Backend> Lock for ListedLock<B> {
    fn acquire(&self, site: Site) -> Box<dyn Held + '_> {
        note_step();
        with_run(|run| {
            run.strand(me()).set(Status::Locking(Arc::clone(&self.locked)));
            run.settle();
        });
        let inner = (!is_hidden()).then(|| self.inner.acquire(site));
        while self.locked.swap(true, Acquire) {
            B::yield_now();
        }
        with_run(|run| run.strand(me()).set(Status::Running));
        Box::new(ListedGuard(inner, &self.locked))
    }

    fn try_acquire(&self, site: Site) -> Option<Box<dyn Held + '_>> {
        note_step();
        let inner = if is_hidden() { None } else { Some(self.inner.try_acquire(site)?) };
        (!self.locked.swap(true, Acquire)).then(|| Box::new(ListedGuard(inner, &self.locked)) as _)
    }
}

impl<B: Backend> Engine for B {
    fn word(&self, _: Format, initial: Value, birth: Birth, _: Site) -> Box<dyn Word> {
        check_birth::<B>(birth);
        B::new_word(initial.bits, with_run(|run| run.observer.created()))
    }

    fn lock(&self, _: Kind, _: Birth, _: Site) -> Box<dyn Lock> {
        with_run(|run| run.observer.created());
        let (locked, backend) = Default::default();
        Box::new(ListedLock::<B> { inner: B::new_lock(), locked, backend })
    }

    fn cell(&self, _: Kind, birth: Birth, _: Site) -> Box<dyn super::Cell> {
        check_birth::<B>(birth);
        B::new_cell()
    }

    fn checks_unseen(&self) -> bool {
        !B::MAKING_IS_A_WRITE
    }

    fn fence(&self, fence: Fence, _: Site) {
        B::issue(fence);
    }

    fn context(&self) -> Option<Rc<Context>> {
        let new = || Rc::new(Context::new(new_thread::<B>(Role::Caller)));
        B::with_context(|context| Rc::clone(context.borrow_mut().get_or_insert_with(new)))
    }

    fn last_thread(&self) -> Thread {
        new_thread::<B>(Role::Caller)
    }

    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>, _: Site) -> Thread {
        let thread = new_thread::<B>(role);
        let own = thread.clone();
        B::start(Box::new(move || run_thread::<B>(own, body)));
        thread
    }

    fn panicking(&self) -> bool {
        std::thread::panicking()
    }

    fn statics(&self) -> Arc<Statics> {
        with_run(|run| Arc::clone(&run.statics)).expect(
            "a static of bagcheck-sync cannot start afresh inside loom's or shuttle's own model; \
             run the model through bagcheck, or make the value inside it",
        )
    }

    fn spin(&self, _: Site) {
        B::yield_now();
    }

    fn choose(&self, options: u8, _: Site) -> u8 {
        with_run(|run| run.observer.choose(me(), options)).unwrap_or(0)
    }

    fn now(&self, _: Site) -> Duration {
        with_run(|run| run.clock.get()).unwrap_or_default()
    }
}
