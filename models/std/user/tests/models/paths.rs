//! Each way of naming a primitive reaches the model's.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::{Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, mpsc};
use std::thread;

use bagcheck::sync::cell::Plain;
use bagcheck_std_user::{SpinLock, locks_taken};

use super::*;

macro_rules! lost_updates {
    ($($test:ident: $atomic:ty;)*) => {$(
        #[test]
        fn $test() {
            let sums = outcomes(|| {
                let sum = <$atomic>::new(0);
                twice(|| sum.store(sum.load(SeqCst) + 1, SeqCst));
                sum.into_inner()
            });
            assert_eq!(sums, [1, 2]);
        }
    )*};
}

lost_updates! {
    an_atomic_of_std_is_seen: std::sync::atomic::AtomicU8;
    an_atomic_of_core_is_seen: core::sync::atomic::AtomicI64;
    a_global_path_to_std_is_seen: ::std::sync::atomic::AtomicUsize;
    a_global_path_to_core_is_seen: ::core::sync::atomic::AtomicU32;
}

#[test]
fn a_crate_without_std_is_seen() {
    fn count(opening: core::sync::atomic::Ordering) {
        let (lock, total) = (SpinLock::default(), Plain::new(0));
        twice(|| {
            lock.with(opening, || _ = total.replace(total.get() + 1));
            assert_eq!(locks_taken(), 1);
        });
        assert_eq!(total.get(), 2);
    }
    passes(|| count(Release));
    fails(Failure::DataRace, || count(Relaxed));
}

#[test]
fn each_thread_has_its_own_locals() {
    thread_local!(static BY_PRELUDE: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
    std::thread_local!(static BY_PATH: std::cell::RefCell<u8> = 0.into());
    passes(|| assert_eq!(twice(|| (BY_PRELUDE.replace(1), BY_PATH.replace(1))), [(0, 0); 2]));
}

#[test]
fn a_static_that_guards_a_first_use_starts_afresh() {
    fails(Failure::DataRace, || {
        static IS_FILLED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        let table = Plain::new(0);
        twice(|| {
            if !IS_FILLED.load(SeqCst) {
                table.replace(1);
                IS_FILLED.store(true, SeqCst);
            }
        });
    });
    passes(|| {
        static FILL: Once = Once::new();
        let table = Plain::new(0);
        twice(|| {
            FILL.call_once(|| _ = table.replace(1));
            assert_eq!(table.get(), 1);
        });
    });
}

#[test]
fn locks_and_channels_are_seen() {
    static LOG: LazyLock<RwLock<Vec<bool>>> = LazyLock::new(RwLock::default);
    static FIRST: OnceLock<bool> = OnceLock::new();
    let orders = outcomes(|| {
        let main = thread::current().id();
        twice(|| {
            let is_main = thread::current().id() == main;
            FIRST.get_or_init(|| is_main);
            LOG.write().unwrap().push(is_main);
        });
        (FIRST.get().copied(), LOG.read().unwrap().clone())
    });
    assert_eq!(orders.len(), 4, "{orders:?}");

    fails(Failure::Deadlock, || {
        drop(Condvar::new().wait_while(Mutex::new(()).lock().unwrap(), |_| true))
    });
    let received = outcomes(|| {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(1));
        receiver.try_recv().ok()
    });
    assert_eq!(received, [None, Some(1)]);
}

#[test]
fn a_pass_says_what_is_unseen() {
    let report = Builder::new().run(|| _ = twice(|| ())).unwrap().to_string();
    assert!(report.contains("Not seen: races on Cell and UnsafeCell"), "{report}");
}

#[test]
fn outside_a_model_threads_and_clocks_are_real() {
    let ids = twice(|| std::real::thread::current().id());
    assert_ne!(ids[0], ids[1]);
    let (before, now) = (std::real::time::SystemTime::now(), std::time::SystemTime::now());
    assert!(now.duration_since(before).unwrap().as_secs() < 60);

    assert_eq!(
        thread::available_parallelism().ok(),
        std::real::thread::available_parallelism().ok()
    );
}
