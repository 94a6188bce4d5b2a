//! Subjects other than the shipped bag. They use only the API that a user's own pool would.

use bagcheck::Adapter;

/// Every subject here, for `bagcheck run --subject`.
pub fn subjects() -> Vec<Adapter> {
    let groups: [Vec<Adapter>; 0] = [];
    groups.concat()
}
