//! The pool on a real PostgreSQL that is disrupted under load. Run `.ci/postgres`.

#![cfg(not(any(loom, shuttle)))]

use std::collections::HashSet;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::pool::{Pool, R2d2};
use pool_drivers::{Postgres, driver, server, with_rollback};
use r2d2_postgres::postgres::{Client, Error, NoTls, SimpleQueryMessage};

const THREADS: usize = 64;
const MAX: usize = 8;

type Pid = i32;

/// The backend's pid, and whether it is inside a transaction that `abandon_transaction` began.
fn inspect(client: &mut Client) -> Result<(Pid, bool), Error> {
    let query = "SELECT pg_backend_pid(), current_setting('pool.abandoned', true)";
    let row = client.simple_query(query)?.into_iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    });
    let row = row.unwrap();
    Ok((row.get(0).unwrap().parse().unwrap(), row.get(1) == Some("yes")))
}

fn abandon_transaction(client: &mut Client) -> Result<(), Error> {
    client.batch_execute("BEGIN; SET LOCAL pool.abandoned = 'yes'")
}

fn restart_server() {
    let restart = std::env::var("POOL_TEST_RESTART").expect("run this through .ci/postgres");
    assert!(Command::new("bash").args(["-c", &restart]).status().unwrap().success());
}

/// Watches one pool's backends from a connection of its own.
struct Monitor {
    application: &'static str,
    client: Client,
    terminated: HashSet<Pid>,
}

impl Monitor {
    fn new(application: &'static str) -> Self {
        Self { application, client: server().connect(NoTls).unwrap(), terminated: HashSet::new() }
    }

    /// The pool's backends, apart from those that were told to exit and have yet to.
    fn backends(&mut self) -> Vec<Pid> {
        let query = "SELECT pid FROM pg_stat_activity WHERE application_name = $1";
        let rows = self.client.query(query, &[&self.application]).unwrap();
        let pids = rows.iter().map(|row| row.get(0));
        let backends: Vec<_> = pids.filter(|pid| !self.terminated.contains(pid)).collect();
        assert!(backends.len() <= MAX, "the server sees {} connections", backends.len());
        backends
    }

    /// Returns once they are gone.
    fn terminate(&mut self, count: usize) {
        for pid in self.backends().into_iter().take(count) {
            self.terminated.insert(pid);
            self.client.execute("SELECT pg_terminate_backend($1, 30000)", &[&pid]).unwrap();
        }
    }

    #[track_caller]
    fn watch_until(&mut self, holds: impl Fn(&[Pid]) -> bool) {
        let start = Instant::now();
        while !holds(&self.backends()) {
            assert!(start.elapsed() < Duration::from_secs(60), "the pool did not recover");
            thread::sleep(Duration::from_millis(2));
        }
    }
}

struct Load {
    pool: Pool<R2d2<Postgres>>,
    in_use: Mutex<HashSet<Pid>>,
    /// For each thread, how many rounds have succeeded since it last failed or was asked.
    streaks: [AtomicUsize; THREADS],
    failures: AtomicUsize,
    stop: AtomicBool,
}

impl Load {
    fn run(&self, streak: &AtomicUsize) {
        let _stop = StopOnDrop(self);
        while !self.stop.load(SeqCst) {
            // A query may fail when its backend dies. A get may not.
            if self.round(&mut self.pool.get().unwrap()).is_ok() {
                streak.fetch_add(1, SeqCst);
            } else {
                streak.store(0, SeqCst);
                self.failures.fetch_add(1, SeqCst);
            }
        }
    }

    fn round(&self, client: &mut Client) -> Result<(), Error> {
        let (pid, inherited) = inspect(client)?;
        assert!(!inherited, "an open transaction reached the next caller");
        assert!(self.in_use.lock().unwrap().insert(pid), "two callers share backend {pid}");
        let result = abandon_transaction(client);
        self.in_use.lock().unwrap().remove(&pid);
        result
    }

