//! Eight threads count visits in one SQLite file, through four connections.
//!
//! `cargo run -p pool-drivers --example sqlite`

#[cfg(not(any(loom, shuttle)))]
fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    use concurrent_bag::pool::{Pool, Sqlite};

    let folder = tempfile::tempdir()?;
    let pool =
        Pool::builder().max_size(4).connect(Sqlite::file(folder.path().join("visits.db")))?;
    pool.get()?.execute_batch("CREATE TABLE visits (visitor INTEGER)")?;

    let visit = |visitor: u8| {
        let pool = pool.clone();
        std::thread::spawn(move || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
            Ok(pool.get()?.execute("INSERT INTO visits VALUES (?)", [visitor])?)
        })
    };
    for visitor in (0..8).map(visit).collect::<Vec<_>>() {
        visitor.join().expect("a visitor does not panic")?;
    }

    let visits: u32 = pool.get()?.query_row("SELECT count(*) FROM visits", [], |row| row.get(0))?;
    println!("{visits} visits; {}", pool.stats());
    Ok(())
}

#[cfg(any(loom, shuttle))]
fn main() {}
