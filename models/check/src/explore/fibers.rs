//! The engine that the subject's code sees. Each thread is a fiber, and each operation of the sync
//! layer suspends it with an [`Op`]. The search decides when it goes on and what it is told.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

use bagcheck_sync::engine::print::Shape;
use bagcheck_sync::engine::{
    self, Action, AtomicOp, Bell, Bells, Context, Engine, Fence, Fiber, Format, Held, Kind, Lock,
    Role, Site, Stack, ThreadNo, Value, Wait, Waking, Word,
};
use bagcheck_sync::thread::Thread;

use super::history::History;
use super::op::{Name, Op, Seen, Step};
use crate::contract::{Event, Reply, Violation};
use crate::engines::panics;
use crate::entry::Fault;
use crate::model::{Outcome, Stage};
use crate::verdict::{Error, Stop};

type Body = Box<dyn FnOnce() + Send>;

/// What the fibers of one rehearsal pass out, besides operations.
#[derive(Default)]
pub(super) struct Backstage {
    pub(super) narrow: bool,
    pub(super) forgets: bool,
    pub(super) stop: Cell<Option<Stop>>,
    pub(super) outcome: Cell<Option<Outcome>>,
    pub(super) pointers: RefCell<Vec<(usize, Value)>>,
}

pub(super) struct Strand {
    context: Rc<Context>,
    pub(super) history: RefCell<History>,
    /// The object that new ones are named after, and how many there have been.
    naming: Cell<Option<(Value, u64)>>,
    has_script: Cell<bool>,
    /// The thread that a pending `Op::Spawn` will start.
    pub(super) spawning: Cell<Option<(Role, Body)>>,
    backstage: Rc<Backstage>,
}

thread_local! {
    static RUNNING: RefCell<Option<Rc<Strand>>> = const { RefCell::new(None) };
    static SPARE_STACKS: RefCell<Vec<Stack>> = const { RefCell::new(Vec::new()) };
}

/// One thread of the subject's real code.
pub(super) struct RealThread {
    fiber: Option<Fiber<Seen, Step>>,
    pub(super) strand: Rc<Strand>,
    pub(super) pending: Step,
}

impl RealThread {
    pub(super) fn new(
        role: Role,
        history: History,
        backstage: &Rc<Backstage>,
        body: impl FnOnce() + 'static,
    ) -> Self {
        engine::install(&Fibers);
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
        let fiber = Fiber::new(stack, move || drop(catch_unwind(AssertUnwindSafe(body))));
        let strand = Rc::new(Strand {
            context: Rc::new(Context::new(handle(history.known.me, role))),
            history: history.into(),
            naming: Cell::new(None),
            has_script: Cell::new(false),
            spawning: Cell::new(None),
            backstage: Rc::clone(backstage),
        });
        Self {
            fiber: Some(fiber),
            strand,
            pending: Step { op: Op::Start, site: Location::caller() },
        }
    }

    /// Answers the pending operation, and runs the real code as far as the next.
    pub(super) fn resume(&mut self, seen: Seen) -> Result<(), Stop> {
        self.strand.history.borrow_mut().observe(seen);
        RUNNING.set(Some(Rc::clone(&self.strand)));
        let next = panics::watched(|| self.fiber.as_mut()?.resume(seen));
        self.pending = next.unwrap_or_else(|| {
            self.strand.history.borrow_mut().forget(Shape::of("exit").into());
            Step { op: Op::Exit, site: Location::caller() }
        });
        panics::take().or_else(|| self.strand.backstage.stop.take()).map_or(Ok(()), Err)
    }
}

impl Drop for RealThread {
    fn drop(&mut self) {
        let stack = self.fiber.take().map(Fiber::into_stack);
        SPARE_STACKS.with_borrow_mut(|spare| spare.extend(stack));
    }
}

fn handle(number: ThreadNo, role: Role) -> Thread {
    Thread::new(number, role, FiberBells(number))
}

fn with_strand<R>(f: impl FnOnce(&Strand) -> R) -> R {
    RUNNING.with_borrow(|strand| f(strand.as_ref().expect("a fiber is running")))
}

