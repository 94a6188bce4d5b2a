//! The pool's settings, their defaults, and the rules between them.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::leaks::{LeakHook, Leaks};
use super::ledger::Size;
use super::shared::Shared;
use super::telemetry::Telemetry;
use super::time::Nanos;
use super::{BuildError, Leak, Manager, Pool, SettingError};
use crate::sync::pool::detach;

/// The settings that are fixed once the pool is built.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) connection_timeout: Duration,
    pub(super) validation_timeout: Duration,
    pub(super) validation_bypass: Nanos,
    pub(super) idle_timeout: Nanos,
    pub(super) max_lifetime: Nanos,
    pub(super) keepalive: Nanos,
    pub(super) housekeeping_period: Duration,
}

impl Settings {
    pub(super) fn needs_time(&self) -> bool {
        let always_or_never = [Nanos::ZERO, Nanos::NEVER].contains(&self.validation_bypass);
        !always_or_never
            || [self.idle_timeout, self.max_lifetime, self.keepalive] != [Nanos::NEVER; 3]
    }
}

/// The settings for a new [`Pool`]. The defaults are HikariCP's.
#[must_use]
pub struct Builder<M> {
    name: String,
    max_size: usize,
    connection_timeout: Duration,
    validation_bypass: Duration,
    max_lifetime: Option<Duration>,
    keepalive: Option<Duration>,
    leak_threshold: Option<Duration>,
    on_leak: Option<LeakHook>,
    // `None` until they are set, because a default gives way where a choice would be refused.
    min_idle: Option<usize>,
    validation_timeout: Option<Duration>,
    idle_timeout: Option<Option<Duration>>,
    housekeeping_period: Option<Duration>,
    _manager: PhantomData<fn(M)>,
}

impl<M> Default for Builder<M> {
    fn default() -> Self {
        Self {
            name: "pool".to_owned(),
            max_size: 10,
            connection_timeout: Duration::from_secs(30),
            validation_bypass: Duration::from_millis(500),
            max_lifetime: Some(Duration::from_mins(30)),
            keepalive: None,
            leak_threshold: None,
            on_leak: None,
            min_idle: None,
            validation_timeout: None,
            idle_timeout: None,
            housekeeping_period: None,
            _manager: PhantomData,
        }
    }
}

impl<M: Manager> Builder<M> {
    /// Labels the pool's metrics, events and leak reports. Default: `pool`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The most connections, counting those being opened or closed. Default: 10.
    pub fn max_size(self, max_size: usize) -> Self {
        Self { max_size, ..self }
    }

    /// How many idle connections to keep ready, as far as the maximum allows. Default: the maximum.
    pub fn min_idle(self, min_idle: usize) -> Self {
        Self { min_idle: Some(min_idle), ..self }
    }

    /// How long [`Pool::get`] may take in all. `Duration::MAX` never expires. Default: 30 s.
    pub fn connection_timeout(self, timeout: Duration) -> Self {
        Self { connection_timeout: timeout, ..self }
    }

    /// How long a validation may take before it counts as failed. Default: 5 s.
    pub fn validation_timeout(self, timeout: Duration) -> Self {
        Self { validation_timeout: Some(timeout), ..self }
    }

    /// A connection that was opened, returned or validated this recently is lent unvalidated.
    /// `Duration::ZERO` validates every time, and `Duration::MAX` never. Default: 500 ms.
    pub fn validation_bypass(self, window: Duration) -> Self {
        Self { validation_bypass: window, ..self }
    }

