//! The connection pool beside its peers: on a driver that does nothing, and on PostgreSQL.
//!
//! Ours keeps its defaults, with the validation window and lifetime that they bring.

use std::convert::Infallible;
use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use concurrent_bag::pool::{Pool, R2d2};
use r2d2::ManageConnection;

use crate::contender::{Contender, Role, Venue};
use crate::round::{Round, on_threads};
use crate::suite::{self, Suite};
use crate::target::Target;
use crate::workload::{Op, Workload};

/// A driver, and what a caller does with each connection.
trait Job: ManageConnection<Error: Send + Sync> + Sized {
    fn driver() -> Self;
    fn run(connection: &mut Self::Connection);
}

struct Stub;

impl ManageConnection for Stub {
    type Connection = u64;
    type Error = Infallible;

    fn connect(&self) -> Result<u64, Infallible> {
        Ok(0)
    }

    fn is_valid(&self, _: &mut u64) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut u64) -> bool {
        false
    }
}

impl Job for Stub {
    fn driver() -> Self {
        Self
    }

    #[inline]
    fn run(uses: &mut u64) {
        *uses += 1;
    }
}

#[cfg(feature = "postgres")]
impl Job for pool_drivers::Postgres {
    fn driver() -> Self {
        pool_drivers::driver("compare")
    }

    fn run(client: &mut Self::Connection) {
        client.batch_execute("SELECT 1").expect("the server answers");
    }
}

/// The comparisons that this build can play.
pub fn suites() -> Vec<Suite> {
    let java = [
        ("HikariDataSource", Role::Hikari, Venue::Worker(|| data_source("HikariCP"))),
        ("Tomcat", Role::Peer, Venue::Worker(|| data_source("Tomcat"))),
        ("DBCP2", Role::Peer, Venue::Worker(|| data_source("DBCP2"))),
        ("c3p0", Role::Peer, Venue::Worker(|| data_source("c3p0"))),
    ];
    let shapes = [(1, 8), (2, 8), (8, 16), (8, 2), (32, 4), (64, 8)];
    let mut pool = rust_pools::<Stub>("pool", &shapes, Target::ConnectionPool);
    pool.contenders.extend(java.map(|(name, role, venue)| Contender { name, role, venue }));
    vec![
        pool,
        #[cfg(feature = "postgres")]
        rust_pools::<pool_drivers::Postgres>(
            "postgres",
            &[(1, 8), (8, 8), (64, 8)],
            Target::Parity,
        ),
    ]
}

fn rust_pools<J: Job>(name: &'static str, shapes: &[(usize, usize)], target: Target) -> Suite {
    let row = |&(threads, entries): &_| (Workload::new(Op::Borrow, threads, entries), target);
    Suite {
        name,
        contenders: vec![
            Contender { name: "pool", role: Role::Default, venue: Venue::Here(ours::<J>) },
            Contender { name: "r2d2", role: Role::Peer, venue: Venue::Here(r2d2::<J>) },
        ],
        workloads: shapes.iter().map(row).collect(),
    }
}

const CONNECTS: &str = "the driver connects";

fn ours<J: Job>(workload: &Workload) -> Option<Round> {
    let builder = Pool::builder().max_size(workload.entries);
    let pool = builder.build(R2d2::new(J::driver())).expect("the size is valid");
    drop(Vec::from_iter((0..workload.entries).map(|_| pool.get().expect(CONNECTS))));
    let cycle = || J::run(&mut pool.get().expect(CONNECTS));
    Some(on_threads(workload, |_, whistle| whistle.repeat(cycle)))
}

fn r2d2<J: Job>(workload: &Workload) -> Option<Round> {
    let builder = r2d2::Pool::builder().max_size(workload.entries.try_into().ok()?);
    let pool = builder.test_on_check_out(false).build(J::driver()).expect(CONNECTS);
    let cycle = || J::run(&mut pool.get().expect(CONNECTS));
    Some(on_threads(workload, |_, whistle| whistle.repeat(cycle)))
}

/// Compiles java/DataSources.java against Debian's jars, and gives the command that runs it.
fn data_source(pool: &str) -> Result<Command> {
    let packages: [(&str, &[&str]); _] = [
        ("libhikaricp-java", &["HikariCP", "slf4j-api", "slf4j-nop"]),
        ("libtomcat10-java", &["tomcat10-jdbc", "tomcat10-juli"]),
        ("libcommons-dbcp2-java", &["commons-dbcp2", "commons-pool2", "commons-logging"]),
        ("libc3p0-java", &["c3p0"]),
    ];
    let classes = env::current_exe()?.with_file_name("java").join(pool);
    let mut path = vec![classes.clone()];
    for (package, jars) in packages {
        for jar in jars.iter().map(|jar| PathBuf::from(format!("/usr/share/java/{jar}.jar"))) {
            ensure!(jar.exists(), "{} is missing: install {package}", jar.display());
            path.push(jar);
        }
    }
    let path = env::join_paths(path)?;

    let mut javac = Command::new("javac");
    javac.current_dir(suite::home().join("java")).args(["Driver.java", "DataSources.java"]);
    let compiled = javac.arg("-cp").arg(&path).arg("-d").arg(classes).output();
    let compiled = compiled.context("cannot run javac")?;
    ensure!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));

    let mut java = suite::jvm();
    java.arg("-cp").arg(path).args(["DataSources", pool]);
    Ok(java)
}
