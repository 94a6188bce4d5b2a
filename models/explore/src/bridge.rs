//! The engine that the model's code sees. Each operation of the sync layer suspends its thread with
//! a request. The search decides when the thread goes on and what it is told.
//!
//! All that is kept here belongs to the model's side, and lives in the model's memory.

mod extras;
#[allow(unsafe_code)]
mod hash_keys;
#[allow(unsafe_code)]
mod last_owner;
#[allow(unsafe_code)]
mod objects;
mod owners;
mod span;
mod strand;
mod thread_ids;

use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bagcheck_sync::engine::heap::{self, Block};
use bagcheck_sync::engine::{
    self, Bell, Bells, Birth, Context, Debt, Engine, Fence, Format, Heir, Kind, Lock, Now, Reading,
    Role, Site, Statics, ThreadKey, ThreadNo, Value, Wait, Waking, Word,
};
use bagcheck_sync::thread::Thread;

pub use extras::{Signal, Stage, begin_access, end_access, focus, per_run};
pub(crate) use hash_keys::StdLocals;
use objects::Handle;
pub use strand::{Dialect, install_panic_hook};
pub(crate) use strand::{Link, RunId, Setting};
use strand::{Run, Strand, ask, send, strand};

use crate::history::History;
use crate::image;
use crate::op::{Name, Op};
use crate::place::short_site;
use crate::request::{Body, Request};
use crate::sets::MAX_THREADS;
use crate::verdict::Error;
use crate::zone::Zone;

/// Whether the caller is one of a model's threads.
pub fn is_inside_model() -> bool {
    strand::try_strand().is_some()
}

/// Checks that a model can run here, and gets ready for it.
pub(crate) fn prepare(dialect: Option<Dialect>) -> Result<(), Error> {
    if is_inside_model() {
        return Err(Error::Unsupported("a model cannot run inside another".into()));
    }
    if !engine::constructors_are_seen() {
        let why = "this program was linked in a way that hides the making of atomics and locks";
        return Err(Error::Unsupported(why.into()));
    }
    strand::install_panic_hook();
    if doubts_races(dialect) {
        last_owner::prepare();
    }
    Ok(())
}

/// Whether a plain access that races is first answered as failed, so that its thread can look
/// whether one of std's `Arc`s has ordered it. loom does not.
pub(crate) fn doubts_races(dialect: Option<Dialect>) -> bool {
    !heap::is_watched() && dialect != Some(Dialect::Loom)
}

/// Runs `work` with this OS thread's primitives going to the search.
pub(crate) fn with_engine<R>(work: impl FnOnce() -> R) -> R {
    let work = || engine::with_installed(&Bridge, work);
    if heap::is_watched() { hash_keys::borrow(work) } else { work() }
}

/// The code of a run's first thread.
pub(crate) fn main_thread(setting: Setting, main: impl FnOnce() + 'static) -> Body {
    Box::new(move || {
        let role = setting.dialect.map_or(Role::Caller, Dialect::role);
        live(Run::new(setting), ThreadNo::MAIN.into(), role, || {
            main();
            strand().context.destroy_locals();
            extras::wind_down();
        });
    })
}

/// The whole life of one thread.
fn live(run: Rc<Run>, key: ThreadKey, role: Role, body: impl FnOnce()) {
    let thread = handle(&run, key.own(), role);
    Strand::enter(run, thread, role, || {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(body)) {
            Bridge.owe(Debt::Panic, 0, Location::caller());
            std::mem::forget(payload);
        }
        if strand().run.statics.any_has_destructor() {
            send(Request::KeepsStatics);
        }
    });
}

fn handle(run: &Run, key: ThreadKey, role: Role) -> Thread {
    Thread::new(key, role, Tokens(key, run.setting.id))
}

/// Changes the calling thread's history, if states are named by those.
#[inline]
fn with_history<R: Default>(f: impl FnOnce(&mut History) -> R) -> R {
    strand().history.as_ref().map(|history| f(&mut history.borrow_mut())).unwrap_or_default()
}

