//! A stateful model checker for concurrent Rust code, under weak memory.
//!
//! Write the code against [`sync`], and pass [`model`] a closure:
//!
//! ```
//! use bagcheck_explore::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//! use bagcheck_explore::sync::thread;
//!
//! bagcheck_explore::model(|| {
//!     let count = AtomicUsize::new(0);
//!     thread::scope(|scope| {
//!         scope.spawn(|| count.fetch_add(1, Relaxed));
//!         count.fetch_add(1, Relaxed);
//!     });
//!     assert_eq!(count.into_inner(), 2);
//! });
//! ```
//!
//! A client with promises of its own gives the search a [`Monitor`], and calls [`explore`].
//!
//! # Reading the source
//!
//! Threads are deterministic, so a state is the shared memory, the monitor, and where each thread
//! stands. The search never goes on from a state that it has seen. It can tell where a thread stands
//! in two ways: by the *contents* of its memory, or by the *history* of what it has observed.
//!
//! Each module uses only those in its own row or above.
//!
//! | Modules | Job |
//! |---|---|
//! | `op`, `call_stack`, `request`, `bridge` | The real code stops before each shared operation, and announces it |
//! | `monitor`, `bounds`, `model` | What a client gives the search |
//! | `zone`, `fragment`, `times`, `digest`, `twins`, `symmetry` | Whose memory is whose, and which threads and times are interchangeable |
//! | `fiber`, `image` | Two ways to run the real code: from its start, or from a snapshot |
//! | `sc`, `weak` | The two memory models, and their data races |
//! | `clock`, `state`, `fingerprint` | A state, and when two are the same |
//! | `facts`, `sharing`, `movers`, `step` | Who can move, what each operation does, and which can be taken as one step |
//! | `desk`, `answers`, `execution` | One run of the real code |
//! | `memo`, `histories`; `contents` | The two ways to name a state |
//! | `stepper`, `progress`, `awaits`, `mirror`, `jumps`, `rounds`, `seen`, `stragglers`, `untried`, `search`, `crew`, `walks`, `attempts` | The search |
//! | `shortest`, `replay`, `endless`, `graph`, `report` | Paths for people |
//! | `copy`, `closure`, `phased` | The ways in |

// Elsewhere there is no `image`, so the code that works on one is never reached.
#![cfg_attr(
    not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")),
    allow(dead_code, unreachable_code, unused_variables)
)]

pub mod closure;
pub mod report;

mod answers;
mod attempts;
mod awaits;
mod bounds;
mod bridge;
mod call_stack;
mod choice;
mod clock;
mod contents;
mod copy;
mod crew;
mod desk;
mod digest;
mod endless;
mod execution;
mod facts;
#[allow(unsafe_code)]
mod fiber;
mod fingerprint;
mod fragment;
mod graph;
mod halt;
mod histories;
mod history;
#[allow(unsafe_code)]
mod image;
mod json;
mod jumps;
mod limits;
mod memo;
mod mirror;
mod model;
mod monitor;
mod movers;
mod op;
mod ordering;
mod patience;
mod phased;
mod place;
mod progress;
mod replay;
mod request;
mod rounds;
mod sc;
mod schedule;
mod search;
mod seen;
mod sets;
mod sharing;
mod shortest;
mod state;
mod step;
mod stepper;
mod stragglers;
mod symmetry;
mod system;
mod times;
mod twins;
mod unseen;
mod untried;
mod verdict;
mod walks;
mod weak;
mod words;
mod world;
mod zone;

pub use bagcheck_sync as sync;

pub use bounds::{Bounds, Life};
pub use bridge::{
    Dialect, Signal, Stage, begin_access, end_access, focus, install_panic_hook, is_inside_model,
    per_run,
};
pub use closure::model;
pub use endless::Endless;
pub use graph::{Arrow, Graph};
pub use limits::{Limits, Memory, Reduction, Shortfall, Tuning};
pub use model::Model;
pub use monitor::{Awaited, Commutes, Monitor, NoContract, Reply, Scheduling, Standstill};
pub use op::{Focus, Gap, Making, Name, Op, Seen, Step};
pub use ordering::{Access, OrderingSite, Strength, Weakening};
pub use patience::{TICK, TICKS_PER_SECOND, await_result};
pub use phased::{Ending, Findings, explore, explore_by_contents, follow, graph, inspect, replay};
pub use place::*;
pub use request::Outcome;
pub use schedule::{Notes, Record, Replay, Schedule, Turn};
pub use sets::{MAX_THREADS, ThreadSet};
pub use unseen::{carried, unseen, with_carried};
pub use verdict::{Error, Failure, Verdict, Violation};