    /// Closes connections beyond [`min_idle`](Self::min_idle) that have been idle this long.
    /// Default: 10 min.
    pub fn idle_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { idle_timeout: Some(timeout.into()), ..self }
    }

    /// Retires a connection at this age, less a random share of up to a tenth. A borrowed one goes
    /// when it is returned. Default: 30 min.
    pub fn max_lifetime(self, lifetime: impl Into<Option<Duration>>) -> Self {
        Self { max_lifetime: lifetime.into(), ..self }
    }

    /// Validates an idle connection this often, and replaces it if it fails. Default: off.
    pub fn keepalive(self, interval: impl Into<Option<Duration>>) -> Self {
        Self { keepalive: interval.into(), ..self }
    }

    /// Reports where a connection was borrowed once it has been held this long. Default: off.
    pub fn leak_threshold(self, threshold: impl Into<Option<Duration>>) -> Self {
        Self { leak_threshold: threshold.into(), ..self }
    }

    /// Receives leak reports, on the housekeeper's thread. Without it they are `tracing` warnings
    /// if that feature is on and a subscriber listens, and otherwise go to standard error.
    pub fn on_leak(self, report: impl Fn(&Leak) + Send + Sync + 'static) -> Self {
        Self { on_leak: Some(Box::new(report)), ..self }
    }

    /// How often the housekeeper looks for idle, old and leaked connections and stalled connects.
    /// Default: a quarter of the shortest setting that it serves, from 10 ms to 30 s.
    /// With `Duration::MAX` there is no housekeeper.
    pub fn housekeeping_period(self, period: Duration) -> Self {
        Self { housekeeping_period: Some(period), ..self }
    }

    /// Starts the pool, which opens its first connections in the background.
    ///
    /// To fail at once if the server is out of reach, call [`Pool::get`].
    pub fn build(self, manager: M) -> Result<Pool<M>, BuildError> {
        let size = checked_size(self.max_size, self.min_idle.unwrap_or(self.max_size))?;
        self.check_times()?;
        let (settings, leaks) = (self.settings(), self.leak_threshold.map(Leaks::new));
        let telemetry = Telemetry::new(self.name);
        let manager = Arc::new(manager);
        let shared = Shared::new(Arc::downgrade(&manager), size, settings, leaks, telemetry);

        if settings.housekeeping_period != Duration::MAX {
            let housekeeper = Arc::clone(&shared);
            detach("pool-housekeeper", move || housekeeper.keep_house(self.on_leak))
                .map_err(BuildError::NoThread)?;
        }
        shared.replenish(|_| {});
        Ok(Pool::new(shared, manager))
    }

    fn settings(&self) -> Settings {
        let idle_timeout = self.idle_timeout.unwrap_or(Some(Duration::from_mins(10)));
        let served = [idle_timeout, self.max_lifetime, self.keepalive, self.leak_threshold];
        let shortest = served.into_iter().flatten().fold(self.connection_timeout, Duration::min);
        // The housekeeper also refreshes the gauges.
        let longest_period = Duration::from_secs(if cfg!(feature = "metrics") { 1 } else { 30 });
        Settings {
            connection_timeout: self.connection_timeout,
            validation_timeout: self.validation_timeout.unwrap_or(Duration::from_secs(5)),
            validation_bypass: self.validation_bypass.into(),
            idle_timeout: idle_timeout.into(),
            max_lifetime: self.max_lifetime.into(),
            keepalive: self.keepalive.into(),
            housekeeping_period: self
                .housekeeping_period
                .unwrap_or((shortest / 4).clamp(Duration::from_millis(10), longest_period)),
        }
    }

    fn check_times(&self) -> Result<(), SettingError> {
        let connection_timeout = ("connection_timeout", Some(self.connection_timeout));
        let validation_timeout = ("validation_timeout", self.validation_timeout);
        let idle_timeout = ("idle_timeout", self.idle_timeout.flatten());
        let max_lifetime = ("max_lifetime", self.max_lifetime);
        let keepalive = ("keepalive", self.keepalive);
        let leak_threshold = ("leak_threshold", self.leak_threshold);
        let period = ("housekeeping_period", self.housekeeping_period);

        let ordered = [
            (validation_timeout, connection_timeout),
            (idle_timeout, max_lifetime),
            (keepalive, max_lifetime),
        ];
        let all = ordered.iter().flat_map(|&(a, b)| [a, b]).chain([leak_threshold, period]);
        for (setting, value) in all {
            require(value != Some(Duration::ZERO), setting, "must be above zero")?;
        }
        for ((setting, value), (other, limit)) in ordered {
            if let (Some(value), Some(limit)) = (value, limit) {
                let problem = format_args!("({value:?}) must be shorter than {other} ({limit:?})");
                require(
                    value < limit || value == Duration::MAX && value == limit,
                    setting,
                    problem,
                )?;
            }
        }
        require(
            idle_timeout.1.is_none() || self.min_idle.is_some(),
            idle_timeout.0,
            "has no effect until min_idle is set, which by default keeps every connection",
        )?;
        require(
            self.on_leak.is_none() || self.leak_threshold.is_some(),
            "on_leak",
            "has no effect without a leak_threshold",
        )
    }
}

pub(super) fn checked_size(max: usize, min_idle: usize) -> Result<Size, SettingError> {
    require(max > 0, "max_size", "must be at least 1")?;
    let problem = format_args!("({min_idle}) must not exceed max_size ({max})");
    require(min_idle <= max, "min_idle", problem)?;
    Ok(Size { max, min_idle })
}

fn require(
    holds: bool,
    setting: &'static str,
    problem: impl fmt::Display,
) -> Result<(), SettingError> {
    if holds { Ok(()) } else { Err(SettingError { setting, problem: problem.to_string() }) }
}

impl<M: Manager> fmt::Debug for Builder<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.name)
            .field("max_size", &self.max_size)
            .field("min_idle", &self.min_idle)
            .field("settings", &self.settings())
            .finish_non_exhaustive()
    }
}
