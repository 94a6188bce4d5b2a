//! Real threads and real time.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use super::op::apply_to_atomic;
use super::{
    Action, AtomicOp, Bell, Bells, Cell, Context, Engine, Fence, Format, Held, Kind, Lock, Role,
    Site, ThreadNo, Timer, Value, Wait, Waking, Word,
};
use crate::thread::Thread;

pub(super) struct Native;

thread_local!(static CONTEXT: OnceCell<Rc<Context>> = const { OnceCell::new() });

fn new_thread(role: Role) -> Thread {
    static SPAWNED: AtomicU32 = AtomicU32::new(1);
    Thread::new(ThreadNo(SPAWNED.fetch_add(1, Ordering::Relaxed)), role, Tokens::default())
}

impl Engine for Native {
    fn word(&self, _: Format, initial: Value, _: Site) -> Box<dyn Word> {
        Box::new(AtomicU64::new(initial.bits))
    }

    fn lock(&self, _: Kind, _: Site) -> Box<dyn Lock> {
        Box::new(Mutex::new(()))
    }

    fn cell(&self, _: Kind, _: Site) -> Box<dyn Cell> {
        Box::new(Unchecked)
    }

    fn fence(&self, kind: Fence, _: Site) {
        fence(if let Fence::Plain(ordering) = kind { ordering } else { Ordering::SeqCst });
    }

    fn context(&self) -> Option<Rc<Context>> {
        let new = || Rc::new(Context::new(new_thread(Role::Caller)));
        CONTEXT.try_with(|context| Rc::clone(context.get_or_init(new))).ok()
    }

    fn last_thread(&self) -> Thread {
        new_thread(Role::Caller)
    }

    fn spawn(&self, role: Role, body: Box<dyn FnOnce() + Send>, _: Site) -> Thread {
        let thread = new_thread(role);
        let own = thread.clone();
        std::thread::spawn(move || {
            CONTEXT.with(|context| drop(context.set(Rc::new(Context::new(own)))));
            body();
        });
        thread
    }

    fn spin(&self, _: Site) {
        std::thread::yield_now();
    }

    fn now(&self, _: Site) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }
}

pub(super) struct Unchecked;

impl Cell for Unchecked {}

impl Word for AtomicU64 {
    fn apply(&self, op: AtomicOp, _: Site) -> Result<Value, Value> {
        if let Action::Store(new) = op.action {
            self.store(new.bits, op.ordering);
            return Ok(new);
        }
        apply_to_atomic!(self, op, load: |ordering| self.load(ordering))
    }
}

impl Lock for Mutex<()> {
    fn acquire(&self, _: Site) -> Box<dyn Held + '_> {
        Box::new(self.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn try_acquire(&self, _: Site) -> Option<Box<dyn Held + '_>> {
        match self.try_lock() {
            Ok(guard) => Some(Box::new(guard)),
            Err(TryLockError::Poisoned(error)) => Some(Box::new(error.into_inner())),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

impl Held for MutexGuard<'_, ()> {}

#[derive(Default)]
struct Tokens {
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
            Timer::Maybe(timeout) | Timer::Surely(timeout) => timeout,
            Timer::At(time) => time.saturating_sub(Native.now(site)),
        };
        let silent = |rung: &mut u8| *rung & wait.bell.bit() == 0;
        let rung = self.rung.lock().unwrap();
        let (mut rung, outcome) = self.changed.wait_timeout_while(rung, timeout, silent).unwrap();
        *rung &= !wait.bell.bit();
        if outcome.timed_out() { Waking::Expired } else { Waking::Rung }
    }
}