    /// Waits until the pool is full again and every thread is getting its work done.
    #[track_caller]
    fn recovers(&self, monitor: &mut Monitor) {
        self.streaks.iter().for_each(|streak| streak.store(0, SeqCst));
        monitor.watch_until(|backends| {
            assert!(!self.stop.load(SeqCst), "a caller panicked");
            backends.len() == MAX && self.streaks.iter().all(|streak| streak.load(SeqCst) >= 5)
        });
    }
}

struct StopOnDrop<'a>(&'a Load);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, SeqCst);
    }
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn recovers_under_load_from_terminated_backends_and_restarts() {
    let load = &Load {
        pool: Pool::builder().max_size(MAX).build(with_rollback(driver("load"))).unwrap(),
        in_use: Mutex::default(),
        streaks: [const { AtomicUsize::new(0) }; THREADS],
        failures: AtomicUsize::new(0),
        stop: AtomicBool::new(false),
    };
    let mut monitor = Monitor::new("load");
    thread::scope(|scope| {
        let _stop = StopOnDrop(load);
        load.streaks.iter().for_each(|streak| _ = scope.spawn(|| load.run(streak)));
        load.recovers(&mut monitor);
        assert_eq!(load.failures.load(SeqCst), 0);
        for _ in 0..2 {
            for count in [1, MAX / 2, MAX] {
                monitor.terminate(count);
                load.recovers(&mut monitor);
            }
            restart_server();
            monitor = Monitor::new("load");
            load.recovers(&mut monitor);
        }
    });
    assert!(load.failures.load(SeqCst) > 0, "no disruption reached a caller");
    load.pool.close();
    monitor.watch_until(<[Pid]>::is_empty);
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn only_the_reset_keeps_an_open_transaction_from_the_next_caller() {
    for (manager, leaks) in [(R2d2::new(driver("tx")), true), (with_rollback(driver("tx")), false)]
    {
        let pool = Pool::builder().max_size(1).build(manager).unwrap();
        let (pid, _) = inspect(&mut pool.get().unwrap()).unwrap();
        abandon_transaction(&mut pool.get().unwrap()).unwrap();
        assert_eq!(inspect(&mut pool.get().unwrap()).unwrap(), (pid, leaks));
    }
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn a_failed_transaction_does_not_reach_the_next_caller() {
    let pool = Pool::builder().max_size(1).build(with_rollback(driver("failed"))).unwrap();
    pool.get().unwrap().batch_execute("BEGIN; SELECT 1 / 0").unwrap_err();
    assert!(!inspect(&mut pool.get().unwrap()).unwrap().1);
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn validation_hides_a_restart_from_callers() {
    let builder = Pool::builder().max_size(MAX).validation_bypass(Duration::ZERO);
    let pool = builder.build(with_rollback(driver("quiet"))).unwrap();
    Monitor::new("quiet").watch_until(|_| pool.stats().idle == MAX);
    restart_server();
    let mut held: Vec<_> = (0..MAX).map(|_| pool.get().unwrap()).collect();
    assert!(held.iter_mut().all(|client| inspect(client).is_ok()));
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn keepalive_replaces_dead_connections_with_no_callers() {
    let builder = Pool::builder().max_size(MAX).keepalive(Duration::from_millis(100));
    let _pool = builder.build(with_rollback(driver("keepalive"))).unwrap();
    let mut monitor = Monitor::new("keepalive");
    monitor.watch_until(|backends| backends.len() == MAX);
    monitor.terminate(MAX);
    monitor.watch_until(|backends| backends.len() == MAX);
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn a_timeout_carries_the_servers_refusal() {
    let nowhere = Postgres::new(server().dbname("nowhere").clone(), NoTls);
    let pool = Pool::builder().max_size(1).build(R2d2::new(nowhere)).unwrap();
    let error = || pool.get_timeout(Duration::from_millis(20)).err().unwrap().to_string();
    Monitor::new("none").watch_until(|_| error().contains(r#"database "nowhere" does not exist"#));
}
