//! A process whose memory can be rolled back. All the `unsafe` of naming states by contents is here.
//!
//! # Why the caller's memory is safe
//!
//! Nothing is ever rolled back in the caller's process. The search runs in a forked copy, which can
//! write to no shared mapping, has no file open but its pipe, and may make only a short list of
//! system calls. Whatever goes wrong in there, the worst that the caller sees is an [`Obstacle`].
//!
//! # Why a snapshot is the whole state
//!
//! In the copy, every writable byte is of one of three kinds:
//!
//! | Kind | Is | In a snapshot |
//! |---|---|---|
//! | The engine's | Its own stack and heap, which the model has no pointer into | no |
//! | The model's | Its threads' stacks, which hold their registers too, and its heap | yes |
//! | The rest | Statics, thread-locals, and all that was allocated before the fork | from its first write |
//!
//! The rest is write-protected, so the first write to a page is caught, and the page joins the
//! snapshots. `malloc` is rerouted to the heap of whichever side is running. State in the kernel
//! cannot be rolled back, so any system call that could change some is an obstacle.
//!
//! The engine's side of the bargain is to keep nothing that the model allocated across a restore.
//! Such things reach it only in a [`Request`](crate::request::Request), and `desk` uses them up. Nor
//! may it write to a static or a thread-local, as making std's `RandomState` does: that would become
//! part of the model's next state.

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
#[path = "image/absent.rs"]
mod platform;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[path = "image/linux/mod.rs"]
mod platform;

mod mail;

use std::fmt;

pub(crate) use mail::{Mail, Portable, portable};
pub(crate) use platform::{
    Helpers, Image, SharedWords, Snapshot, allocate_in, count_lock, find_stall, heap_in_use,
    in_copy, note_records, suspend,
};

/// What a step has changed in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Nothing,
    /// Only its thread's stack.
    Stack,
    /// Only that, and its thread's own blocks.
    Own,
    /// Only those, what may be the counts of an `Arc`, which blocks are in use, or what a lock guards.
    Counts,
    Data,
}

/// Why the search in the copy did not end with a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// This system cannot make such a copy.
    Platform,
    /// The program's global allocator does more than call `malloc`.
    Allocator,
    SystemCall(u32),
    /// The model uses more memory than is worth copying.
    Size,
    SharedMapping,
    /// It uses one of std's thread-locals.
    ThreadLocal,
    /// It waits for a thread that is not in the copy, perhaps one that held a lock at the fork.
    OtherThread,
    /// One of its threads waits for another in a way that the engine cannot see.
    HiddenWait,
    /// It has stopped taking steps.
    Silence,
    /// The system has no more memory for it.
    Full,
    /// The caller has stopped waiting.
    Abandoned,
    Died,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Platform => "this system cannot roll memory back",
            Self::Allocator => "the program has a global allocator of its own",
            Self::SystemCall(number) => {
                return write!(f, "the model makes a system call (number {number})");
            }
            Self::Size => "the model uses too much memory to copy",
            Self::SharedMapping => "the model writes to a shared mapping",
            Self::ThreadLocal => "the model uses one of std's thread-locals",
            Self::OtherThread => "the model waits for a thread outside it",
            Self::HiddenWait => {
                "a thread waits for a std lock that another thread of the model holds"
            }
            Self::Silence => "the model has stopped taking steps",
            Self::Full => "the search has run out of memory",
            Self::Abandoned => "the search was stopped",
            Self::Died => "the search's process died",
        })
    }
}
