//! What the pool's PostgreSQL tests and benchmark share. The examples in the pool's manual are this
//! crate's doctests.

#![cfg(not(any(loom, shuttle)))]

use concurrent_bag::pool::R2d2;
use r2d2_postgres::PostgresConnectionManager;
use r2d2_postgres::postgres::{Config, NoTls};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/POOL.md")]
struct Manual;

/// r2d2's driver for PostgreSQL.
pub type Postgres = PostgresConnectionManager<NoTls>;

/// The throwaway server that `.ci/postgres` starts.
///
/// # Panics
/// If this process was not started by that script.
pub fn server() -> Config {
    let server = std::env::var("POOL_TEST_POSTGRES").expect("run this through .ci/postgres");
    server.parse().expect("POOL_TEST_POSTGRES is a connection string")
}

/// A driver whose connections the server lists under `application`.
pub fn driver(application: &str) -> Postgres {
    Postgres::new(server().application_name(application).clone(), NoTls)
}

/// The reset that the manual recommends.
pub fn with_rollback(driver: Postgres) -> R2d2<Postgres> {
    R2d2::new(driver).on_reset(|client| client.batch_execute("BEGIN; ROLLBACK"))
}
