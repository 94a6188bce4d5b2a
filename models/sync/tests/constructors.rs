//! Constructors are `const`, statics start afresh, and what a thread makes is still seen being made.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod common;

use std::panic::catch_unwind;

use bagcheck::{Error, Model, Property};
use bagcheck_sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use bagcheck_sync::atomic::{AtomicPtr, AtomicU8};
use bagcheck_sync::cell::Plain;
use bagcheck_sync::{Barrier, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, engine, thread};

use self::common::{LOOM, SC, SHUTTLE, WEAK, broken, limits, model, passes_on, results, run};

fn twice(body: impl Fn() + Sync) {
    thread::scope(|scope| {
        scope.spawn(&body);
        body();
    });
}

#[test]
fn constructors_are_seen() {
    assert!(engine::constructors_are_seen());
}

#[test]
fn atomics_and_locks_start_afresh() {
    static COUNT: AtomicU8 = AtomicU8::new(1);
    static LIST: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    static TOTAL: RwLock<u8> = RwLock::new(1);
    passes_on(&[SC, WEAK, SHUTTLE], || {
        twice(|| {
            LIST.lock().unwrap().push(COUNT.fetch_add(1, Relaxed));
            *TOTAL.write().unwrap() += 1;
        });
        assert_eq!((LIST.lock().unwrap().iter().sum::<u8>(), *TOTAL.read().unwrap()), (3, 3));
    });
    assert_eq!(COUNT.load(Relaxed), 1);
}

#[test]
fn initialisers_run_again() {
    static RUNS: Plain<u8> = Plain::new(0);
    static ONCE: Once = Once::new();
    static LOCK: OnceLock<u8> = OnceLock::new();
    static LAZY: LazyLock<u8> = LazyLock::new(count);

    fn count() -> u8 {
        RUNS.replace(RUNS.get() + 1)
    }

    passes_on(&[SC, WEAK, SHUTTLE], || {
        assert!(!ONCE.is_completed() && LOCK.get().is_none() && LazyLock::get(&LAZY).is_none());
        twice(|| {
            ONCE.call_once(|| assert_eq!(count(), 0));
            assert_eq!((*LOCK.get_or_init(count), *LAZY), (1, 2));
        });
        assert_eq!(RUNS.get(), 3);
    });
}

#[test]
fn threads_wait_on_statics() {
    static BARRIER: Barrier = Barrier::new(2);
    static ARRIVED: (Mutex<u8>, Condvar) = (Mutex::new(0), Condvar::new());
    passes_on(&[SC, WEAK, SHUTTLE], || {
        twice(|| {
            let mut arrived = ARRIVED.0.lock().unwrap();
            *arrived += 1;
            ARRIVED.1.notify_one();
            drop(ARRIVED.1.wait_while(arrived, |arrived| *arrived != 2));
            BARRIER.wait();
        });
    });
}

#[test]
fn a_race_on_a_static_is_found() {
    static COUNT: AtomicU8 = AtomicU8::new(0);
    static NOTE: Plain<u8> = Plain::new(0);
    let lose_an_update = || {
        twice(|| COUNT.store(COUNT.load(Relaxed) + 1, Relaxed));
        COUNT.load(Relaxed).into()
    };
    assert_eq!(results(WEAK, lose_an_update), [1, 2].into());
    assert_eq!(broken(WEAK, || twice(|| _ = NOTE.replace(1))), Some(Property::DataRace));
}

#[test]
fn models_side_by_side_have_their_own() {
    static OWNER: AtomicU8 = AtomicU8::new(0);
    static BOTH: std::sync::Barrier = std::sync::Barrier::new(2);
    let claim = |me: u8| {
        let once = bagcheck::Engine::Shuttle(bagcheck::Scheduler::Random { runs: 1 });
        results(once, move || {
            OWNER.store(me, Relaxed);
            BOTH.wait();
            OWNER.load(Relaxed).into()
        })
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| claim(1));
        assert_eq!((claim(2), other.join().unwrap()), ([2].into(), [1].into()));
    });
}

