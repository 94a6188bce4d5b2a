//! What the bag promises, on real threads. Races are the business of `models/`.

mod api;
mod hints;
mod hook;
#[cfg(not(any(loom, shuttle)))]
mod memory;
mod misuse;
mod panics;
mod shrinking;
mod stress;
mod support;
mod trail;
mod vacancies;
mod waiting;
mod waking;
