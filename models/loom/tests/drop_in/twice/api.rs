//! Each item of loom's API, in the forms in which it can be written.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt::Debug;
use std::future::{Ready, ready};
use std::path::PathBuf;
use std::pin::Pin;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::TryLockError;
use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError};
use std::task::Waker;
use std::time::Duration;

use super::loom;
use super::loom::alloc::{self, Layout, Track};
use super::loom::cell::{Cell, ConstPtr, MutPtr, UnsafeCell};
use super::loom::future::{AtomicWaker, block_on};
use super::loom::sync::atomic::Ordering::SeqCst;
use super::loom::sync::atomic::{self, AtomicBool, AtomicPtr};
use super::loom::sync::{self, Arc, Condvar, LockResult, Mutex, RwLock, TryLockResult, mpsc};
use super::loom::thread;

fn shown(value: &impl Debug) {
    assert!(!format!("{value:?}").is_empty());
}

#[test]
fn the_builder() {
    let mut builder = loom::model::Builder::default();
    builder.max_threads = loom::MAX_THREADS;
    builder.max_branches = 100_usize;
    builder.max_permutations = Some(100_usize);
    builder.max_duration = Some(Duration::from_secs(1000));
    builder.preemption_bound = Some(2_usize);
    builder.checkpoint_interval = 100_usize;
    (builder.expect_explicit_explore, builder.location, builder.log) = (true, true, false);
    builder.check::<fn()>(|| {
        loom::explore();
        loom::stop_exploring();
        loom::skip_branch();
    });
    let builder: &mut loom::model::Builder = builder.checkpoint_file("file");
    assert_eq!(builder.checkpoint_file, Some(PathBuf::from("file")));
    shown(&loom::model::Builder::new());
    loom::model::model::<fn()>(|| {});
}

#[test]
fn allocations() {
    loom::model(|| {
        let layout = Layout::new::<u64>();
        // SAFETY: the layout has a size, and each block is freed once.
        unsafe {
            let blocks = [alloc::alloc(layout), alloc::alloc_zeroed(layout)];
            assert_eq!(*blocks[1].cast::<u64>(), 0);
            blocks.into_iter().for_each(|block| alloc::dealloc(block, layout));
        }
        let mut tracked = Track::<u8>::new(1);
        *tracked.get_mut() += 1;
        shown(&tracked);
        assert_eq!((*tracked.get_ref(), tracked.into_inner()), (2, 2));
    });
}

#[test]
fn cells() {
    loom::model(|| {
        let (a, b) = (Cell::<u8>::new(1), Cell::from(2));
        a.swap(&b);
        assert!(a > b && a == a.clone() && b.cmp(&a).is_lt());
        b.set(5);
        shown(&a);
        assert_eq!((a.replace(3), a.get(), b.take(), b.into_inner()), (2, 3, 5, 0));
        assert_eq!(Cell::<u8>::default().get(), 0);
    });
}

#[test]
fn unsafe_cells() {
    loom::model(|| {
        let cell = UnsafeCell::<u8>::from(1);
        // SAFETY: there is one thread, and no write overlaps another access.
        unsafe {
            cell.with_mut::<_, ()>(|value: *mut u8| *value += 1);
            assert_eq!(cell.with::<_, u8>(|value: *const u8| *value), 2);
            let writer: MutPtr<u8> = cell.get_mut();
            *writer.deref() += 1;
            writer.with::<_, ()>(|value| *value += 1);
            shown(&writer);
            drop(writer);
            let readers: [ConstPtr<u8>; 2] = [cell.get(), cell.get()];
            assert_eq!((*readers[0].deref(), readers[1].with::<_, u8>(|value| *value)), (4, 4));
            shown(&readers);
        }
        shown(&cell);
        assert_eq!((cell.into_inner(), UnsafeCell::<u8>::default().into_inner()), (4, 0));
        let slice: &UnsafeCell<[u8]> = &UnsafeCell::new([0; 3]);
        assert_eq!(slice.with(|slice| slice.len()), 3);
    });
}

