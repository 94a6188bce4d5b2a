//! The pool's adapter, for each of its builds and set-ups. docs/POOL.md says what each word does.

use std::time::Duration;

use bagcheck::{Bounds, Effect, Extra, Fault, Life, Scenario, Word};

/// How a pool is set up, and how its driver may fail.
pub(super) trait Variant: Send + Sync + 'static {
    const KIND: Kind;
    const FAULTS: &'static [Fault];
    const BOUNDS: Bounds;

    const KEEPS_FULL: bool = matches!(Self::KIND, Kind::Full | Kind::Watched);
    const TIMED: bool = matches!(Self::KIND, Kind::Timed | Kind::Impatient);
    const IMPATIENT: bool = matches!(Self::KIND, Kind::Impatient);
    const WATCHED: bool = matches!(Self::KIND, Kind::Watched);
    const HOUSEKEPT: bool = Self::TIMED || Self::WATCHED;
    /// Whether `close` may have to give up on a connect.
    const CAN_HANG: bool = matches!(Self::FAULTS, [Fault::Hang]);
}

pub(super) enum Kind {
    /// Its minimum is its maximum, as by default.
    Full,
    /// It starts empty, and has no minimum.
    Lazy,
    /// It starts full, has no minimum, and has a housekeeper and the timings below.
    Timed,
    /// Like `Timed`, with a timeout on validations.
    Impatient,
    /// Like `Full`, with a housekeeper and a timeout on connects.
    Watched,
}

/// Its housekeeper runs only when a scenario lets an hour pass, and not for a caller's timeout.
const PERIOD: Duration = Duration::from_hours(1);
const BYPASS: Duration = Duration::from_mins(10);
const KEEPALIVE: Duration = Duration::from_hours(2);
const IDLE_TIMEOUT: Duration = Duration::from_hours(5);
const LIFETIME: Duration = Duration::from_hours(10);
/// Short enough that a model always ends a helper thread's wait for it.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// How long `try_get` waits for the pool's own work.
const GRACE: Duration = Duration::from_millis(500);

/// What the monitor has been told of the pool's size.
#[derive(Hash)]
struct Limits {
    least: u8,
    most: u8,
    /// Whether a driver call may have outlived its timeout, which allows as many connections again.
    may_have_hung: bool,
}

macro_rules! extra {
    ($name:literal, $effect:ident) => {
        Word::Extra(&Extra { name: $name, effect: Effect::$effect })
    };
}

const GROW: Word = extra!("grow", None);
const SHRINK: Word = extra!("shrink", None);
const SUSPEND: Word = extra!("suspend", None);
const RESUME: Word = extra!("resume", None);
const PASSES: [Word; 5] = [
    extra!("pass_bypass", None),
    extra!("pass_period", None),
    extra!("pass_keepalive", None),
    extra!("pass_idle_timeout", None),
    extra!("pass_lifetime", None),
];

/// The words that only a set-up with a housekeeper has come last.
const WORDS: &[Word] = &[
    Word::Borrow,
    Word::BorrowTimeout,
    Word::Requite,
    Word::Remove,
    Word::Close,
    Word::Evict,
    GROW,
    SHRINK,
    SUSPEND,
    RESUME,
    extra!("panic", GivesUp),
    extra!("none_open", None),
    extra!("sure_try", Takes),
    extra!("borrow_past_a_hang", Takes),
    PASSES[0],
    PASSES[1],
    PASSES[2],
    PASSES[3],
    PASSES[4],
];

/// The adapter tells the monitor of each resize and suspension, and cannot order two that race.
fn objection<V: Variant>(scenario: &Scenario) -> Option<&'static str> {
    let threads_with = |words: &[Word]| {
        scenario.scripts.iter().filter(|script| words.iter().any(|w| script.contains(w))).count()
    };
    let words = scenario.scripts.iter().flatten();
    if V::WATCHED && words.filter(|word| PASSES.contains(word)).count() > 1 {
        Some("time may pass only once, or the housekeeper could sleep through the second time")
    } else if scenario.entries < 2 && threads_with(&[SHRINK]) > 0 {
        Some("`shrink` needs at least 2 entries, since a pool cannot have a limit of 0")
    } else if threads_with(&[GROW, SHRINK]) > 1 {
        Some("only one thread may grow or shrink the pool")
    } else if threads_with(&[SUSPEND, RESUME]) > 1 {
        Some("only one thread may suspend or resume the pool")
    } else {
        None
    }
}

