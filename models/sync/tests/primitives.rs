//! Each primitive, on all four engines and inside loom's and shuttle's own entry points.

#[path = "primitives/async_pools.rs"]
mod async_pools;
mod common;
#[path = "primitives/swapping.rs"]
mod swapping;
#[path = "primitives/tasks.rs"]
mod tasks;

use std::cell::Cell;
use std::time::Duration;

use bagcheck_sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use bagcheck_sync::atomic::*;
use bagcheck_sync::cell::Plain;
use bagcheck_sync::narrow::{Deadline, Locked, Parker, SetBits};
use bagcheck_sync::time::Instant;
use bagcheck_sync::{Arc, Condvar, Mutex, OnceLock, RwLock, thread};

use self::common::on_engines;

const MOMENT: Duration = Duration::from_millis(1);

macro_rules! everywhere {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn on_engines() {
                super::on_engines(super::$name);
            }

            #[test]
            fn in_loom() {
                loom::model(super::$name);
            }

            #[test]
            fn in_shuttle() {
                shuttle::check_random(super::$name, 50);
            }
        }
    )*};
}

everywhere!(integers, pointers, mutex, rwlock, condvar, park, waker, arc, once, locals);

/// Runs `theirs` on a new thread and `ours` on this one, and returns what they shared.
fn beside<T: Send + Sync + 'static>(value: T, theirs: fn(&T), ours: fn(&T)) -> std::sync::Arc<T> {
    let shared = std::sync::Arc::new(value);
    let own = shared.clone();
    let other = thread::spawn(move || theirs(&own));
    ours(&shared);
    other.join().unwrap();
    shared
}

fn integers() {
    macro_rules! agree_with_std {
        ($($name:ident: $int:ty),*) => {$(
            let (ours, std) = ($name::new(<$int>::MAX), std::sync::atomic::$name::new(<$int>::MAX));
            agree_with_std!(ours std; fetch_add 2, fetch_sub 3, fetch_max 9, fetch_min 6, fetch_xor 3,
                fetch_or 8, fetch_and 12, fetch_nand 4, swap 1);
            assert_eq!(ours.compare_exchange(0, 2, AcqRel, Acquire), Err(1));
            assert_eq!(ours.fetch_update(SeqCst, SeqCst, |n| Some(n + 1)), Ok(1));
            assert_eq!(ours.into_inner(), 2);
            // All ones is the least of the signed values here, and the greatest of the unsigned.
            let (ours, std) = ($name::new(!0), std::sync::atomic::$name::new(!0));
            agree_with_std!(ours std; fetch_min 5, fetch_nand 0, fetch_max 5, fetch_nand 0);
            assert_eq!(ours.compare_exchange(!0, 0, AcqRel, Acquire), Ok(!0));
        )*};
        ($ours:ident $std:ident; $($method:ident $value:literal),*) => {
            $(assert_eq!($ours.$method($value, AcqRel), $std.$method($value, AcqRel));)*
        };
    }
    agree_with_std!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
    agree_with_std!(AtomicI8: i8, AtomicI16: i16, AtomicI32: i32, AtomicI64: i64, AtomicIsize: isize);
    let flag = AtomicBool::new(true);
    assert!(flag.fetch_nand(true, Relaxed) && !flag.fetch_or(true, Relaxed) && flag.load(Relaxed));
    assert_eq!(
        (flag.compare_and_swap(true, false, AcqRel), flag.fetch_not(Relaxed)),
        (true, false)
    );
    let word = AtomicU64::new(4);
    assert_eq!([(); 2].map(|()| word.set_bits(3, 0, 1, AcqRel)), [Some(4), None]);
}

fn pointers() {
    let publish = |(pointer, data): &(AtomicPtr<Plain<u8>>, Plain<u8>)| {
        data.replace(7);
        pointer.store(std::ptr::from_ref(data).cast_mut(), Release);
    };
    let shared = beside((AtomicPtr::default(), Plain::new(0)), publish, |(pointer, data)| {
        let seen = pointer.load(Acquire);
        assert!(seen.is_null() || (std::ptr::eq(seen, data) && data.get() == 7));
    });
    let seen = shared.0.load(Relaxed);
    assert_eq!(shared.0.compare_exchange(seen, std::ptr::null_mut(), AcqRel, Acquire), Ok(seen));
}