/// What every atomic has. `$a` is its default value, and `$b` is another.
macro_rules! any_atomic {
    ($atomic:ty, $a:expr, $b:expr) => {{
        let (a, b, atomic) = ($a, $b, <$atomic>::default());
        assert_eq!((atomic.swap(b, SeqCst), atomic.load(SeqCst)), (a, b));
        atomic.store(a, SeqCst);
        #[allow(deprecated)]
        let old = atomic.compare_and_swap(a, b, SeqCst);
        assert_eq!((old, atomic.compare_exchange(a, a, SeqCst, SeqCst)), (a, Err(b)));
        assert_eq!(atomic.compare_exchange_weak(b, a, SeqCst, SeqCst), Ok(b));
        assert_eq!(atomic.fetch_update::<_>(SeqCst, SeqCst, |_| Some(b)), Ok(a));
        assert_eq!(atomic.try_update(SeqCst, SeqCst, |_| None), Err(b));
        assert_eq!(atomic.update(SeqCst, SeqCst, |_| a), b);
        // SAFETY: there is one thread.
        assert_eq!(unsafe { atomic.unsync_load() }, a);
        shown(&atomic);
        assert_eq!((atomic.into_inner(), <$atomic>::from(b).into_inner()), (a, b));
    }};
}

macro_rules! integers {
    ($($atomic:ident $int:ident),*) => {$(
        any_atomic!(atomic::$atomic, 0, $int::MAX);
        let mut atomic = atomic::$atomic::new($int::MAX);
        assert_eq!(atomic.fetch_add(1, SeqCst), $int::MAX);
        assert_eq!(atomic.fetch_max(1, SeqCst), $int::MIN);
        assert_eq!(atomic.fetch_min($int::MIN, SeqCst), 1);
        assert_eq!(atomic.fetch_sub(1, SeqCst), $int::MIN);
        assert_eq!(atomic.fetch_and(6, SeqCst), $int::MAX);
        assert_eq!((atomic.fetch_or(3, SeqCst), atomic.fetch_xor(1, SeqCst)), (6, 7));
        assert_eq!(atomic.fetch_nand(3, SeqCst), 6);
        assert_eq!(atomic.with_mut::<$int>(|value| std::mem::replace(value, 9)), !2);
        assert_eq!(atomic.load(SeqCst), 9);
    )*};
}

#[test]
fn atomic_integers() {
    loom::model(|| {
        integers!(AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicU64 u64, AtomicUsize usize);
    });
    loom::model(|| {
        integers!(AtomicI8 i8, AtomicI16 i16, AtomicI32 i32, AtomicI64 i64, AtomicIsize isize);
    });
}

#[test]
fn other_atomics() {
    loom::model(|| {
        any_atomic!(AtomicBool, false, true);
        let flag = AtomicBool::new(false);
        assert!(!flag.fetch_or(true, SeqCst) && flag.fetch_nand(true, SeqCst));
        assert!(!flag.fetch_xor(true, SeqCst) && flag.fetch_and(false, SeqCst));

        let mut target = 0;
        any_atomic!(AtomicPtr<u8>, null_mut::<u8>(), &raw mut target);
        let mut pointer = AtomicPtr::<u8>::new(null_mut());
        pointer.with_mut::<()>(|pointer| *pointer = &raw mut target);
        assert_eq!(pointer.load(SeqCst), &raw mut target);

        atomic::fence(SeqCst);
        atomic::spin_loop_hint();
        loom::hint::spin_loop();
    });
    let _: unsafe fn() -> ! = loom::hint::unreachable_unchecked;
}

