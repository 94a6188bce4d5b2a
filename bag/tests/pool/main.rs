//! The pool on real threads, with a driver that does as each test's script says.
//!
//! A test waits for what must happen, and never asserts how long that took.

#![cfg(not(any(loom, shuttle)))]

mod capacity;
mod closing;
mod control;
mod driver;
mod hanging;
mod housekeeping;
mod settings;
mod starting;
mod threads;
mod validation;
