//! What an engine must provide. Code under test never needs this module.
//!
//! There are four primitives: an atomic [`Word`], a [`Lock`], a race-checked [`Cell`], and a
//! thread's [`Bells`]. Everything else in the crate is built on them, once for all engines.

mod context;
#[cfg(any(feature = "loom", feature = "shuttle"))]
pub mod cooperative;
pub(crate) mod handle;
#[allow(unsafe_code)]
pub mod heap;
mod hurry;
mod key;
pub(crate) mod locals;
#[cfg(feature = "loom")]
mod loom;
mod native;
mod op;
pub(crate) mod polls;
pub mod print;
mod reading;
#[allow(unsafe_code)]
mod run_time;
#[cfg(feature = "shuttle")]
mod shuttle;
mod statics;
#[allow(unsafe_code)]
mod sweep;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "loom")]
pub use self::loom::{Loom, LoomPass};
#[cfg(feature = "shuttle")]
pub use self::shuttle::Shuttle;
pub(crate) use context::spawn_at;
pub use context::{Context, Heir, Role, panic_on_purpose, spawn};
pub use hurry::Hurry;
pub use key::ThreadKey;
pub use op::{
    Action, AtomicOp, Bell, Birth, Debt, Fence, Format, Kind, Timer, Until, Wait, Waking,
};
pub use polls::BETWEEN_POLLS;
pub use print::{Refs, ThreadNo, Value};
pub use reading::{Now, Reading};
pub use run_time::constructors_are_seen;
pub(crate) use run_time::{at_run_time, constructor, is_static_data};
pub use statics::Statics;
pub(crate) use sweep::swept;
pub use sweep::{sweep, sweep_with};

use self::handle::Thread;
use self::polls::RunSlot;

/// Where in the source an operation is.
pub type Site = &'static std::panic::Location<'static>;

/// Runs threads and carries out their shared operations.
pub trait Engine: Sync {
    /// Makes an atomic word.
    fn word(&self, format: Format, initial: Value, birth: Birth, site: Site) -> Box<dyn Word>;
    /// Makes a [`Kind::Mutex`] or a [`Kind::Latch`].
    fn lock(&self, kind: Kind, birth: Birth, site: Site) -> Box<dyn Lock>;
    /// Makes a [`Kind::Cell`] or a [`Kind::Payload`], which counts as writing it.
    fn cell(&self, kind: Kind, birth: Birth, site: Site) -> Box<dyn Cell>;
    /// Whether it can check a word or cell that is [`Birth::Unseen`], wherever that is first used.
    fn checks_unseen(&self) -> bool {
        true
    }
    /// Notes the [drop](Cell::retire) of an object that would have been [`Birth::Unseen`] with
    /// this seed, so that what a thread does need not depend on whether any other has used it.
    fn retire_unused(&self, _seed: Value, _site: Site) {}
    /// Issues a fence.
    fn fence(&self, fence: Fence, site: Site);
    /// The calling thread's context, unless the thread is being torn down.
    fn context(&self) -> Option<Rc<Context>>;
    /// A handle for a calling thread whose context is gone.
    fn last_thread(&self) -> Thread {
        panic!("a thread cannot wait after its thread-locals are gone")
    }
    /// Starts a thread.
    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>, site: Site) -> Thread;
    /// Says whom the calling thread allocates for from now on, or with `None` that it is itself again.
    /// Returns whether it had named an heir already.
    fn allocate_for(&self, _heir: Option<Heir>) -> bool {
        false
    }
    /// Notes that the calling thread does something which depends on which thread this is.
    fn single_out(&self, _thread: ThreadKey) {}
    /// Called first by a join. An engine may block here until `thread` has ended.
    fn await_exit(&self, _thread: ThreadNo, _site: Site) {}
    /// Whether the calling thread is unwinding.
    ///
    /// Threads that share an OS thread share std's answer, so by default it counts only if the
    /// thread's [`Context`] agrees.
    fn panicking(&self) -> bool {
        std::thread::panicking() && self.context().is_some_and(|context| context.is_unwinding())
    }
    /// Notes something that must be undone before the run ends. `key` is an address that no other
    /// unpaid debt of its kind has.
    fn owe(&self, _debt: Debt, _key: usize, _site: Site) {}
    /// Notes that it has been undone.
    fn repay(&self, _debt: Debt, _key: usize) {}
    /// Notes that the calling thread uses an object that was made outside any model.
    fn meets_outsider(&self, _site: Site) {}
    /// Offers a block that has just been allocated. This is called from inside the allocator.
    fn watch(&self, _block: heap::Block) {}
    /// Asks for the watch on the block that `address` is in to end. So is this.
    fn unwatch(&self, _address: usize) {}
    /// Whether it is real threads, on the real machine's time.
    fn is_real(&self) -> bool {
        false
    }
    /// The current run's copies of the statics.
    fn statics(&self) -> Arc<Statics>;
    /// Notes that the calling thread is waiting for another to move.
    fn spin(&self, site: Site);
    /// Picks one of `options` ways on. A model tries them all; anything else takes the first.
    fn choose(&self, _options: u8, _site: Site) -> u8 {
        0
    }
    /// Whether the primitives are to do what std allows and loom never does, such as shutting out
    /// a reader.
    fn takes_liberties(&self) -> bool {
        false
    }
    /// The time since the engine's clock started.
    fn now(&self, site: Site) -> Duration;
    /// The same, for code that can only compare it with others of its kind.
    fn instant(&self, site: Site) -> Now {
        (Reading::START, self.now(site))
    }
    /// The calling thread is about to find out how far apart two such readings are.
    fn compare(&self, _readings: [Reading; 2]) {}
    /// Whether a condition variable must remember this mutex, to panic if it is given another. An
    /// engine may look out for that itself.
    fn is_pair_kept(&self, _condvar: Value, _mutex: Value) -> bool {
        self.takes_liberties()
    }
    /// Whether a long timer fires unasked. That takes an engine that can tell a periodic one.
    fn fires_every_timer(&self) -> bool {
        false
    }
    /// The calling thread has begun to read a cell.
    fn begin_read(&self) {}
    /// It has finished. Returns whether it has released anything meanwhile, as far as the engine knows.
    fn end_read(&self) -> bool {
        false
    }
    /// Present if the engine tells states apart by what each thread has observed.
    fn history(&self) -> Option<&dyn History> {
        None
    }
}

