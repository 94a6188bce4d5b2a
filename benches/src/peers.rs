//! The pools that run in this process. Each has a `play` that composes the loops in
//! [`drive`](crate::drive).

pub mod bag;
pub mod bb8;
pub mod deadpool;
pub mod floor;
pub mod opool;
pub mod queues;