fn mutex() {
    let count = |(mutex, locked): &(Mutex<u8>, Locked<u8>)| {
        *mutex.lock().unwrap() += 1;
        locked.with(|count| *count += 1);
    };
    let shared = beside((Mutex::new(0), Locked::new(0)), count, count);
    let guard = shared.0.try_lock().unwrap();
    assert!(shared.0.try_lock().is_err());
    assert_eq!((*guard, shared.1.with(|count| *count)), (2, 2));
}

fn rwlock() {
    let write = |lock: &RwLock<[u8; 2]>| *lock.write().unwrap() = [1, 1];
    let lock = beside(RwLock::new([0, 0]), write, |lock| {
        assert!(matches!(*lock.read().unwrap(), [0, 0] | [1, 1]));
    });
    let reader = lock.read().unwrap();
    assert!(lock.try_write().is_err() && *lock.try_read().unwrap() == *reader);
}

fn condvar() {
    let set = |(ready, changed): &(Mutex<bool>, Condvar)| {
        *ready.lock().unwrap() = true;
        changed.notify_one();
    };
    beside((Mutex::new(false), Condvar::new()), set, |(ready, changed)| {
        let waited = changed.wait_timeout_while(ready.lock().unwrap(), MOMENT, |ready| !*ready);
        let (guard, result) = waited.unwrap();
        assert_eq!(*guard, !result.timed_out());
        assert!(*changed.wait_while(guard, |ready| !*ready).unwrap());
    });
}

fn park() {
    let set = |(ready, sleeper): &(AtomicBool, thread::Thread)| {
        ready.store(true, Release);
        sleeper.unpark();
    };
    beside((AtomicBool::new(false), thread::current()), set, |(ready, _)| {
        while !ready.load(Acquire) {
            thread::park();
        }
    });
}

fn waker() {
    let wake = |(data, waker): &(Plain<u8>, std::task::Waker)| {
        data.replace(7);
        waker.wake_by_ref();
    };
    beside((Plain::new(0), thread::current().waker()), wake, |(data, _)| {
        assert!(Parker::current().park(Deadline::NEVER));
        assert_eq!(data.get(), 7);
    });
}

fn arc() {
    let ours = Arc::new(Plain::new(7));
    let (theirs, weak) = (Arc::clone(&ours), Arc::downgrade(&ours));
    assert_eq!(weak.upgrade().map(|third| Arc::strong_count(&third)), Some(3));
    let take = |arc: Arc<Plain<u8>>| {
        assert_eq!(arc.get(), 7);
        Arc::into_inner(arc).map_or(0, |last| last.replace(0))
    };
    let other = thread::spawn(move || take(theirs));
    assert_eq!(take(ours) + other.join().unwrap(), 7);
    assert!(weak.upgrade().is_none());
}

fn once() {
    let make = |(once, made): &(OnceLock<u8>, Plain<u8>)| {
        assert_eq!(*once.get_or_init(|| made.replace(1) + 7), 7);
    };
    let shared = beside((OnceLock::new(), Plain::new(0)), make, make);
    assert_eq!((shared.0.get(), shared.0.set(1)), (Some(&7), Err(1)));
}

fn locals() {
    struct Farewell(std::task::Waker);

    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.wake_by_ref();
        }
    }

    bagcheck_sync::thread_local! {
        static COUNT: Cell<u8> = Cell::new(0);
        static LAST: Cell<Option<Farewell>> = Cell::new(None);
    }
    let leave = |waker: &std::task::Waker| {
        assert_eq!(COUNT.replace(1), 0);
        LAST.set(Some(Farewell(waker.clone())));
    };
    beside(thread::current().waker(), leave, |_| assert_eq!(COUNT.replace(2), 0));
    // Only the other thread's destructor can end this.
    assert!(Parker::current().park(Deadline::NEVER));
}

#[test]
fn a_sleep_moves_the_clock() {
    on_engines(|| {
        let start = Instant::now();
        thread::sleep(MOMENT);
        assert!(start.elapsed() >= MOMENT);
    });
}

#[test]
fn the_clock_stands_still_in_loom_s_and_shuttle_s_own_models() {
    let sleep = || {
        let start = Instant::now();
        thread::sleep(MOMENT);
        assert_eq!(start.elapsed(), Duration::ZERO);
    };
    loom::model(sleep);
    shuttle::check_random(sleep, 1);
}
