//! What the pool reports through `metrics` and `tracing`, and the r2d2 adapter's two checks.

#![cfg(not(any(loom, shuttle)))]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use concurrent_bag::pool::{Pool, Pooled, R2d2};
use metrics_util::debugging::{DebugValue, DebuggingRecorder};

#[derive(Debug, Default)]
struct Connection {
    number: u32,
    broken: bool,
    invalid: bool,
}

#[derive(Default)]
struct Driver(AtomicU32);

impl r2d2::ManageConnection for Driver {
    type Connection = Connection;
    type Error = io::Error;

    fn connect(&self) -> io::Result<Connection> {
        Ok(Connection { number: self.0.fetch_add(1, Relaxed), ..Connection::default() })
    }

    fn is_valid(&self, connection: &mut Connection) -> io::Result<()> {
        if connection.invalid { Err(io::Error::other("no pulse")) } else { Ok(()) }
    }

    fn has_broken(&self, connection: &mut Connection) -> bool {
        connection.broken
    }
}

fn pool(name: &str) -> Pool<R2d2<Driver>> {
    let builder = Pool::builder().name(name).max_size(1).validation_bypass(Duration::ZERO);
    let manager = R2d2::new(Driver::default()).on_reset(|_| Ok(()));
    builder.leak_threshold(Duration::from_millis(20)).build(manager).unwrap()
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(20), "it never happened");
        thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn broken_and_invalid_connections_are_replaced() {
    let pool = pool("adapter");
    pool.get().unwrap().broken = true;
    pool.get().unwrap().invalid = true;
    assert_eq!(pool.get().unwrap().number, 2);
}

#[test]
fn metrics_count_waits_loans_and_timeouts() {
    let recorder = DebuggingRecorder::new();
    let pool = metrics::with_local_recorder(&recorder, || pool("orders"));
    let snapshot = || {
        let all = recorder.snapshotter().snapshot().into_vec().into_iter();
        all.map(|(key, _, _, value)| {
            assert!(key.key().labels().map(|l| (l.key(), l.value())).eq([("pool", "orders")]));
            (key.key().name().to_owned(), value)
        })
        .collect::<std::collections::HashMap<_, _>>()
    };

    let first = pool.get().unwrap();
    pool.get_timeout(Duration::from_millis(15)).unwrap_err();
    drop(first);
    let _second = pool.get().unwrap();

    let metrics = snapshot();
    assert_eq!(metrics["pool_timeouts_total"], DebugValue::Counter(1));
    let samples = |name: &str| match &metrics[name] {
        DebugValue::Histogram(samples) => samples.iter().map(|sample| sample.0).collect::<Vec<_>>(),
        other => panic!("{name} is {other:?}"),
    };
    assert_eq!(samples("pool_acquire_seconds").len(), 2);
    assert!(matches!(samples("pool_usage_seconds")[..], [held] if held >= 0.015));

    let gauges = [("max", 1.0), ("open", 1.0), ("active", 1.0), ("idle", 0.0), ("hung", 0.0)];
    eventually(|| {
        let metrics = snapshot();
        gauges.iter().all(|&(name, value)| {
            metrics[&format!("pool_connections_{name}")] == DebugValue::Gauge(value.into())
        })
    });
}

#[test]
fn events_tell_each_connections_story() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    subscriber.with_writer(std::sync::Mutex::new(log.reopen().unwrap())).init();
    let logged = |text: &str| {
        let log = fs::read_to_string(log.path()).unwrap();
        log.lines().any(|line| line.contains(r#"pool="story""#) && line.contains(text))
    };

    let pool = pool("story");
    pool.get().unwrap().invalid = true;
    let (held, line) = (pool.get().unwrap(), line!());
    pool.get_timeout(Duration::ZERO).unwrap_err();
    eventually(|| logged(&format!("the connection borrowed at {}:{line}:", file!())));
    Pooled::discard(held);
    pool.close();

    for text in [
        "opened a connection",
        "no pulse",
        "reason=FailedValidation",
        "timed out waiting for a connection",
        "reason=Discarded",
        "change=Close",
    ] {
        assert!(logged(text), "{text}");
    }
}