struct Bridge;

impl Engine for Bridge {
    fn word(&self, format: Format, initial: Value, birth: Birth, site: Site) -> Box<dyn Word> {
        Handle::new(Kind::Word(format), Some(initial), birth, site)
    }

    fn lock(&self, kind: Kind, birth: Birth, site: Site) -> Box<dyn Lock> {
        Handle::new(kind, None, birth, site)
    }

    fn cell(&self, kind: Kind, birth: Birth, site: Site) -> Box<dyn engine::Cell> {
        Handle::new(kind, (kind == Kind::Payload).then(Value::default), birth, site)
    }

    fn retire_unused(&self, seed: Value, site: Site) {
        if is_inside_model() {
            Handle::new(Kind::Cell, None, Birth::Unseen(seed), site).retire();
        }
    }

    fn fence(&self, fence: Fence, site: Site) {
        ask(Op::Fence(fence), site);
    }

    fn context(&self) -> Option<Rc<Context>> {
        Some(Rc::clone(&strand().context))
    }

    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>, site: Site) -> Thread {
        let child = ask(Op::Spawn, site).value.refs.get(0);
        let (run, key) = (Rc::clone(&strand().run), ThreadKey::for_handle(child));
        run.next_thread.set(ThreadNo(child.0 + 1));
        let thread = handle(&run, key, role);
        send(Request::Start(child, Box::new(move || live(run, key, role, body))));
        thread
    }

    /// If another thread spawns first, a child's blocks are only in the wrong nursery.
    fn allocate_for(&self, heir: Option<Heir>) -> bool {
        let run = &strand().run;
        let zone = heir.map(|heir| match run.next_thread.get() {
            child if heir == Heir::Child && child.index() < MAX_THREADS => Zone::nursery(child),
            _ => Zone::COMMON,
        });
        run.setting.link.is_none() && image::allocate_in(zone)
    }

    fn single_out(&self, thread: ThreadKey) {
        if strand::try_strand().is_some_and(|strand| strand.run.setting.link.is_none()) {
            send(Request::SingleOut(thread));
        }
    }

    fn await_exit(&self, thread: ThreadNo, site: Site) {
        if strand::dialect().is_some() {
            ask(Op::Join(thread), site);
        }
    }

    fn panicking(&self) -> bool {
        strand().is_unwinding()
    }

    fn owe(&self, debt: Debt, key: usize, site: Site) {
        if strand::dialect().is_some() {
            send(Request::Owe(debt, key, site));
        }
    }

    fn repay(&self, debt: Debt, key: usize) {
        if strand::dialect().is_some() {
            send(Request::Repay(debt, key));
        }
    }

    fn meets_outsider(&self, site: Site) {
        if strand::try_strand().is_some_and(|strand| strand.run.setting.dialect.is_some()) {
            send(Request::Refuse(Error::Unsupported(format!(
                "at {}, the model uses an atomic, a lock or an Arc that was made outside it. Make \
                 it inside the closure, or use std's for what is no part of the model",
                short_site(site)
            ))));
        }
    }

    fn watch(&self, block: Block) {
        strand::with_owners(|owners| owners.watch(block));
    }

    fn unwatch(&self, address: usize) {
        strand::with_owners(|owners| owners.unwatch(address));
    }

    fn statics(&self) -> Arc<Statics> {
        Arc::clone(&strand().run.statics)
    }

    fn spin(&self, site: Site) {
        ask(Op::Spin, site);
    }

    fn choose(&self, options: u8, site: Site) -> u8 {
        ask(Op::Choose(options), site).value.bits as u8
    }

    fn takes_liberties(&self) -> bool {
        Dialect::takes_liberties(strand::dialect())
    }

    fn now(&self, site: Site) -> Duration {
        self.compare([Reading::unread(site), Reading::START]);
        Duration::from_nanos(ask(Op::Now, site).value.bits)
    }

    fn instant(&self, site: Site) -> Now {
        let seen = ask(Op::Now, site);
        match Reading::at(seen.value.bits).filter(|_| strand().run.setting.link.is_none()) {
            _ if seen.failed => (Reading::unread(site), Duration::ZERO),
            Some(reading) => (reading, Duration::ZERO),
            None => (Reading::START, Duration::from_nanos(seen.value.bits)),
        }
    }

    fn is_pair_kept(&self, condvar: Value, mutex: Value) -> bool {
        let pair = Request::Pair([condvar, mutex].map(|it| Name(it.bits)));
        self.takes_liberties() && (strand().run.setting.link.is_some() || send(pair).failed)
    }

    fn compare(&self, readings: [Reading; 2]) {
        if strand::try_strand().is_some_and(|strand| strand.run.setting.link.is_none()) {
            send(Request::Compare(readings));
        }
    }

    fn begin_read(&self) {
        begin_access();
    }

    fn end_read(&self) -> bool {
        let has_released = strand().spans.get().has_released();
        end_access();
        has_released
    }

    fn fires_every_timer(&self) -> bool {
        true
    }

    /// Under contents there is none, but the code must take the same steps as if there were.
    fn history(&self) -> Option<&dyn engine::History> {
        Some(self)
    }
}