/// An atomic word.
pub trait Word: Send + Sync {
    /// Returns the value that the operation read, or `Err` with it if a comparison failed.
    fn apply(&self, op: AtomicOp, site: Site) -> Result<Value, Value>;
    /// Notes a non-atomic access, which must be ordered against every access that it conflicts with.
    fn access(&self, _writes: bool, _site: Site) {}
    /// Carries out the load or the store of an access that has just been noted.
    fn apply_plainly(&self, op: AtomicOp, site: Site) -> Result<Value, Value> {
        self.apply(op, site)
    }
    /// Waits for a [`Format::Once`] to change. It may return early.
    fn await_once(&self, _until: Until, site: Site) {
        current().spin(site);
    }
    /// As [`Cell::retire`].
    fn retire(&self) {}
    /// Tells this word from every other in a [`print`](mod@print).
    fn identity(&self) -> Value {
        Value::default()
    }
}

/// A lock, which the thread that acquires it learns the contents of.
///
/// # Safety
///
/// It admits one holder at a time: from when a [`Held`] is returned until that is released or
/// dropped, no other is returned. In real memory, all that one holder did happens before the next
/// is admitted. [`Mutex`](crate::Mutex) hands out `&mut` on the strength of this.
#[allow(unsafe_code)]
pub unsafe trait Lock: Send + Sync {
    /// Waits for the lock.
    fn acquire(&self, site: Site) -> Box<dyn Held + '_>;
    /// Takes the lock if it is open.
    fn try_acquire(&self, site: Site) -> Option<Box<dyn Held + '_>>;
    /// Notes a plain write by the lock's owner, who learns the contents and takes no lock.
    fn lend(&self, _site: Site) -> Option<Box<dyn Held + '_>> {
        None
    }
    /// As [`Cell::retire`].
    fn retire(&self) {}
    /// Tells this lock from every other in a [`print`](mod@print).
    fn identity(&self) -> Value {
        Value::default()
    }
}

/// An acquired [`Lock`].
pub trait Held {
    /// Opens the lock. `contents` stands for what it now guards.
    fn release(self: Box<Self>, _contents: Value) {}
}

