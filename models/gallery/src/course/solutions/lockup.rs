//! A solution to exercise 11.

/// The fewest entries with which no schedule locks up, if thread `n` holds `needs[n]` at once.
pub fn pool_size(needs: &[u8]) -> u8 {
    // At worst every thread is one short. One more entry lets some thread finish.
    needs.iter().map(|need| need - 1).sum::<u8>() + 1
}
