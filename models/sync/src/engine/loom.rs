//! loom's primitives.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::cooperative::{Backend, ObjectNo, is_constant, is_hidden, note_step};
use super::op::apply_to_atomic;
use super::{AtomicOp, Context, Fence, Held, Lock, Site, Value, Word};

/// The loom engine.
pub struct Loom;

impl Loom {
    /// The size of each thread's stack. loom's own 32 KiB are spent by a few copies of a pool.
    pub const STACK_BYTES: usize = 256 * 1024;
}

/// The two ways to run a model on loom. Each finds what the other misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoomPass {
    /// Each load is a compare-and-swap that cannot succeed. loom skips some interleavings of plain
    /// loads, and none of these. Nothing is stale, so SeqCst fences are not needed; they are made
    /// AcqRel because loom's are strong enough to hide a missing Release.
    Interleavings,
    /// Real loads and fences, so that reads can be stale. A user's own `loom::model` gets this.
    StaleReads,
}

thread_local!(static PASS: Cell<LoomPass> = const { Cell::new(LoomPass::StaleReads) });

impl LoomPass {
    /// Applies to the models that this OS thread runs from now on.
    pub fn select(self) {
        PASS.set(self);
    }
}

/// loom runs its threads as generators, and has no public way to ask whether a model is running.
pub(super) fn is_running() -> bool {
    generator::is_generator()
}

loom::thread_local!(static CONTEXT: RefCell<Option<Rc<Context>>> = RefCell::new(None));

impl Backend for Loom {
    const MAKING_IS_A_WRITE: bool = true;

    fn new_word(initial: u64, number: Option<ObjectNo>) -> Box<dyn Word> {
        Box::new(LoomWord { seen: initial.into(), latest: initial.into(), number })
    }

    fn new_lock() -> Box<dyn Lock> {
        Box::new(loom::sync::Mutex::new(()))
    }

    fn new_cell() -> Box<dyn super::Cell> {
        Box::new(LoomCell(std::sync::Mutex::new(loom::cell::UnsafeCell::new(()))))
    }

    fn issue(fence: Fence) {
        loom::sync::atomic::fence(match (fence, PASS.get()) {
            (Fence::Plain(ordering), _) if ordering != Ordering::SeqCst => ordering,
            (_, LoomPass::Interleavings) => Ordering::AcqRel,
            (_, LoomPass::StaleReads) => Ordering::SeqCst,
        });
    }

    fn with_context<R>(f: impl FnOnce(&RefCell<Option<Rc<Context>>>) -> R) -> Option<R> {
        CONTEXT.try_with(f).ok()
    }

    fn start(body: Box<dyn FnOnce() + Send>) {
        // loom counts in words.
        let thread =
            loom::thread::Builder::new().stack_size(Self::STACK_BYTES / size_of::<usize>());
        thread.spawn(body).expect("loom never refuses a thread");
    }

    fn yield_now() {
        loom::thread::yield_now();
    }

    /// loom mishandles an unpark of a thread that is not parked, and the caller never makes one.
    fn block(register: &dyn Fn(Box<dyn FnOnce() + Send>)) {
        let thread = loom::thread::current();
        register(Box::new(move || thread.unpark()));
        loom::thread::park();
    }
}

struct LoomWord {
    seen: loom::sync::atomic::AtomicU64,
    /// The newest value, which is all there is once the execution is hidden from loom.
    latest: AtomicU64,
    number: Option<ObjectNo>,
}

impl Word for LoomWord {
    fn apply(&self, op: AtomicOp, site: Site) -> Result<Value, Value> {
        // If the word does hold this, the swap changes nothing.
        const UNLIKELY: u64 = 0x5EED_0F10_05E1_1E55;
        note_step();
        let writes = || op.action.result(self.latest.load(Ordering::Relaxed).into()).is_some();
        if is_hidden() || self.number.is_some_and(|number| is_constant(number, writes())) {
            return self.latest.apply(op, site);
        }
        let load = |ordering| match PASS.get() {
            LoomPass::StaleReads => self.seen.load(ordering),
            LoomPass::Interleavings => {
                let read = self.seen.compare_exchange(UNLIKELY, UNLIKELY, ordering, ordering);
                read.unwrap_or_else(|read| read)
            }
        };
        let read = apply_to_atomic!(&self.seen, op, load: load);
        if let Some(new) = read.ok().and_then(|old| op.action.result(old)) {
            self.latest.store(new.bits, Ordering::Relaxed);
        }
        read
    }
}

// SAFETY: each `Held` is a guard of loom's mutex, which holds a guard of std's.
#[allow(unsafe_code)]
unsafe impl Lock for loom::sync::Mutex<()> {
    fn acquire(&self, _: Site) -> Box<dyn Held + '_> {
        Box::new(self.lock().unwrap())
    }

    fn try_acquire(&self, _: Site) -> Option<Box<dyn Held + '_>> {
        Some(Box::new(self.try_lock().ok()?))
    }
}

impl Held for loom::sync::MutexGuard<'_, ()> {}

/// The mutex only makes it `Sync`: loom does not switch threads at a cell.
struct LoomCell(std::sync::Mutex<loom::cell::UnsafeCell<()>>);

impl LoomCell {
    fn access(&self, access: impl FnOnce(&loom::cell::UnsafeCell<()>)) {
        note_step();
        if let (false, Ok(cell)) = (is_hidden(), self.0.lock()) {
            access(&cell);
        }
    }
}

impl super::Cell for LoomCell {
    fn read(&self, _: Site) {
        self.access(|cell| cell.with(|_| ()));
    }

    fn write(&self, _: Option<Value>, _: Site) {
        self.access(|cell| cell.with_mut(|_| ()));
    }
}
