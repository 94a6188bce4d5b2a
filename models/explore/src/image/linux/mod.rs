//! The image on x86-64 Linux with glibc.
//!
//! | File | Job |
//! |---|---|
//! | `arena` | The one mapping that holds the model's memory and the engine's |
//! | `heap` | `malloc` for both |
//! | `threads` | The model's threads, and the switch between stacks |
//! | `snapshot` | Finding what has changed, and changing it back |
//! | `sandbox` | Catching writes to other memory, crashes and system calls |
//! | `process` | The fork |

mod arena;
mod heap;
mod process;
mod sandbox;
mod snapshot;
mod threads;

pub(crate) use process::in_copy;
pub(crate) use snapshot::{Image, Snapshot};
pub(crate) use threads::suspend;
