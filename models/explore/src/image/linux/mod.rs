//! The image on x86-64 Linux with glibc.
//!
//! | File | Job |
//! |---|---|
//! | `arena` | Where the model's memory and the engine's are |
//! | `heap`, `malloc` | The model's heap; the engine's, and the way into both |
//! | `threads` | The model's threads, and the switch between stacks |
//! | `snapshot` | Finding what has changed, and changing it back |
//! | `sandbox` | Catching writes to other memory, crashes and system calls |
//! | `process`, `helpers` | The fork; more of them, and the memory that they share |
//! | `stall` | Another kind of fork, which finds the lines of a loop that has no operation in it |

mod arena;
mod heap;
mod helpers;
mod malloc;
mod process;
mod sandbox;
mod snapshot;
mod stall;
mod threads;

pub(crate) use heap::{heap_in_use, note_records};
pub(crate) use helpers::{Helpers, SharedWords};
pub(crate) use process::in_copy;
pub(crate) use snapshot::{Image, Snapshot};
pub(crate) use stall::find_stall;
pub(crate) use threads::{allocate_in, count_lock, suspend};
