//! Turns a failure into something that a person can act on.
//!
//! A failed [`Job`](crate::Job) is shrunk to a [`Counterexample`]. Its [`Trace`] can be printed,
//! drawn as a page, and [`Saved`] for replay.

mod board;
mod counterexample;
mod files;
pub mod html;
mod objects;
mod race;
mod saved;
mod shrink;
mod source;
mod text;
mod trace;

pub use board::{Board, EntryView, ThreadState};
pub use counterexample::{Cause, Counterexample};
pub use files::FileError;
pub(crate) use files::{check_writable, read_versioned, write};
pub use race::Race;
pub use saved::{Replayed, Saved};
pub use source::Place;
pub(crate) use source::{locate, short_site};
pub use text::paragraph;
pub(crate) use text::plain;
pub use trace::{Column, Row, RowKind, Trace};
