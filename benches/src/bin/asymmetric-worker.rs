//! The bag built with `asymmetric-fence`, as a worker: one program holds only one build of it.

#[cfg(any(loom, shuttle))]
fn main() {}

#[cfg(not(any(loom, shuttle)))]
fn main() -> anyhow::Result<()> {
    use bagcheck_benches::{contender, peers};
    contender::serve("the bag built with `asymmetric-fence`", peers::bag::play)
}
