//! Measures the bag beside its peers.

#[cfg(any(loom, shuttle))]
fn main() {}

#[cfg(not(any(loom, shuttle)))]
fn main() -> anyhow::Result<()> {
    bagcheck_benches::command::run()
}
