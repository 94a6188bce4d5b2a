//! Subjects other than the shipped bag. They use only the API that a user's own pool would.

pub mod course;
pub mod faults;

use bagcheck::Adapter;

/// Every subject here, for `bagcheck run --subject`.
pub fn subjects() -> Vec<Adapter> {
    let groups = [faults::subjects(), course::subjects()];
    groups.concat()
}