/// Plain memory, whose accesses are checked for races.
pub trait Cell: Send + Sync {
    /// Notes a read.
    fn read(&self, _site: Site) {}
    /// Notes a write. `contents` stands for the new value, once that is known.
    fn write(&self, _contents: Option<Value>, _site: Site) {}
    /// Notes that the next write is by way of a `&mut`.
    fn own(&self, _site: Site) {}
    /// Says what the cell now holds. This is not an access.
    fn describe(&self, _contents: Value, _site: Site) {}
    /// Notes that its owner is dropping it. That is a plain write, so every use must happen before.
    fn retire(&self) {}
}

/// The tokens on which one thread sleeps. A token that is rung early is kept.
pub trait Bells: Send + Sync {
    /// Sets a token, from any thread.
    fn ring(&self, bell: Bell, site: Site);
    /// Sleeps until the token is set, and clears it. Only the owning thread calls this.
    fn wait(&self, wait: Wait, site: Site) -> Waking;
}

/// What the calling thread has observed so far, for an engine that keeps track.
pub trait History {
    /// Stands for anything that the thread could have computed by now.
    fn recall(&self) -> Value;
    /// Whether [`print`](mod@print)s may stand in for histories.
    fn trusts_prints(&self) -> bool;
    /// Starts a region from which only a result gets out.
    fn enter(&self);
    /// Ends that region. With a print of the result, the rest is forgotten.
    fn leave(&self, result: Option<Value>);
    /// Says that a new thread's future depends on nothing but what `print` covers.
    fn start_from(&self, print: Value);
    /// Notes that the thread has taken a handle to itself.
    fn introduce(&self);
    /// The number that a thread's id is hashed as, or printed as.
    fn id_of(&self, thread: ThreadNo, is_printed: bool) -> u64;
    /// Names the objects that `make` creates after `parent`, whichever thread runs it.
    fn name_after(&self, parent: Value, make: &mut dyn FnMut());
    /// A stand-in for an address that is the same in every run.
    fn name_of(&self, address: usize) -> Value;
    /// The inverse of [`name_of`](Self::name_of).
    fn address_of(&self, name: Value) -> usize;
    /// Notes that the thread is about to compute with a thread's id.
    fn identity_leaked(&self);
}

thread_local! {
    static INSTALLED: std::cell::Cell<Option<&'static dyn Engine>> =
        const { std::cell::Cell::new(None) };
}

/// Makes `engine` the engine of this OS thread, for good.
pub fn install(engine: &'static dyn Engine) {
    INSTALLED.set(Some(engine));
}

/// Makes `engine` the engine of this OS thread until `f` returns or unwinds.
pub fn with_installed<R>(engine: &'static dyn Engine, f: impl FnOnce() -> R) -> R {
    struct Restore(Option<&'static dyn Engine>);

    impl Drop for Restore {
        fn drop(&mut self) {
            INSTALLED.set(self.0);
        }
    }

    let _restore = Restore(INSTALLED.replace(Some(engine)));
    f()
}

/// The installed engine; or else loom or shuttle, inside one of their models; or else real threads.
#[inline]
pub fn current() -> &'static dyn Engine {
    match INSTALLED.get() {
        Some(engine) => engine,
        #[cfg(feature = "loom")]
        None if loom::is_running() => &Loom,
        #[cfg(feature = "shuttle")]
        None if Shuttle::is_running() => &Shuttle,
        None => &native::Native,
    }
}

/// Whether the calling thread belongs to a run that has an end, unlike the process.
pub(crate) fn is_in_run() -> bool {
    !current().is_real() || Hurry::own().is_some()
}

/// Where the current run keeps its runtime. On real threads, a run is what shares a [`Hurry`], or
/// else the whole process.
pub(crate) fn with_run_slot<R>(f: impl FnOnce(&RunSlot) -> R) -> R {
    match current().is_real().then(Hurry::own).flatten() {
        Some(hurry) => f(&hurry.runtime),
        None => f(&current().statics().runtime),
    }
}

/// Stands for anything that the calling thread could have computed by now.
pub fn recall() -> Value {
    current().history().map_or(Value::from(u64::MAX), History::recall)
}

/// Picks one of `options` ways on that std allows. The first is the only one that loom takes.
pub(crate) fn liberty(options: usize, site: Site) -> usize {
    let (engine, options) = (current(), u8::try_from(options).unwrap_or(u8::MAX));
    if options > 1 && engine.takes_liberties() { engine.choose(options, site).into() } else { 0 }
}