#[test]
fn a_static_is_one_object_under_any_type() {
    static PAIR: Mutex<[AtomicU8; 2]> = Mutex::new([AtomicU8::new(1), AtomicU8::new(2)]);
    passes_on(&[SC, SHUTTLE], || {
        let slice: &Mutex<[AtomicU8]> = &PAIR;
        assert_eq!(slice.lock().unwrap()[1].swap(3, Relaxed), 2);
        assert_eq!(PAIR.lock().unwrap()[1].load(Relaxed), 3);
    });
}

#[test]
fn each_use_of_a_constant_is_a_new_object() {
    passes_on(&[SC, WEAK, SHUTTLE], || {
        let slots = [const { AtomicU8::new(1) }; 2];
        slots[0].store(2, Relaxed);
        twice(|| assert_eq!(slots[1].load(Relaxed), 1));
    });
}

#[test]
fn a_static_can_be_borrowed_mutably_and_overwritten() {
    #[repr(u8)]
    enum Either {
        Number(Mutex<usize>),
        Text(Mutex<&'static str>),
    }

    static EITHER: std::sync::Mutex<Either> = std::sync::Mutex::new(Either::Number(Mutex::new(1)));
    let mut either = EITHER.lock().unwrap();
    let Either::Number(number) = &mut *either else { unreachable!() };
    *number.get_mut().unwrap() += 1;
    assert_eq!(*number.lock().unwrap(), 2);
    *either = const { Either::Text(Mutex::new("one")) };
    let Either::Text(text) = &*either else { unreachable!() };
    assert_eq!(*text.lock().unwrap(), "one");
}

#[test]
fn the_run_knows_whether_a_static_may_own_something() {
    static FLAT: (RwLock<u8>, Condvar) = (RwLock::new(0), Condvar::new());
    static OWNING: OnceLock<String> = OnceLock::new();
    passes_on(&[SC, SHUTTLE], || {
        drop(FLAT.0.read());
        FLAT.1.notify_all();
        assert!(!engine::current().statics().any_has_destructor());
        OWNING.get();
        assert!(engine::current().statics().any_has_destructor());
    });
}

#[test]
fn loom_checks_a_static_only_if_it_is_used_before_the_race() {
    static COUNT: AtomicU8 = AtomicU8::new(0);
    let add = || u64::from(COUNT.fetch_add(1, Relaxed));
    assert!(matches!(LOOM.run(&model(add), &limits()), Err(Error::Unsupported(_))));
    let used_early = Model::program(add, vec![0, 1], move |_, _| vec![add()], |_| vec![]);
    assert_eq!(run(LOOM, &used_early).outcomes.len(), 2);
}

#[test]
fn a_static_panics_in_loom_s_own_model() {
    static COUNT: AtomicU8 = AtomicU8::new(0);
    loom::model(|| {
        let panic = catch_unwind(|| COUNT.load(Relaxed)).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("cannot start afresh"));
    });
}

#[test]
#[allow(unsafe_code)]
fn a_relaxed_publication_of_a_new_atomic_is_a_data_race() {
    let publish = |ordering: Ordering| {
        move || {
            let slot = AtomicPtr::<AtomicU8>::default();
            thread::scope(|scope| {
                scope.spawn(|| slot.store(Box::leak(Box::new(AtomicU8::new(1))), ordering));
                // SAFETY: it is never freed, and these engines run one thread at a time.
                if let Some(published) = unsafe { slot.load(Acquire).as_ref() } {
                    published.load(Relaxed);
                }
            });
        }
    };
    for engine in [WEAK, LOOM] {
        assert_eq!(broken(engine, publish(Relaxed)), Some(Property::DataRace), "{engine}");
        assert_eq!(broken(engine, publish(Release)), None, "{engine}");
    }
}
