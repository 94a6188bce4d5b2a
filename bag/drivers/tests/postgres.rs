//! The pool on a real PostgreSQL that is disrupted under load. Run `.ci/postgres`.

#![cfg(not(any(loom, shuttle)))]

use std::collections::HashSet;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::pool::{Manager, Pool, Pooled, Postgres};
use pool_drivers::{manager, server};
use postgres::{Client, Config, Error, NoTls, SimpleQueryMessage};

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

/// The first column of the first row.
fn value(client: &mut Client, query: &str) -> String {
    let first = |message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    };
    client.simple_query(query).unwrap().into_iter().find_map(first).unwrap()
}

fn pool_of_one(manager: Postgres<NoTls>) -> Pool<Postgres<NoTls>> {
    Pool::builder().max_size(1).connect(manager).unwrap()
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
    pool: Pool<Postgres<NoTls>>,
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
        pool: Pool::builder().max_size(MAX).build(manager("load")).unwrap(),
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
fn an_open_or_failed_transaction_is_rolled_back_and_later_writes_are_kept() {
    let mut admin = server().connect(NoTls).unwrap();
    for manager in [manager("writes"), manager("writes").keep_session()] {
        admin.batch_execute("DROP TABLE IF EXISTS notes; CREATE TABLE notes (note text)").unwrap();
        let pool = pool_of_one(manager);
        let pid = value(&mut pool.get().unwrap(), "SELECT pg_backend_pid()");
        for ending in ["", "SELECT 1 / 0", "SAVEPOINT s; SELECT 1 / 0"] {
            let abandoned = format!("BEGIN; INSERT INTO notes VALUES ('abandoned'); {ending}");
            drop(pool.get().unwrap().batch_execute(&abandoned));
            pool.get().unwrap().batch_execute("INSERT INTO notes VALUES ('kept')").unwrap();
        }
        assert_eq!(value(&mut admin, "SELECT string_agg(note, ' ') FROM notes"), "kept kept kept");
        assert_eq!(value(&mut pool.get().unwrap(), "SELECT pg_backend_pid()"), pid);
    }
}

/// Each is a change to a session, and a query that shows it.
const SESSION_STATE: [(&str, &str); 8] = [
    ("SET search_path = elsewhere", "SHOW search_path"),
    ("SET default_transaction_read_only = on", "SHOW transaction_read_only"),
    ("SET ROLE pg_monitor", "SELECT current_user"),
    ("SET SESSION AUTHORIZATION pg_monitor", "SELECT session_user"),
    ("CREATE TEMP TABLE scratch (n int)", "SELECT to_regclass('scratch') IS NULL"),
    ("DECLARE c CURSOR WITH HOLD FOR SELECT 1", "SELECT count(*) FROM pg_cursors"),
    ("SELECT pg_advisory_lock(1)", "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
    ("LISTEN news; NOTIFY news", "SELECT count(*) FROM pg_listening_channels()"),
];

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn session_state_reaches_the_next_borrower_only_if_it_is_to_be_kept() {
    for (change, query) in SESSION_STATE {
        for (manager, is_kept) in [(manager("new"), false), (manager("kept").keep_session(), true)]
        {
            let pool = pool_of_one(manager);
            let mut client = pool.get().unwrap();
            let (pid, before) = (inspect(&mut client).unwrap().0, value(&mut client, query));
            client.batch_execute(change).unwrap();
            drop(client);
            let mut client = pool.get().unwrap();
            assert_eq!(value(&mut client, query) != before, is_kept, "{change}");
            assert_eq!(inspect(&mut client).unwrap().0, pid, "{change}");
            assert!(is_kept || client.notifications().is_empty());
            client.batch_execute("SELECT pg_advisory_unlock_all()").unwrap();
        }
    }
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn every_borrower_gets_the_setup_and_the_configured_options() {
    let config = server().options("-c lock_timeout=7s").clone();
    let pool = pool_of_one(Postgres::new(config, NoTls).setup("SET statement_timeout = '9s'"));
    let query = "SELECT current_setting('lock_timeout') || current_setting('statement_timeout')";
    for _ in 0..2 {
        let mut client = pool.get().unwrap();
        assert_eq!(value(&mut client, query), "7s9s");
        client.batch_execute("SET lock_timeout = 0; SET statement_timeout = 0").unwrap();
    }
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn a_prepared_statement_outlives_a_return() {
    let pool = pool_of_one(manager("prepared"));
    let statement = pool.get().unwrap().prepare("SELECT 7").unwrap();
    assert_eq!(pool.get().unwrap().query_one(&statement, &[]).unwrap().get::<_, i32>(0), 7);
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn a_restart_fails_one_request_at_most() {
    let builder = Pool::builder().max_size(MAX).validation_bypass(Duration::from_mins(10));
    let pool = builder.build(manager("light")).unwrap();
    Monitor::new("light").watch_until(|_| pool.stats().idle == MAX);
    restart_server();
    assert_eq!((0..3 * MAX).filter(|_| inspect(&mut pool.get().unwrap()).is_err()).count(), 1);
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn guards_and_the_pool_can_be_dropped_in_async_code() {
    use tokio::runtime::Builder;

    for mut runtime in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let (pool, runtime) = (pool_of_one(manager("tokio")), runtime.build().unwrap());
        let mut client = pool.get().unwrap();
        let (pid, _) = inspect(&mut client).unwrap();
        abandon_transaction(&mut client).unwrap();
        runtime.block_on(runtime.spawn(async move { drop(client) })).unwrap();
        assert_eq!(inspect(&mut pool.get().unwrap()).unwrap(), (pid, false));

        // The pool would hide a panic in this, so it is also called directly.
        let spare = Pooled::detach(pool.get().unwrap());
        let last = pool.get().unwrap();
        runtime.block_on(async move {
            pool.manager().close(spare);
            drop((pool, last));
        });
        Monitor::new("tokio").watch_until(<[Pid]>::is_empty);
    }
}

#[test]
fn the_drivers_timeouts_are_filled_in_and_never_overridden() {
    let timeouts = |text: &str| {
        let manager = Postgres::new(text.parse::<Config>().unwrap(), NoTls);
        let config = manager.config();
        let given = [config.get_connect_timeout(), config.get_tcp_user_timeout()];
        (given.map(|timeout| timeout.unwrap().as_secs()), config.get_keepalives_idle().as_secs())
    };
    assert_eq!(timeouts(""), ([10, 30], 10));
    assert_eq!(timeouts("connect_timeout=1 tcp_user_timeout=2000 keepalives_idle=3"), ([1, 2], 3));
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn validation_hides_a_restart_from_callers() {
    let builder = Pool::builder().max_size(MAX).validation_bypass(Duration::ZERO);
    let pool = builder.build(manager("quiet")).unwrap();
    Monitor::new("quiet").watch_until(|_| pool.stats().idle == MAX);
    restart_server();
    let mut held: Vec<_> = (0..MAX).map(|_| pool.get().unwrap()).collect();
    assert!(held.iter_mut().all(|client| inspect(client).is_ok()));
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn keepalive_replaces_dead_connections_with_no_callers() {
    let builder = Pool::builder().max_size(MAX).keepalive(Duration::from_millis(100));
    let _pool = builder.build(manager("keepalive")).unwrap();
    let mut monitor = Monitor::new("keepalive");
    monitor.watch_until(|backends| backends.len() == MAX);
    monitor.terminate(MAX);
    monitor.watch_until(|backends| backends.len() == MAX);
}

#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn a_timeout_and_a_failed_start_carry_the_servers_refusal() {
    let nowhere = Postgres::new(server().dbname("nowhere").clone(), NoTls);
    let pool = Pool::builder().max_size(1).build(nowhere.clone()).unwrap();
    let error = || pool.get_timeout(Duration::from_millis(20)).err().unwrap().to_string();
    Monitor::new("none").watch_until(|_| error().contains(r#"database "nowhere" does not exist"#));
    let refusal = Pool::builder().connect(nowhere).unwrap_err().to_string();
    assert!(refusal.ends_with(r#"database "nowhere" does not exist"#), "{refusal}");
}
