//! The handle behind each atomic word, lock and cell of a model.

use bagcheck_sync::engine::print::Shape;
use bagcheck_sync::engine::{
    self, AtomicOp, Birth, Format, Held, Kind, Lock, Site, Until, Value, Word,
};

use super::last_owner;
use super::strand::{Dialect, RunId, Strand, ask, check_run, dialect, send, strand, try_strand};
use crate::history::History;
use crate::op::{Making, Name, Op, Seen, Step};
use crate::request::Request;

/// Under contents its address is its name, which must leave a name's low bits clear.
#[repr(align(16))]
pub(super) struct Handle {
    pub(super) object: Name,
    run: RunId,
    sort: Sort,
    /// A destructor has no caller of its own, so a trace shows this for the drop.
    made_at: Site,
    /// If it was made at compile time, the operation that says so. Every use begins with that, so
    /// that what a thread does next does not depend on whether it came first.
    announcement: Option<Box<Step<()>>>,
}

/// It is wide enough to leave a [`Handle`] no padding, whose bytes would keep equal states apart.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u128)]
enum Sort {
    Payload,
    /// A word whose orderings are the sync layer's own.
    BuiltIn,
    Other,
}

impl Handle {
    /// With no `initial` value, it holds whatever its maker could have computed.
    pub(super) fn new(kind: Kind, initial: Option<Value>, birth: Birth, site: Site) -> Box<Self> {
        let strand = strand();
        let birth = strand.backdating.get().map_or(birth, Birth::Unseen);
        let sort = match kind {
            Kind::Payload => Sort::Payload,
            Kind::Word(Format::Flag | Format::Once | Format::Count | Format::Holders) => {
                Sort::BuiltIn
            }
            _ => Sort::Other,
        };
        let run = strand.run.setting.id;
        let mut handle =
            Box::new(Self { object: Name(0), run, sort, made_at: site, announcement: None });
        let by_address = || Name(std::ptr::from_ref(&*handle).addr() as u64);
        let object = name_by_history(&strand, birth).unwrap_or_else(by_address);
        handle.object = object;
        if birth != Birth::Now {
            let (initial, making) = (initial.unwrap_or_else(History::unrecorded), Making::Earlier);
            let op = Op::Create { object, kind, initial, making };
            handle.announcement = Some(Box::new(Step { op, site }));
            return handle;
        }
        // loom's tests pass locks and `Arc`s through std's own channels, which loom does not mind.
        let is_excused = strand.run.setting.dialect == Some(Dialect::Loom)
            && (sort == Sort::BuiltIn || matches!(kind, Kind::Mutex | Kind::Latch));
        let making = if is_excused { Making::Unchecked } else { Making::Write };
        drop(strand);
        let initial = initial.unwrap_or_else(engine::recall);
        ask(Op::Create { object, kind, initial, making }, site);
        handle
    }

    #[inline]
    pub(super) fn ask(&self, op: Op<()>, site: Site) -> Seen {
        check_run(self.run);
        if let Some(announcement) = &self.announcement {
            send(Request::Step(**announcement));
        }
        ask(op, site)
    }

    #[inline]
    fn guard(&self, site: Site) -> Box<dyn Held + '_> {
        let guard = std::hint::black_box(Box::new(Guard(self, site)));
        self.count_lock(1);
        guard
    }

    #[inline]
    fn count_lock(&self, by: isize) {
        if self.run == RunId::ROLLED_BACK {
            crate::image::count_lock(by);
        }
    }

    /// Every drop that is checked for races comes through here. As in loom, a loom test's are not.
    pub(super) fn retire(&self) {
        let is_checked = |strand: &Strand| {
            let setting = &strand.run.setting;
            setting.id == self.run && setting.dialect != Some(Dialect::Loom)
        };
        if try_strand().is_some_and(|strand| is_checked(&strand)) {
            own_up(ask(Op::Drop(self.object), self.made_at), true);
        }
    }
}

/// Ends the run if a plain access was a data race. One that only an owner makes, such as a drop, may
/// have been ordered by one of std's `Arc`s. See `last_owner`.
#[inline]
fn own_up(seen: Seen, is_as_owner: bool) {
    if seen.failed && !(is_as_owner && last_owner::is_dropping()) {
        send(Request::Raced);
    }
}

