//! The pool on SQLite.

#![cfg(not(any(loom, shuttle)))]

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use concurrent_bag::pool::{Pool, Sqlite};
use rusqlite::Connection;

fn manager(folder: &Path) -> Sqlite {
    Sqlite::file(folder.join("test.db"))
        .on_connect(|db| db.execute_batch("PRAGMA busy_timeout = 30000; PRAGMA synchronous = OFF"))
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

#[test]
fn a_statement_that_is_left_running_does_not_keep_its_lock() {
    let folder = tempfile::tempdir().unwrap();
    let pool = pool_with_table(folder.path(), 1);
    let db = pool.get().unwrap();
    db.execute_batch("INSERT INTO t VALUES (1), (2)").unwrap();
    let mut statement = db.prepare("SELECT n FROM t").unwrap();
    let mut rows = statement.query([]).unwrap();
    rows.next().unwrap();
    std::mem::forget(rows);
    std::mem::forget(statement);
    drop(db);
    assert!(!pool.get().unwrap().is_busy());
}

#[test]
fn a_connection_to_a_deleted_file_is_not_lent() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Pool::builder().max_size(1).validation_bypass(Duration::ZERO);
    let pool = builder.connect(manager(folder.path())).unwrap();
    pool.get().unwrap().execute_batch("CREATE TABLE old (n)").unwrap();
    std::fs::remove_file(folder.path().join("test.db")).unwrap();
    assert_eq!(number(&pool.get().unwrap(), "SELECT count(*) FROM sqlite_master"), 0);
}

#[test]
fn a_database_with_no_file_is_refused() {
    for path in [":memory:", "", "file:shared?mode=memory&cache=shared"] {
        let error = Pool::builder().connect(Sqlite::file(path)).unwrap_err().to_string();
        assert!(error.ends_with("names no file for the connections to share"), "{error}");
    }
}
