//! Subjects other than the shipped bag. They use only the API that a user's own pool would.

pub mod bugs;
pub mod faults;
pub mod hikari;

use bagcheck::Adapter;

/// Every subject here, for `bagcheck run --subject`.
pub fn subjects() -> Vec<Adapter> {
    let groups = [faults::subjects(), hikari::subjects(), bugs::subjects()];
    groups.concat()
}
