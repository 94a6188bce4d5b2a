//! What an engine is told, as heard by one that takes notes and passes everything on to real threads.

use std::collections::HashSet;
use std::panic::catch_unwind;
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::time::Duration;

use bagcheck_sync::atomic::AtomicU8;
use bagcheck_sync::engine::{
    self, AtomicOp, Birth, Cell, Context, Debt, Engine, Fence, Format, Kind, Lock, Role, Site,
    Statics, ThreadNo, Value, Word,
};
use bagcheck_sync::{Arc, thread};

#[derive(Debug, Default)]
struct Notes {
    debts: HashSet<(u8, usize)>,
    roles: Vec<Role>,
    awaited: Vec<ThreadNo>,
    /// The calls on words, each with whether its site is in this file.
    calls: Vec<(&'static str, bool)>,
}

#[derive(Clone, Copy)]
struct Listener {
    real: &'static dyn Engine,
    notes: &'static std::sync::Mutex<Notes>,
}

impl Listener {
    fn note(&self, call: &'static str, site: Site) {
        self.notes.lock().unwrap().calls.push((call, site.file() == file!()));
    }
}

fn listen(body: impl FnOnce()) -> Notes {
    let listener = Listener { real: engine::current(), notes: Box::leak(Box::default()) };
    engine::with_installed(Box::leak(Box::new(listener)), body);
    std::mem::take(&mut listener.notes.lock().unwrap())
}

struct HeardWord(Box<dyn Word>, Listener);

impl Word for HeardWord {
    fn apply(&self, op: AtomicOp, site: Site) -> Result<Value, Value> {
        self.1.note("apply", site);
        self.0.apply(op, site)
    }

    fn access(&self, writes: bool, site: Site) {
        self.1.note(if writes { "write" } else { "read" }, site);
    }
}

impl Engine for Listener {
    fn word(&self, format: Format, initial: Value, birth: Birth, site: Site) -> Box<dyn Word> {
        assert_ne!(format, Format::Signed(8), "this engine refuses an AtomicI8");
        self.note(if birth == Birth::Now { "make" } else { "meet" }, site);
        Box::new(HeardWord(self.real.word(format, initial, birth, site), *self))
    }

    fn lock(&self, kind: Kind, birth: Birth, site: Site) -> Box<dyn Lock> {
        self.real.lock(kind, birth, site)
    }

    fn cell(&self, kind: Kind, birth: Birth, site: Site) -> Box<dyn Cell> {
        self.real.cell(kind, birth, site)
    }

    fn fence(&self, fence: Fence, site: Site) {
        self.real.fence(fence, site);
    }

    fn context(&self) -> Option<Rc<Context>> {
        self.real.context()
    }

    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>, site: Site) -> thread::Thread {
        self.notes.lock().unwrap().roles.push(role);
        let own = &*Box::leak(Box::new(*self));
        self.real.spawn(role, Box::new(|| engine::with_installed(own, body)), site)
    }

    fn await_exit(&self, thread: ThreadNo, _: Site) {
        self.notes.lock().unwrap().awaited.push(thread);
    }

    fn owe(&self, debt: Debt, key: usize, _: Site) {
        assert!(self.notes.lock().unwrap().debts.insert((debt as u8, key)));
    }

    fn repay(&self, debt: Debt, key: usize) {
        assert!(self.notes.lock().unwrap().debts.remove(&(debt as u8, key)));
    }

    fn statics(&self) -> std::sync::Arc<Statics> {
        self.real.statics()
    }

    fn spin(&self, site: Site) {
        self.real.spin(site);
    }

    fn now(&self, site: Site) -> Duration {
        self.real.now(site)
    }
}

#[test]
#[allow(unsafe_code)]
fn an_atomic_s_life_is_heard_at_the_caller_s_sites() {
    let notes = listen(|| {
        let mut number = AtomicU8::new(1);
        number.fetch_max(2, AcqRel);
        // SAFETY: there is one thread.
        *number.get_mut() = unsafe { number.unsync_load() } + 1;
        assert_eq!(number.load(Relaxed), 3);
    });
    let calls = ["make", "apply", "read", "apply", "write", "apply", "read", "meet", "apply"];
    assert_eq!(notes.calls, calls.map(|call| (call, true)));
}

#[test]
fn an_arc_s_clone_and_drops_are_one_operation_each() {
    let notes = listen(|| drop(Arc::clone(&Arc::new(1))));
    assert_eq!(
        Vec::from_iter(notes.calls.iter().map(|call| call.0)),
        ["make", "apply", "apply", "apply"]
    );
}

#[test]
fn only_a_leaked_arc_stays_in_debt() {
    let tidy = || {
        assert_eq!(Arc::try_unwrap(Arc::new(1)), Ok(1));
        assert_eq!(Arc::into_inner(Arc::new_cyclic(|_| 1)), Some(1));
        let mut moved = Arc::<str>::from("a");
        std::mem::forget(Arc::downgrade(&moved));
        Arc::make_mut(&mut moved);
    };
    assert_eq!(listen(tidy).debts.len(), 0);
    assert_eq!(listen(|| std::mem::forget(Arc::new(1))).debts.len(), 1);
}

#[test]
fn only_a_panic_that_nobody_hears_of_stays_in_debt() {
    let fail = || -> () { engine::panic_on_purpose() };
    let heard = || {
        assert!(thread::spawn(fail).join().is_err());
        thread::scope(|scope| assert!(scope.spawn(fail).join().is_err()));
        assert!(catch_unwind(|| thread::scope(|scope| drop(scope.spawn(fail)))).is_err());
    };
    let notes = listen(heard);
    assert_eq!((notes.debts.len(), notes.awaited.len()), (0, 2));
    let unheard = || {
        for handle in [thread::spawn(fail), thread::spawn(fail)] {
            while !handle.is_finished() {
                thread::yield_now();
            }
        }
    };
    assert_eq!(listen(unheard).debts.len(), 2);
}

#[test]
fn a_plain_or_untimed_thread_passes_on_its_role() {
    use Role::{Caller, Helper, Plain, Untimed};
    for (parent, child) in [(Caller, Helper), (Plain, Plain), (Untimed, Untimed)] {
        let notes = listen(|| {
            let (done, wait) = std::sync::mpsc::channel();
            engine::spawn(parent, move || {
                thread::scope(|scope| drop(scope.spawn(|| ())));
                done.send(()).unwrap();
            });
            wait.recv().unwrap();
        });
        assert_eq!(notes.roles, [parent, child]);
    }
}

#[test]
fn a_panic_unwinds_through_a_constructor_and_uninstalls_the_engine() {
    let dropped = std::sync::Arc::new(());
    let refused = catch_unwind(|| {
        listen(|| {
            let _held = std::sync::Arc::clone(&dropped);
            bagcheck_sync::atomic::AtomicI8::new(0);
        })
    });
    assert!(refused.is_err() && std::sync::Arc::strong_count(&dropped) == 1);
    bagcheck_sync::atomic::AtomicI8::new(0);
}

#[test]
#[allow(unsafe_code)]
fn an_arc_is_found_from_a_reference_to_its_value() {
    let arc = Arc::<[u8]>::from_std(std::sync::Arc::new([1, 2]));
    // SAFETY: `arc` keeps its reference throughout, and the new one is taken over.
    let second = unsafe {
        Arc::increment_strong_count(&raw const *arc);
        Arc::from_raw(&raw const *arc)
    };
    assert_eq!((&*second, Arc::strong_count(&arc)), (&[1, 2][..], 2));
}