fn with_history<R>(f: impl FnOnce(&mut History) -> R) -> R {
    with_strand(|strand| f(&mut strand.history.borrow_mut()))
}

/// Outside a fiber, which happens only as a failed rehearsal is cleared away, nothing is seen.
fn ask(op: Op, site: Site) -> Seen {
    engine::suspend(Step { op, site }).unwrap_or_default()
}

#[track_caller]
fn tell(op: Op) -> Seen {
    ask(op, Location::caller())
}

fn halt(stop: impl Into<Stop>) -> ! {
    with_strand(|strand| strand.backstage.stop.set(Some(stop.into())));
    tell(Op::Pause);
    unreachable!("a stopped rehearsal is never resumed")
}

fn create(kind: Kind, initial: Option<Value>, site: Site) -> Name {
    let (object, initial) = with_strand(|strand| {
        let mut history = strand.history.borrow_mut();
        let object = if let Some((parent, count)) = strand.naming.get() {
            strand.naming.set(Some((parent, count + 1)));
            Name::new(Shape::of((parent.bits, count)), parent.refs.get(0))
        } else {
            history.introduce();
            Name::new(history.hash, history.known.me)
        };
        (object, initial.unwrap_or_else(|| history.recall()))
    });
    ask(Op::Create { object, kind, initial }, site);
    object
}

/// The engine, and the harness's stage.
pub(super) struct Fibers;

impl Engine for Fibers {
    fn word(&self, format: Format, initial: Value, site: Site) -> Box<dyn Word> {
        let built_in = matches!(format, Format::Once | Format::Count);
        Box::new(FiberWord { object: create(Kind::Word(format), Some(initial), site), built_in })
    }

    fn lock(&self, kind: Kind, site: Site) -> Box<dyn Lock> {
        Box::new(create(kind, None, site))
    }

    fn cell(&self, kind: Kind, site: Site) -> Box<dyn engine::Cell> {
        Box::new(create(kind, (kind == Kind::Payload).then(Value::default), site))
    }

    fn fence(&self, fence: Fence, site: Site) {
        ask(Op::Fence(fence), site);
    }

    fn context(&self) -> Option<Rc<Context>> {
        Some(with_strand(|strand| Rc::clone(&strand.context)))
    }

    fn spawn(&self, role: Role, body: Body, site: Site) -> Thread {
        with_strand(|strand| strand.spawning.set(Some((role, body))));
        handle(ask(Op::Spawn, site).value.refs.get(0), role)
    }

    fn spin(&self, site: Site) {
        ask(Op::Spin, site);
    }

    fn choose(&self, options: u8, site: Site) -> u8 {
        ask(Op::Choose(options), site).value.bits as u8
    }

    fn now(&self, site: Site) -> Duration {
        Duration::from_nanos(ask(Op::Now, site).value.bits)
    }

    fn history(&self) -> Option<&dyn engine::History> {
        Some(self)
    }
}

impl engine::History for Fibers {
    fn recall(&self) -> Value {
        with_history(|history| history.recall())
    }

    fn trusts_prints(&self) -> bool {
        with_strand(|strand| strand.backstage.narrow)
    }

    fn enter(&self) {
        with_history(History::enter);
    }

    fn leave(&self, result: Option<Value>) {
        with_history(|history| history.leave(result));
    }

    fn start_from(&self, print: Value) {
        with_history(|history| history.forget(print));
    }

    fn introduce(&self) {
        with_history(History::introduce);
    }

    fn name_after(&self, parent: Value, make: &mut dyn FnMut()) {
        struct Restore(Option<(Value, u64)>);

        impl Drop for Restore {
            fn drop(&mut self) {
                with_strand(|strand| strand.naming.set(self.0));
            }
        }

        let _restore = Restore(with_strand(|strand| strand.naming.replace(Some((parent, 0)))));
        make();
    }

    fn name_of(&self, address: usize) -> Value {
        with_strand(|strand| {
            let mut pointers = strand.backstage.pointers.borrow_mut();
            if let Some(&(_, name)) = pointers.iter().find(|known| known.0 == address) {
                return name;
            }
            let mut history = strand.history.borrow_mut();
            history.introduce();
            let mut name = history.recall();
            // One operation can name two addresses, with no observation in between.
            while pointers.iter().any(|known| known.1 == name) {
                name.bits = Shape::of(name.bits);
            }
            pointers.push((address, name));
            name
        })
    }

