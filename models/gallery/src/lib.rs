//! Subjects other than the shipped bag. They use only the API that a user's own pool would.

pub mod bugs;
pub mod course;
pub mod faults;
pub mod four_threads;
pub mod hikari;

use bagcheck::Adapter;

/// Every subject here, for `bagcheck run --subject`.
pub fn subjects() -> Vec<Adapter> {
    let groups = [
        faults::subjects(),
        four_threads::subjects(),
        hikari::subjects(),
        bugs::subjects(),
        course::subjects(),
    ];
    groups.concat()
}