impl engine::History for Bridge {
    fn recall(&self) -> Value {
        // What it has just allocated is named after it, so whoever learns this must know of it.
        if heap::is_watched() {
            strand().sift();
        }
        with_history(|history| Some(history.recall())).unwrap_or_else(History::unrecorded)
    }

    fn trusts_prints(&self) -> bool {
        strand().run.setting.link.as_ref().is_some_and(|link| link.narrow)
    }

    fn enter(&self) {
        with_history(History::enter);
    }

    fn leave(&self, result: Option<Value>) {
        with_history(|history| history.leave(result));
    }

    fn start_from(&self, digest: Value) {
        with_history(|history| history.forget(digest));
    }

    fn introduce(&self) {
        with_history(History::introduce);
    }

    /// loom's ids are just its threads' numbers. No other thread may run while a panic is printed.
    fn id_of(&self, thread: ThreadNo, is_printed: bool) -> u64 {
        match strand::dialect() == Some(Dialect::Loom) || (is_printed && std::thread::panicking()) {
            true => thread.0.into(),
            false => thread_ids::number_of(thread),
        }
    }

    fn name_after(&self, parent: Value, make: &mut dyn FnMut()) {
        strand().name_after(parent, make);
    }

    fn name_of(&self, address: usize) -> Value {
        let strand = strand();
        let (Some(link), Some(history)) = (&strand.run.setting.link, &strand.history) else {
            return (address as u64).into();
        };
        let mut pointers = link.pointers.borrow_mut();
        if let Some(&(_, name)) = pointers.iter().find(|known| known.0 == address) {
            return name;
        }
        let mut history = history.borrow_mut();
        history.introduce();
        let mut name = history.recall();
        // One operation can name two addresses, with no observation in between.
        while pointers.iter().any(|known| known.1 == name) {
            name.bits = engine::print::Shape::of(name.bits);
        }
        pointers.push((address, name));
        name
    }

    fn address_of(&self, name: Value) -> usize {
        let strand = strand();
        let Some(link) = &strand.run.setting.link else { return name.bits as usize };
        link.pointers.borrow().iter().find(|known| known.1 == name).map_or(0, |known| known.0)
    }

    fn identity_leaked(&self) {
        if strand().run.setting.link.as_ref().is_some_and(|link| link.has_twins) {
            send(Request::Refuse(Error::ThreadIdentity));
        }
    }
}

struct Tokens(ThreadKey, RunId);

impl Bells for Tokens {
    fn ring(&self, bell: Bell, site: Site) {
        strand::check_run(self.1);
        send(Request::Ring(self.0, bell, site));
    }

    fn wait(&self, wait: Wait, site: Site) -> Waking {
        let waking = ask(Op::Wait(wait), site).value.bits;
        [Waking::Rung, Waking::Expired, Waking::Spurious][waking as usize]
    }
}
