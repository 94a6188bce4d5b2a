//! A scripted driver that keeps its own account of every connection.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use concurrent_bag::pool::{Builder, GetError, Manager, Pool, Pooled};

/// Longer than any test should take, however loaded the machine.
pub const LONG: Duration = Duration::from_secs(20);
pub const SHORT: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Connect,
    Validate,
    Reset,
    Close,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Error,
    Panic,
}

pub const FAULTS: [Fault; 2] = [Fault::Error, Fault::Panic];

enum Act {
    Fail(Fault),
    Hang(Receiver<()>),
}

#[derive(Default)]
struct State {
    script: HashMap<Call, VecDeque<Act>>,
    calls: HashMap<Call, usize>,
    down: bool,
    made: usize,
    dead_below: usize,
    /// From the start of a connect to the end of its close.
    open: usize,
    peak: usize,
    closed: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Driver(Arc<Mutex<State>>);

/// Connections are numbered from 0 as their connects succeed.
pub struct Connection {
    pub id: usize,
    driver: Driver,
}

pub type Got = Result<Pooled<Driver>, GetError<String>>;

impl Driver {
    /// A pool that opens nothing unasked, validates nothing, and whose housekeeper sleeps.
    pub fn lazy(max_size: usize) -> Builder<Self> {
        Self::housekept(max_size).housekeeping_period(Duration::MAX)
    }

    pub fn housekept(max_size: usize) -> Builder<Self> {
        let builder = Pool::builder().max_size(max_size).min_idle(0);
        builder.connection_timeout(LONG).validation_bypass(Duration::MAX)
    }

    pub fn start(builder: Builder<Self>) -> (Self, Pool<Self>) {
        let driver = Self::default();
        (driver.clone(), builder.build(driver).unwrap())
    }

    pub fn fail_next(&self, call: Call, fault: Fault) {
        self.plan(call, Act::Fail(fault));
    }

    /// The call blocks until the result is dropped, and then succeeds.
    #[must_use]
    pub fn hang_next(&self, call: Call) -> Sender<()> {
        let (release, released) = mpsc::channel();
        self.plan(call, Act::Hang(released));
        release
    }

    /// [`hang_next`](Self::hang_next), for that many calls.
    #[must_use]
    pub fn hang(&self, call: Call, count: usize) -> Vec<Sender<()>> {
        (0..count).map(|_| self.hang_next(call)).collect()
    }

    /// Makes every connection so far fail its validations.
    pub fn restart(&self) {
        self.with(|state| state.dead_below = state.made);
    }

    /// Whether every connect fails.
    pub fn set_down(&self, down: bool) {
        self.with(|state| state.down = down);
    }

    /// How many such calls have begun.
    pub fn calls(&self, call: Call) -> usize {
        self.with(|state| state.calls.get(&call).copied().unwrap_or(0))
    }

    pub fn open(&self) -> usize {
        self.with(|state| state.open)
    }

    pub fn peak(&self) -> usize {
        self.with(|state| state.peak)
    }

    pub fn closed(&self) -> Vec<usize> {
        let mut closed = self.with(|state| state.closed.clone());
        closed.sort_unstable();
        closed
    }

    /// Whether this is the last copy, so that no pool, pool thread or connection is left.
    pub fn is_alone(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    fn plan(&self, call: Call, act: Act) {
        self.with(|state| state.script.entry(call).or_default().push_back(act));
    }

    fn with<R>(&self, f: impl FnOnce(&mut State) -> R) -> R {
        f(&mut self.0.lock().unwrap())
    }

    fn begin(&self, call: Call) -> Option<Fault> {
        let act = self.with(|state| {
            *state.calls.entry(call).or_default() += 1;
            let outage = (state.down && call == Call::Connect).then_some(Act::Fail(Fault::Error));
            outage.or_else(|| state.script.get_mut(&call)?.pop_front())
        });
        match act? {
            Act::Fail(fault) => Some(fault),
            Act::Hang(released) => released.recv().map_or(None, |()| unreachable!()),
        }
    }
}

fn end(call: Call, fault: Option<Fault>) -> Result<(), String> {
    match fault {
        None => Ok(()),
        Some(Fault::Error) => Err(format!("{call:?} was refused")),
        Some(Fault::Panic) => panic!("{call:?} was scripted to panic"),
    }
}

impl Manager for Driver {
    type Connection = Connection;
    type Error = String;

    fn connect(&self) -> Result<Connection, String> {
        self.with(|state| {
            state.open += 1;
            state.peak = state.peak.max(state.open);
        });
        let fault = self.begin(Call::Connect);
        self.with(|state| state.open -= usize::from(fault.is_some()));
        end(Call::Connect, fault)?;
        let id = self.with(|state| {
            state.made += 1;
            state.made - 1
        });
        Ok(Connection { id, driver: self.clone() })
    }

    fn validate(&self, connection: &mut Connection) -> Result<(), String> {
        end(Call::Validate, self.begin(Call::Validate))?;
        if connection.is_alive() { Ok(()) } else { Err("the server has restarted".to_owned()) }
    }

    fn reset(&self, _: &mut Connection) -> Result<(), String> {
        end(Call::Reset, self.begin(Call::Reset))
    }
}

impl Connection {
    pub fn is_alive(&self) -> bool {
        self.id >= self.driver.with(|state| state.dead_below)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let fault = self.driver.begin(Call::Close);
        self.driver.with(|state| {
            state.open -= 1;
            state.closed.push(self.id);
        });
        let _ = end(Call::Close, fault);
    }
}

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < LONG, "it never happened");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Returns once `count` connections are idle.
#[track_caller]
pub fn fill(pool: &Pool<Driver>, count: usize) {
    drop(hold(pool, count));
    eventually(|| pool.stats().idle >= count && pool.stats().opening == 0);
}

/// Starts a `get` on another thread, and returns once it is pending.
#[track_caller]
pub fn waiter(pool: &Pool<Driver>) -> JoinHandle<Got> {
    let (before, handle) = (pool.stats().pending, pool.clone());
    let caller = thread::spawn(move || handle.get());
    eventually(|| pool.stats().pending > before);
    caller
}

/// The number of the connection that a waiter got.
#[track_caller]
pub fn served(waiter: JoinHandle<Got>) -> usize {
    waiter.join().unwrap().unwrap().id
}

/// The message of the timeout that a `get` must end in.
#[track_caller]
pub fn times_out(pool: &Pool<Driver>) -> String {
    match pool.get_timeout(SHORT) {
        Err(error @ GetError::Timeout { .. }) => error.to_string(),
        other => panic!("expected a timeout, got {:?}", other.map(|connection| connection.id)),
    }
}

#[track_caller]
pub fn hold(pool: &Pool<Driver>, count: usize) -> Vec<Pooled<Driver>> {
    (0..count).map(|_| pool.get().unwrap()).collect()
}