fn name_by_history(strand: &Strand, birth: Birth) -> Option<Name> {
    let link = strand.run.setting.link.as_ref()?;
    Some(match (birth, strand.naming.get()) {
        (Birth::Unseen(seed), _) => {
            let (mut seeds, seed) = (link.seeds.borrow_mut(), (seed.bits, seed.refs.get(0)));
            let twins = seeds.iter().filter(|&&other| other == seed).count();
            seeds.push(seed);
            Name::new(Shape::of((seed.0, twins)), seed.1)
        }
        (Birth::Now, Some((parent, count))) => {
            strand.naming.set(Some((parent, count + 1)));
            Name::new(Shape::of((parent.bits, count)), parent.refs.get(0))
        }
        (Birth::Now, None) => {
            let mut history = strand.history.as_ref()?.borrow_mut();
            history.introduce();
            Name::new(history.hash, history.known.me)
        }
    })
}

/// An address may be reused, and a state is the same whatever became of what is gone.
impl Drop for Handle {
    fn drop(&mut self) {
        if self.run == RunId::ROLLED_BACK && try_strand().is_some() {
            send(Request::Forget(self.object));
        }
    }
}

impl Word for Handle {
    fn apply(&self, op: AtomicOp, site: Site) -> Result<Value, Value> {
        let (object, built_in) = (self.object, self.sort == Sort::BuiltIn);
        let seen = self.ask(Op::Atomic { object, op, built_in, is_plain: false }, site);
        if seen.failed { Err(seen.value) } else { Ok(seen.value) }
    }

    fn apply_plainly(&self, op: AtomicOp, site: Site) -> Result<Value, Value> {
        let object = self.object;
        Ok(self.ask(Op::Atomic { object, op, built_in: true, is_plain: true }, site).value)
    }

    fn access(&self, writes: bool, site: Site) {
        let object = self.object;
        let op = if writes { Op::Write { object, contents: None } } else { Op::Read(object) };
        own_up(self.ask(op, site), true);
    }

    fn await_once(&self, until: Until, site: Site) {
        self.ask(Op::Await { object: self.object, until }, site);
    }

    fn retire(&self) {
        Handle::retire(self);
    }

    fn identity(&self) -> Value {
        self.object.identity()
    }
}

// SAFETY: only a thread of the handle's own run gets an answer, and a run's threads take turns on
// one OS thread. The engine lets `Op::Lock` go on, and `Op::TryLock` succeed, only while the lock is
// open, and only `Guard::release` opens it. (A loop that is being probed is given the answers that
// it had before, and `loops` first checks that each lock that it takes is open.)
unsafe impl Lock for Handle {
    fn acquire(&self, site: Site) -> Box<dyn Held + '_> {
        self.ask(Op::Lock(self.object), site);
        self.guard(site)
    }

    fn try_acquire(&self, site: Site) -> Option<Box<dyn Held + '_>> {
        let is_ours = !self.ask(Op::TryLock(self.object), site).failed;
        is_ours.then(|| self.guard(site))
    }

    fn lend(&self, site: Site) -> Option<Box<dyn Held + '_>> {
        // loom checks no use of a lock for races.
        if dialect() == Some(Dialect::Loom) {
            return Some(self.acquire(site));
        }
        self.access(true, site);
        Some(Box::new(Loan(self, site)))
    }

    fn retire(&self) {
        Handle::retire(self);
    }

    fn identity(&self) -> Value {
        self.object.identity()
    }
}

struct Loan<'a>(&'a Handle, Site);

impl Held for Loan<'_> {
    fn release(self: Box<Self>, contents: Value) {
        engine::Cell::describe(self.0, contents, self.1);
    }
}

struct Guard<'a>(&'a Handle, Site);

impl Held for Guard<'_> {
    fn release(self: Box<Self>, contents: Value) {
        let Guard(handle, site) = *self;
        drop(self);
        check_run(handle.run);
        handle.count_lock(-1);
        ask(Op::Unlock { object: handle.object, contents }, site);
    }
}

impl engine::Cell for Handle {
    fn read(&self, site: Site) {
        own_up(self.ask(Op::Read(self.object), site), false);
    }

    fn write(&self, contents: Option<Value>, site: Site) {
        own_up(
            self.ask(Op::Write { object: self.object, contents }, site),
            self.sort == Sort::Payload,
        );
    }

    fn own(&self, site: Site) {
        if engine::heap::is_watched() {
            self.ask(Op::Own(self.object), site);
        }
    }

    fn describe(&self, contents: Value, site: Site) {
        self.ask(Op::Describe { object: self.object, contents }, site);
    }

    fn retire(&self) {
        Handle::retire(self);
    }
}