    fn address_of(&self, name: Value) -> usize {
        with_strand(|strand| {
            strand
                .backstage
                .pointers
                .borrow()
                .iter()
                .find(|known| known.1 == name)
                .map_or(0, |known| known.0)
        })
    }

    fn identity_leaked(&self) {
        halt(Error::ThreadIdentity);
    }
}

impl Stage for Fibers {
    fn report(&self, event: Event) -> Reply {
        Reply(tell(Op::Report(event)).value.bits as u32)
    }

    fn fail(&self, violation: Violation) -> ! {
        halt(violation)
    }

    fn lost_entry(&self) -> ! {
        tell(Op::LostEntry);
        unreachable!("that operation always fails")
    }

    fn rest(&self) {
        tell(Op::Rest);
    }

    fn outcome(&self, outcome: Outcome) {
        with_strand(|strand| strand.backstage.outcome.set(Some(outcome)));
    }

    fn pause(&self) {
        tell(Op::Pause);
    }

    fn pick(&self, options: u8) -> u8 {
        tell(Op::Pick(options)).value.bits as u8
    }

    fn allows(&self, _: Fault) -> bool {
        true
    }

    fn forget(&self, print: &dyn Fn() -> Option<Value>) {
        // A thread's first print says which script it has, and so is always taken.
        let forgets =
            with_strand(|strand| !strand.has_script.replace(true) || strand.backstage.forgets);
        let print = forgets.then(print).flatten();
        with_history(|history| history.end_call(print));
    }
}

struct FiberWord {
    object: Name,
    built_in: bool,
}

impl Word for FiberWord {
    fn apply(&self, mut op: AtomicOp, site: Site) -> Result<Value, Value> {
        let mut wanted = None;
        if let Action::CompareExchange { weak: weak @ true, expected, .. } = &mut op.action {
            *weak = with_history(|history| history.spurious_left > 0);
            wanted = Some(*expected);
        }
        let seen = ask(Op::Atomic { object: self.object, op, built_in: self.built_in }, site);
        if seen.failed && wanted == Some(seen.value) {
            with_history(|history| history.spurious_left = history.spurious_left.saturating_sub(1));
        }
        if seen.failed { Err(seen.value) } else { Ok(seen.value) }
    }

    fn identity(&self) -> Value {
        self.object.identity()
    }
}

impl Lock for Name {
    fn acquire(&self, site: Site) -> Box<dyn Held + '_> {
        ask(Op::Lock(*self), site);
        Box::new(FiberGuard(*self, site))
    }

    fn try_acquire(&self, site: Site) -> Option<Box<dyn Held + '_>> {
        (!ask(Op::TryLock(*self), site).failed).then(|| Box::new(FiberGuard(*self, site)) as _)
    }

    fn identity(&self) -> Value {
        Name::identity(*self)
    }
}

struct FiberGuard(Name, Site);

impl Held for FiberGuard {
    fn release(self: Box<Self>, contents: Value) {
        ask(Op::Unlock { object: self.0, contents }, self.1);
    }
}

impl engine::Cell for Name {
    fn read(&self, site: Site) {
        ask(Op::Read(*self), site);
    }

    fn write(&self, contents: Option<Value>, site: Site) {
        ask(Op::Write { object: *self, contents }, site);
    }
}

struct FiberBells(ThreadNo);

impl Bells for FiberBells {
    fn ring(&self, bell: Bell, site: Site) {
        ask(Op::Ring { thread: self.0, bell }, site);
    }

    fn wait(&self, mut wait: Wait, site: Site) -> Waking {
        wait.spurious &= with_history(|history| history.spurious_left > 0);
        let waking = ask(Op::Wait(wait), site).value.bits;
        if waking == Waking::Spurious as u64 {
            with_history(|history| history.spurious_left -= 1);
        }
        [Waking::Rung, Waking::Expired, Waking::Spurious][waking as usize]
    }
}