#[test]
fn arcs() {
    loom::model(|| {
        let mut arc = Arc::<u8>::new(1);
        *Arc::get_mut(&mut arc).unwrap() += 1;
        let other = arc.clone();
        assert!(Arc::ptr_eq(&arc, &other) && Arc::get_mut(&mut arc).is_none());
        let raw: *const u8 = Arc::into_raw(Arc::try_unwrap(other).unwrap_err());
        assert_eq!(raw, Arc::as_ptr(&arc));
        // SAFETY: it is from `into_raw`, and the counts balance.
        unsafe {
            Arc::increment_strong_count(raw);
            assert_eq!(Arc::strong_count(&arc), 3);
            Arc::decrement_strong_count(raw);
            drop(Arc::from_raw(raw));
        }
        shown(&arc);
        assert_eq!((arc.as_ref(), Borrow::<u8>::borrow(&arc)), (&2, &2));
        assert_eq!(Arc::try_unwrap(arc).ok(), Some(2));
        let (pinned, converted): (Pin<Arc<u8>>, Arc<u8>) = (Arc::pin(3), 4.into());
        assert_eq!((*pinned, *converted, *Arc::<u8>::default()), (3, 4, 0));
    });
}

#[test]
fn unsized_arcs() {
    loom::model(|| {
        let function: Arc<dyn Fn() -> u8> = Arc::from_std(std::sync::Arc::new(|| 7));
        // SAFETY: it is from `into_raw`.
        let again = unsafe { Arc::from_raw(Arc::into_raw(function.clone())) };
        assert_eq!((again(), Arc::strong_count(&function)), (7, 2));
        assert_eq!(&*Arc::<str>::from_std("text".into()), "text");
    });
}

#[test]
fn arcs_are_covariant() {
    fn shorten<'a>(arc: Arc<&'static str>) -> Arc<&'a str> {
        arc
    }
    loom::model(|| assert_eq!(*shorten(Arc::new("text")), "text"));
}

#[test]
fn mutexes() {
    loom::model(|| {
        let mut mutex = Mutex::<u8>::from(1);
        let guard: LockResult<sync::MutexGuard<'_, u8>> = mutex.lock();
        let refused: TryLockResult<sync::MutexGuard<'_, u8>> = mutex.try_lock();
        assert!(matches!(refused, Err(TryLockError::WouldBlock)));
        shown(&(&guard, refused));
        *guard.unwrap() += 1;
        *mutex.get_mut().unwrap() += 1;
        shown(&mutex);
        assert_eq!(mutex.into_inner().unwrap() + Mutex::<u8>::default().into_inner().unwrap(), 3);
        let slice: Box<Mutex<[u8]>> = Box::new(Mutex::new([0; 3]));
        assert_eq!(slice.lock().unwrap().len(), 3);
    });
}

#[test]
fn rwlocks() {
    loom::model(|| {
        let mut lock = RwLock::<u8>::from(1);
        let reader: sync::RwLockReadGuard<'_, u8> = lock.read().unwrap();
        assert!(lock.try_write().is_err());
        shown(&reader);
        drop(reader);
        let mut writer: sync::RwLockWriteGuard<'_, u8> = lock.write().unwrap();
        *writer += 1;
        assert!(lock.try_read().is_err());
        shown(&writer);
        drop(writer);
        *lock.get_mut().unwrap() += 1;
        shown(&lock);
        assert_eq!(lock.into_inner().unwrap() + RwLock::<u8>::default().into_inner().unwrap(), 3);
        let slice: Box<RwLock<[u8]>> = Box::new(RwLock::new([0; 3]));
        assert_eq!(slice.read().unwrap().len(), 3);
    });
}

#[test]
fn condvars_and_notifications() {
    loom::model(|| {
        let wait = |(ready, condvar): &(Mutex<bool>, Condvar)| {
            let mut ready = ready.lock().unwrap();
            if !*ready {
                let (guard, result): (_, sync::WaitTimeoutResult) =
                    condvar.wait_timeout::<bool>(ready, Duration::from_secs(1)).unwrap();
                assert!(!result.timed_out());
                shown(&result);
                ready = guard;
            }
            while !*ready {
                ready = condvar.wait::<bool>(ready).unwrap();
            }
        };
        super::support::race((Mutex::new(false), Condvar::new()), wait, |(ready, condvar)| {
            *ready.lock().unwrap() = true;
            condvar.notify_one();
            condvar.notify_all();
        });
        let notify = sync::Notify::new();
        notify.notify();
        notify.wait();
        shown(&(Condvar::default(), sync::Notify::default()));
    });
    // loom's own only has the signatures.
    let _ = || sync::Barrier::new(1).wait().is_leader();
}

