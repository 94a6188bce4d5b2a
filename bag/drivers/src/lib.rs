//! What the pool's PostgreSQL tests and benchmark share. The examples in the pool's manual are this
//! crate's doctests.

#![cfg(not(any(loom, shuttle)))]

use concurrent_bag::pool::Postgres;
use postgres::{Config, NoTls};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/POOL.md")]
struct Manual;

/// The throwaway server that `.ci/postgres` starts.
///
/// # Panics
/// If this process was not started by that script.
pub fn server() -> Config {
    let server = std::env::var("POOL_TEST_POSTGRES").expect("run this through .ci/postgres");
    server.parse().expect("POOL_TEST_POSTGRES is a connection string")
}

/// A manager whose connections the server lists under `application`.
pub fn manager(application: &str) -> Postgres<NoTls> {
    Postgres::new(server().application_name(application).clone(), NoTls)
}
