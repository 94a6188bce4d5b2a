//! Exercise 11. Edit this file, then run `cargo run -p bagcheck-cli -- learn 11 --grade`.

/// The fewest entries with which no schedule locks up, if thread `n` holds `needs[n]` at once.
pub fn pool_size(needs: &[u8]) -> u8 {
    needs.iter().copied().max().unwrap_or(0)
}
