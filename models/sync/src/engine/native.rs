//! Real threads and real time.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use super::handle::Thread;
use super::hurry::{GLANCE, Hurry};
use super::op::apply_to_atomic;
use super::{
    Action, AtomicOp, Bell, Bells, Birth, Cell, Context, Engine, Fence, Format, Held, Kind, Lock,
    Role, Site, Statics, ThreadNo, Timer, Value, Wait, Waking, Word,
};

pub(super) struct Native;

thread_local!(static CONTEXT: OnceCell<Rc<Context>> = const { OnceCell::new() });

fn new_thread(role: Role) -> Thread {
    static SPAWNED: AtomicU32 = AtomicU32::new(1);
    Thread::new(
        ThreadNo(SPAWNED.fetch_add(1, Ordering::Relaxed)),
        role,
        Tokens { is_helper: role == Role::Helper, ..Tokens::default() },
    )
}

impl Engine for Native {
    fn word(&self, _: Format, initial: Value, _: Birth, _: Site) -> Box<dyn Word> {
        Box::new(Real(AtomicU64::new(initial.bits)))
    }

    fn lock(&self, _: Kind, _: Birth, _: Site) -> Box<dyn Lock> {
        Box::new(Real(Mutex::new(())))
    }

    fn cell(&self, _: Kind, _: Birth, _: Site) -> Box<dyn Cell> {
        Box::new(Real(()))
    }

    fn fence(&self, kind: Fence, _: Site) {
        fence(if let Fence::Plain(ordering) = kind { ordering } else { Ordering::SeqCst });
    }

    fn context(&self) -> Option<Rc<Context>> {
        let new = || {
            let thread = new_thread(Role::Caller);
            std::thread::current().name().inspect(|&name| thread.set_name(name.into()));
            Rc::new(Context::new(thread))
        };
        CONTEXT.try_with(|context| Rc::clone(context.get_or_init(new))).ok()
    }

    fn last_thread(&self) -> Thread {
        new_thread(Role::Caller)
    }

    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>, _: Site) -> Thread {
        let thread = new_thread(role);
        let (own, hurry) = (thread.clone(), Hurry::own());
        std::thread::spawn(move || {
            hurry.iter().for_each(Hurry::adopt);
            CONTEXT.with(|context| drop(context.set(Rc::new(Context::new(own)))));
            body();
        });
        thread
    }

    fn panicking(&self) -> bool {
        std::thread::panicking()
    }

    fn statics(&self) -> Arc<Statics> {
        static STATICS: LazyLock<Arc<Statics>> = LazyLock::new(Arc::default);
        Arc::clone(&STATICS)
    }

    fn spin(&self, _: Site) {
        std::thread::yield_now();
    }

    fn is_real(&self) -> bool {
        true
    }

    fn now(&self, _: Site) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed() + Hurry::own().map_or(Duration::ZERO, |hurry| hurry.skipped())
    }
}

/// An object that was made outside any model. An engine that meets one cannot see into it.
struct Real<T>(T);

impl<T> Real<T> {
    fn used_at(&self, site: Site) -> &T {
        super::INSTALLED.get().inspect(|engine| engine.meets_outsider(site));
        &self.0
    }
}

impl Cell for Real<()> {
    fn read(&self, site: Site) {
        self.used_at(site);
    }

    fn write(&self, _: Option<Value>, site: Site) {
        self.used_at(site);
    }
}

impl Word for Real<AtomicU64> {
    fn apply(&self, op: AtomicOp, site: Site) -> Result<Value, Value> {
        self.used_at(site).apply(op, site)
    }
}

impl Word for AtomicU64 {
    fn apply(&self, op: AtomicOp, _: Site) -> Result<Value, Value> {
        if let Action::Store(new) = op.action {
            self.store(new.bits, op.ordering);
            return Ok(new);
        }
        apply_to_atomic!(self, op, load: |ordering| self.load(ordering))
    }
}

// SAFETY: each `Held` is a guard of std's mutex.
#[allow(unsafe_code)]
unsafe impl Lock for Real<Mutex<()>> {
    fn acquire(&self, site: Site) -> Box<dyn Held + '_> {
        Box::new(self.used_at(site).lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn try_acquire(&self, site: Site) -> Option<Box<dyn Held + '_>> {
        match self.used_at(site).try_lock() {
            Ok(guard) => Some(Box::new(guard)),
            Err(TryLockError::Poisoned(error)) => Some(Box::new(error.into_inner())),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

impl Held for MutexGuard<'_, ()> {}

#[derive(Default)]
struct Tokens {
    is_helper: bool,
    rung: Mutex<u8>,
    changed: Condvar,
}

impl Bells for Tokens {
    fn ring(&self, bell: Bell, _: Site) {
        *self.rung.lock().unwrap() |= bell.bit();
        self.changed.notify_one();
    }

    fn wait(&self, wait: Wait, site: Site) -> Waking {
        let timeout = match wait.timer {
            Timer::Never => Duration::MAX,
            Timer::Maybe(timeout) | Timer::Surely(timeout) | Timer::Passing(timeout) => timeout,
            Timer::At(time) => time.saturating_sub(Native.now(site)),
        };
        let silent = |rung: &mut u8| *rung & wait.bell.bit() == 0;
        let hurry = Hurry::own().filter(|_| self.is_helper && wait.timer != Timer::Never);
        let (start, mut rung) = (Instant::now(), self.rung.lock().unwrap());
        loop {
            let left = timeout.saturating_sub(start.elapsed());
            let slice = if hurry.is_some() { left.min(GLANCE) } else { left };
            rung = self.changed.wait_timeout_while(rung, slice, silent).unwrap().0;
            if !silent(&mut rung) {
                *rung &= !wait.bell.bit();
                return Waking::Rung;
            }
            if slice == left || hurry.as_ref().is_some_and(|hurry| hurry.skips(left)) {
                return Waking::Expired;
            }
        }
    }
}
