//! The pool on SQLite, through r2d2's driver unchanged.

#![cfg(not(any(loom, shuttle)))]

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::pool::{Pool, R2d2};
use r2d2_sqlite::SqliteConnectionManager;
use r2d2_sqlite::rusqlite::Connection;

type Sqlite = R2d2<SqliteConnectionManager>;

fn manager(folder: &Path) -> Sqlite {
    R2d2::new(SqliteConnectionManager::file(folder.join("test.db")))
        .on_connect(|db| db.execute_batch("PRAGMA busy_timeout = 30000; PRAGMA synchronous = OFF"))
        .on_reset(|db| if db.is_autocommit() { Ok(()) } else { db.execute_batch("ROLLBACK") })
}

fn pool_with_table(folder: &Path, max_size: usize) -> Pool<Sqlite> {
    let pool = Pool::builder().max_size(max_size).build(manager(folder)).unwrap();
    pool.get().unwrap().execute_batch("CREATE TABLE t (n)").unwrap();
    pool
}

fn number(db: &Connection, query: &str) -> u32 {
    db.query_row(query, [], |row| row.get(0)).unwrap()
}

#[test]
fn many_threads_share_few_connections_through_evictions() {
    let folder = tempfile::tempdir().unwrap();
    let pool = pool_with_table(folder.path(), 3);
    let work = || {
        (0..10)
            .for_each(|_| pool.get().unwrap().execute_batch("INSERT INTO t VALUES (1)").unwrap());
        pool.evict_all();
    };
    thread::scope(|scope| (0..12).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(number(&pool.get().unwrap(), "SELECT count(*) FROM t"), 120);
}

#[test]
fn the_next_caller_gets_the_same_connection_without_its_open_transaction() {
    let folder = tempfile::tempdir().unwrap();
    let pool = pool_with_table(folder.path(), 1);
    let abandoned = "PRAGMA cache_size = 77; BEGIN; INSERT INTO t VALUES (1)";
    pool.get().unwrap().execute_batch(abandoned).unwrap();
    let db = pool.get().unwrap();
    assert_eq!(number(&db, "PRAGMA cache_size"), 77);
    assert!(db.is_autocommit());
    assert_eq!(number(&db, "SELECT count(*) FROM t"), 0);
}

#[test]
fn each_new_connection_is_prepared() {
    let folder = tempfile::tempdir().unwrap();
    let pool = pool_with_table(folder.path(), 1);
    pool.evict_all();
    assert_eq!(number(&pool.get().unwrap(), "PRAGMA busy_timeout"), 30000);
}

#[test]
fn a_timeout_names_the_drivers_error_and_the_pool_recovers() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("not yet");
    let pool = Pool::builder().max_size(1).build(manager(&folder)).unwrap();
    let error = || pool.get_timeout(Duration::from_millis(20)).unwrap_err().to_string();
    let start = Instant::now();
    while !error().contains("the last connect failed: unable to open database file") {
        assert!(start.elapsed() < Duration::from_secs(20), "{}", error());
    }
    std::fs::create_dir(&folder).unwrap();
    assert_eq!(number(&pool.get().unwrap(), "SELECT 1"), 1);
}