macro_rules! adapter {
    ($module:ident, $build:ident, rest_is_exact: $rest_is_exact:literal) => {
        pub(super) mod $module {
            use std::marker::PhantomData;
            use std::panic::{AssertUnwindSafe, catch_unwind};
            use std::sync::atomic::Ordering::Relaxed;

            use bagcheck::{
                Driver, DriverError, Entry, Probe, Promises, Property, Refusal, Setup, Shape,
                Subject, Supply,
            };
            use bagcheck_sync::atomic::AtomicBool;
            use bagcheck_sync::time::Instant;
            use bagcheck_sync::{Mutex, OnceLock, thread};
            use $build::pool::{self, GetError, Manager, Pooled};

            use super::*;

            pub struct Connections {
                driver: Driver,
                /// When the latest connect began, in a watched set-up.
                latest_connect: Option<Mutex<Instant>>,
                /// If set, the next validation does not return while somebody holds `hang`.
                hangs_next: AtomicBool,
                hang: Mutex<()>,
            }

            impl Manager for Connections {
                type Connection = Entry;
                type Error = DriverError;

                fn connect(&self) -> Result<Entry, DriverError> {
                    if let Some(latest) = &self.latest_connect {
                        let mut latest = latest.lock().unwrap();
                        *latest = Instant::now();
                    }
                    self.driver.connect()
                }

                fn validate(&self, entry: &mut Entry) -> Result<(), DriverError> {
                    if self.hangs_next.load(Relaxed) && self.hangs_next.swap(false, Relaxed) {
                        drop(self.hang.lock());
                    }
                    self.driver.check(entry)
                }

                fn reset(&self, entry: &mut Entry) -> Result<(), DriverError> {
                    self.driver.check(entry)
                }
            }

            pub struct Pool<V> {
                pool: pool::Pool<Connections>,
                size: u8,
                limits: Mutex<Limits>,
                /// When the connections that a timed pool starts with must be gone.
                first_expiry: Option<Instant>,
                /// Set once the first suspend has ended, and once the first resume has begun.
                suspended: OnceLock<()>,
                resuming: OnceLock<()>,
                probe: Probe,
                _variant: PhantomData<V>,
            }

            impl<V: Variant> Pool<V> {
                /// Connects that were ordered under the old limit may still open after a shrink, so
                /// the new one is left to `invariant`.
                fn resize(&self, size: u8) {
                    self.expect_close();
                    let most = size.max(self.size);
                    self.tell(|limits| (limits.least, limits.most) = (size.min(self.size), most));
                    let min_idle = if V::KEEPS_FULL { size } else { 0 };
                    self.pool.resize(size.into(), min_idle.into()).expect("the pool can shrink");
                    self.tell(|limits| limits.least = size);
                }

                fn tell(&self, change: impl FnOnce(&mut Limits)) {
                    let mut limits = self.limits.lock().unwrap();
                    change(&mut limits);
                    self.probe.limit(limits.least, limits.most << u8::from(limits.may_have_hung));
                }

                /// Call before anything that may start a close.
                fn expect_close(&self) {
                    if V::CAN_HANG {
                        self.tell(|limits| limits.may_have_hung = true);
                    }
                }

                fn pass(&self, time: Duration) {
                    if V::WATCHED || V::IMPATIENT {
                        self.tell(|limits| limits.may_have_hung = true);
                    }
                    self.probe.advance(time);
                }

                /// `try_get`, on a pool that is known to be sound and to have no other borrower.
                fn sure_try(&self) -> Option<Pooled<Connections>> {
                    let start = Instant::now();
                    let got = self.on_a_helper(|pool| pool.try_get().ok());
                    if got.is_none() && start.elapsed() < GRACE {
                        self.probe.fail(Property::Invariant, "try_get gives up on an idle pool");
                    }
                    got
                }

                /// `get`, while the first validation hangs for as long as the call lasts.
                fn borrow_past_a_hang(&self) -> Option<Pooled<Connections>> {
                    let _hang = self.pool.manager().hang.lock();
                    self.pool.manager().hangs_next.store(true, Relaxed);
                    self.on_a_helper(|pool| pool.get().ok())
                }

                /// A model never promises to end a caller's timed wait, but does end a helper's.
                fn on_a_helper<R: Send + 'static>(
                    &self,
                    call: fn(&pool::Pool<Connections>) -> R,
                ) -> R {
                    let pool = self.pool.clone();
                    thread::spawn(move || call(&pool)).join().expect("the pool does not panic")
                }

                fn require_none_open(&self) {
                    let stats = self.pool.stats();
                    if stats.open + stats.hung > 0 {
                        self.probe
                            .fail(Property::Invariant, format!("a connection is open: {stats}"));
                    }
                }

                /// Whether the housekeeper has had a pass since the latest connect was due to end.
                fn latest_connect_is_overdue(&self) -> bool {
                    let latest = self.pool.manager().latest_connect.as_ref();
                    latest.is_some_and(|latest| latest.lock().unwrap().elapsed() >= PERIOD)
                }

                fn drop_in_panic(&self, held: Option<Pooled<Connections>>) {
                    self.expect_close();
                    held.iter().for_each(|entry| self.probe.condemn(entry));
                    let _ = catch_unwind(AssertUnwindSafe(move || {
                        let _held = held;
                        bagcheck_sync::engine::panic_on_purpose()
                    }));
                }
            }

            impl<V: Variant> Subject for Pool<V> {
                type Held<'a> = Pooled<Connections>;

                const WORDS: &'static [Word] =
                    if V::HOUSEKEPT { WORDS } else { WORDS.split_at(WORDS.len() - PASSES.len()).0 };
                const PROMISES: Promises =
                    Promises { linearizable: false, close_drops_idle: true, ..Promises::BASIC };
                const SUPPLY: Supply = Supply::Connects(V::FAULTS);
                // The hints leave out the counts of std's `Arc`s, which decide who drops the pool.
                const HINTED: bool = matches!(V::BOUNDS.life, Life::Settled);
                const BOUNDS: Bounds = V::BOUNDS;

                fn new(setup: Setup) -> Self {
                    let size = setup.size();
                    let builder = pool::Pool::builder()
                        .max_size(size)
                        .min_idle(if V::KEEPS_FULL { size } else { 0 })
                        .connection_timeout(if V::WATCHED { PERIOD / 2 } else { Duration::MAX })
                        .close_timeout(if V::CAN_HANG { CLOSE_TIMEOUT } else { Duration::MAX })
                        .validation_bypass(if V::TIMED { BYPASS } else { Duration::MAX })
                        .keepalive(V::TIMED.then_some(KEEPALIVE))
                        .idle_timeout(V::TIMED.then_some(IDLE_TIMEOUT))
                        .max_lifetime(V::TIMED.then_some(LIFETIME))
                        .housekeeping_period(if V::HOUSEKEPT { PERIOD } else { Duration::MAX });
                    let builder = match V::KIND {
                        Kind::Impatient => builder.validation_timeout(BYPASS / 10),
                        Kind::Full | Kind::Lazy | Kind::Timed => {
                            builder.validation_timeout(Duration::MAX)
                        }
                        Kind::Watched => builder,
                    };
                    let latest_connect = V::WATCHED.then(|| Mutex::hashed(Instant::now()));
                    let manager = Connections {
                        driver: setup.driver(),
                        latest_connect,
                        hangs_next: AtomicBool::new(false),
                        hang: Mutex::hashed(()),
                    };
                    let pool = builder.build(manager).expect("a valid set-up");
                    if V::TIMED {
                        drop(Vec::from_iter((0..size).map(|_| pool.get())));
                    }
                    let first_expiry = V::TIMED.then(|| Instant::now() + LIFETIME);
                    let (size, probe) = (size as u8, setup.probe());
                    Self {
                        pool,
                        size,
                        limits: Mutex::hashed(Limits {
                            least: size,
                            most: size,
                            may_have_hung: false,
                        }),
                        first_expiry,
                        suspended: OnceLock::new(),
                        resuming: OnceLock::new(),
                        probe,
                        _variant: PhantomData,
                    }
                }

                fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
                    held
                }

                fn identify(held: &Self::Held<'_>, shape: &mut Shape) -> bool {
                    Pooled::hash_state(held, shape);
                    true
                }

                fn borrow(&self) -> Result<Self::Held<'_>, Refusal> {
                    self.borrow_timeout(Duration::MAX)
                }

                fn borrow_timeout(&self, timeout: Duration) -> Result<Self::Held<'_>, Refusal> {
                    let is_late = self.first_expiry.is_some_and(|expiry| Instant::now() >= expiry);
                    let was_suspended = self.suspended.get().is_some();
                    let held = self.pool.get_timeout(timeout).map_err(|error| match error {
                        GetError::Timeout { .. } => Refusal::Timeout,
                        GetError::Closed => Refusal::Closed,
                    })?;
                    if was_suspended && self.resuming.get().is_none() {
                        let message = format!("{} is lent by a suspended pool", held.number());
                        self.probe.fail(Property::Invariant, message);
                    }
                    if is_late && held.number().0 < self.size.into() {
                        let message = format!("{} is lent after its lifetime", held.number());
                        self.probe.fail(Property::UseAfterRemove, message);
                    }
                    Ok(held)
                }

                fn remove(&self, held: Self::Held<'_>) {
                    self.expect_close();
                    Pooled::discard(held);
                }

                fn close(&self) {
                    if V::CAN_HANG {
                        self.on_a_helper(pool::Pool::close)
                    } else {
                        self.pool.close()
                    }
                }

                fn evict(&self) {
                    self.expect_close();
                    self.pool.evict_all();
                }

                fn extra<'a>(
                    &'a self,
                    name: &str,
                    held: Option<Self::Held<'a>>,
                ) -> Option<Self::Held<'a>> {
                    match name {
                        "grow" => self.resize(self.size + 1),
                        "shrink" => self.resize(self.size - 1),
                        "suspend" => {
                            self.probe.suspended(true);
                            self.pool.suspend();
                            self.suspended.get_or_init(|| ());
                        }
                        "resume" => {
                            self.resuming.get_or_init(|| ());
                            self.pool.resume();
                            self.probe.suspended(false);
                        }
                        "panic" => self.drop_in_panic(held),
                        "none_open" => self.require_none_open(),
                        "borrow_past_a_hang" => return self.borrow_past_a_hang(),
                        "sure_try" => return self.sure_try(),
                        "pass_bypass" => self.pass(BYPASS),
                        "pass_period" => self.pass(PERIOD),
                        "pass_keepalive" => self.pass(KEEPALIVE),
                        "pass_idle_timeout" => self.pass(IDLE_TIMEOUT),
                        "pass_lifetime" => self.pass(LIFETIME),
                        _ => unreachable!("`{name}` is not in WORDS"),
                    }
                    None
                }

                fn objection(scenario: &Scenario) -> Option<&'static str> {
                    objection::<V>(scenario)
                }

                fn invariant(&self, held: usize) -> Result<(), String> {
                    if !$rest_is_exact {
                        return Ok(());
                    }
                    let stats = self.pool.stats();
                    let is_running = !self.pool.is_closed() && !stats.suspended;
                    let connecting = stats.opening;
                    let problem = if stats.active != held {
                        format!("{held} connections are held")
                    } else if connecting + stats.hung
                        > if V::CAN_HANG { Self::MOST_FAULTS.into() } else { 0 }
                    {
                        "no such driver call is under way".into()
                    } else if connecting > 0 && self.latest_connect_is_overdue() {
                        "a connect should have been declared hung".into()
                    } else if stats.open != held + stats.idle + connecting {
                        "no close is under way".into()
                    } else if stats.idle > 0 && held + stats.idle > stats.max_size {
                        "a surplus connection should have been closed".into()
                    } else if V::KEEPS_FULL && is_running && stats.open < stats.max_size {
                        "the pool should have refilled".into()
                    } else {
                        return Ok(());
                    };
                    Err(format!("{problem}, but the pool counts {stats}"))
                }
            }
        }
    };
}

adapter!(modelled, bagcheck_modelled, rest_is_exact: true);
adapter!(asymmetric, bagcheck_modelled_asymmetric, rest_is_exact: true);
// On real threads, nobody can tell when the pool's own have come to rest.
adapter!(native, concurrent_bag, rest_is_exact: false);
