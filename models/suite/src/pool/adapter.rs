//! The pool's adapter, for each of its builds and set-ups. docs/POOL.md says what each word does.

use std::time::Duration;

use bagcheck::{Effect, Extra, Fault, Scenario, Word};

/// How a pool is set up, and how its driver may fail.
pub(super) trait Variant: Send + Sync + 'static {
    const KIND: Kind;
    const FAULTS: &'static [Fault];

    const KEEPS_FULL: bool = matches!(Self::KIND, Kind::Full);
    const TIMED: bool = matches!(Self::KIND, Kind::Timed);
}

pub(super) enum Kind {
    /// Its minimum is its maximum, as by default.
    Full,
    /// It starts empty, and has no minimum.
    Lazy,
    /// It starts full, has no minimum, and has the timings below. Only it has a housekeeper.
    Timed,
}

/// Its housekeeper runs only when a scenario lets an hour pass, and not for a caller's timeout.
const PERIOD: Duration = Duration::from_hours(1);
const BYPASS: Duration = Duration::from_mins(10);
const KEEPALIVE: Duration = Duration::from_hours(2);
const IDLE_TIMEOUT: Duration = Duration::from_hours(5);
const LIFETIME: Duration = Duration::from_hours(10);

macro_rules! extra {
    ($name:literal, $effect:ident) => {
        Word::Extra(&Extra { name: $name, effect: Effect::$effect })
    };
}

const GROW: Word = extra!("grow", None);
const SHRINK: Word = extra!("shrink", None);
const SUSPEND: Word = extra!("suspend", None);
const RESUME: Word = extra!("resume", None);

/// The words that only a timed set-up has come last.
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
    extra!("pass_bypass", None),
    extra!("pass_period", None),
    extra!("pass_keepalive", None),
    extra!("pass_idle_timeout", None),
    extra!("pass_lifetime", None),
];

/// The adapter tells the monitor of each resize and suspension, and cannot order two that race.
fn objection(scenario: &Scenario) -> Option<&'static str> {
    let threads_with = |words: &[Word]| {
        scenario.scripts.iter().filter(|script| words.iter().any(|w| script.contains(w))).count()
    };
    if scenario.entries < 2 && threads_with(&[SHRINK]) > 0 {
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

            use bagcheck::{
                Driver, DriverError, Entry, Probe, Promises, Property, Refusal, Setup, Shape,
                Subject, Supply,
            };
            use bagcheck_sync::OnceLock;
            use bagcheck_sync::time::Instant;
            use $build::pool::{self, GetError, Manager, Pooled};

            use super::*;

            pub struct Connections(Driver);

            impl Manager for Connections {
                type Connection = Entry;
                type Error = DriverError;

                fn connect(&self) -> Result<Entry, DriverError> {
                    self.0.connect()
                }

                fn validate(&self, entry: &mut Entry) -> Result<(), DriverError> {
                    self.0.check(entry)
                }

                fn reset(&self, entry: &mut Entry) -> Result<(), DriverError> {
                    self.0.check(entry)
                }
            }

            pub struct Pool<V> {
                pool: pool::Pool<Connections>,
                size: u8,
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
                    let most = size.max(self.size);
                    self.probe.limit(size.min(self.size), most);
                    let min_idle = if V::KEEPS_FULL { size } else { 0 };
                    self.pool.resize(size.into(), min_idle.into()).expect("the pool can shrink");
                    self.probe.limit(size, most);
                }

                fn drop_in_panic(&self, held: Option<Pooled<Connections>>) {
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
                    if V::TIMED { WORDS } else { WORDS.split_at(WORDS.len() - 5).0 };
                const PROMISES: Promises =
                    Promises { linearizable: false, close_drops_idle: true, ..Promises::BASIC };
                const SUPPLY: Supply = Supply::Connects(V::FAULTS);

                fn new(setup: Setup) -> Self {
                    let size = setup.size();
                    let builder = pool::Pool::builder()
                        .max_size(size)
                        .min_idle(if V::KEEPS_FULL { size } else { 0 })
                        .connection_timeout(Duration::MAX)
                        .validation_timeout(if V::TIMED { BYPASS / 2 } else { Duration::MAX })
                        .validation_bypass(if V::TIMED { BYPASS } else { Duration::MAX })
                        .keepalive(V::TIMED.then_some(KEEPALIVE))
                        .idle_timeout(V::TIMED.then_some(IDLE_TIMEOUT))
                        .max_lifetime(V::TIMED.then_some(LIFETIME))
                        .housekeeping_period(if V::TIMED { PERIOD } else { Duration::MAX });
                    let pool = builder.build(Connections(setup.driver())).expect("a valid set-up");
                    if V::TIMED {
                        drop(Vec::from_iter((0..size).map(|_| pool.get())));
                    }
                    let first_expiry = V::TIMED.then(|| Instant::now() + LIFETIME);
                    let (size, probe) = (size as u8, setup.probe());
                    Self {
                        pool,
                        size,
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
                    Pooled::discard(held);
                }

                fn close(&self) {
                    self.pool.close();
                }

                fn evict(&self) {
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
                        "pass_bypass" => self.probe.advance(BYPASS),
                        "pass_period" => self.probe.advance(PERIOD),
                        "pass_keepalive" => self.probe.advance(KEEPALIVE),
                        "pass_idle_timeout" => self.probe.advance(IDLE_TIMEOUT),
                        "pass_lifetime" => self.probe.advance(LIFETIME),
                        _ => unreachable!("`{name}` is not in WORDS"),
                    }
                    None
                }

                fn objection(scenario: &Scenario) -> Option<&'static str> {
                    objection(scenario)
                }

                fn invariant(&self, held: usize) -> Result<(), String> {
                    if !$rest_is_exact {
                        return Ok(());
                    }
                    let stats = self.pool.stats();
                    let is_running = !self.pool.is_closed() && !stats.suspended;
                    let hung = stats.opening;
                    let problem = if stats.active != held {
                        format!("{held} connections are held")
                    } else if hung > 0 && !V::FAULTS.contains(&Fault::Hang) {
                        "no connect is under way".into()
                    } else if stats.open != held + stats.idle + hung {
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