#[test]
fn channels() {
    loom::model(|| {
        let (sender, receiver): (mpsc::Sender<u8>, mpsc::Receiver<u8>) = mpsc::channel::<u8>();
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        let sent: Result<(), SendError<u8>> = sender.clone().send(1);
        let received: Result<u8, RecvError> = receiver.recv();
        assert_eq!((sent, received), (Ok(()), Ok(1)));
        shown(&(&sender, &receiver));
        // loom's own only has the signature.
        let _ = || -> Result<u8, RecvTimeoutError> { receiver.recv_timeout(Duration::ZERO) };
    });
}

#[test]
fn threads() {
    loom::model(|| {
        let builder = thread::Builder::new().name("named".into()).stack_size(1 << 16);
        shown(&builder);
        let handle: std::io::Result<thread::JoinHandle<thread::Thread>> = builder
            .spawn::<_, thread::Thread>(|| {
                thread::park();
                thread::current()
            });
        let handle = handle.unwrap();
        let id: thread::ThreadId = handle.thread().id();
        shown(&(&handle, handle.thread(), id));
        handle.thread().clone().unpark();
        let joined: std::thread::Result<thread::Thread> = handle.join();
        let joined = joined.unwrap();
        assert_eq!((joined.id(), joined.name()), (id, Some("named")));
        assert_eq!(std::collections::HashSet::from([id, thread::current().id()]).len(), 2);
        assert!(!thread::panicking());
        thread::yield_now();
    });
}

#[test]
fn a_thread_need_not_be_send() {
    loom::model(|| {
        let local = Rc::new(1);
        assert_eq!(*thread::spawn::<_, Rc<u8>>(move || local).join().unwrap(), 1);
    });
}

loom::thread_local!();
loom::thread_local!(static BARE: u8 = 1);
loom::thread_local! {
    /// Attributes are kept.
    pub static PUBLIC: RefCell<u8> = RefCell::new(2);
    #[cfg(any())]
    static ABSENT: Missing = Missing;
    pub(crate) static CHECKED: Cell<u8> = Cell::new(3);
}

#[test]
fn thread_locals() {
    loom::model(|| {
        let key: &'static thread::LocalKey<u8> = &BARE;
        let value: Result<u8, thread::AccessError> = key.try_with::<_, u8>(|value| *value);
        assert_eq!((value.unwrap(), PUBLIC.with::<_, u8>(|value| value.replace(9))), (1, 2));
        assert_eq!(CHECKED.with(Cell::get), 3);
        assert_eq!(thread::spawn(|| PUBLIC.with(|value| *value.borrow())).join().unwrap(), 2);
        shown(key);
    });
}

loom::lazy_static! {}
loom::lazy_static! {
    /// Attributes are kept.
    static ref PRIVATE: Mutex<u8> = Mutex::new(1);
    pub static ref DERIVED: u8 = *PRIVATE.lock().unwrap() + 1;
    pub(crate) static ref UNSHARED: Rc<u8> = Rc::new(3);
}

#[test]
fn lazy_statics() {
    loom::model(|| {
        assert_eq!((*DERIVED, **UNSHARED), (2, 3));
        *PRIVATE.lock().unwrap() += 1;
        assert!(!loom::lazy_static::panicking());
        loom::lazy_static::yield_now();
    });
    let _: fn(&'static loom::lazy_static::Lazy<u8>) -> &'static u8 = loom::lazy_static::Lazy::get;
    let _: Option<loom::lazy_static::AccessError> = None::<thread::AccessError>;
}

#[test]
fn futures() {
    loom::model(|| {
        assert_eq!(block_on::<Ready<u8>>(ready(1)), 1);
        let waker = AtomicWaker::new();
        waker.register(Waker::noop().clone());
        assert!(waker.take_waker().is_some());
        waker.register_by_ref(Waker::noop());
        waker.wake();
        assert!(waker.take_waker().is_none());
        shown(&AtomicWaker::default());
    });
}
