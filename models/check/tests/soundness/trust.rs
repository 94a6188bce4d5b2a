//! What histories take on trust. A subject that breaks it gets an error from them, and a true
//! verdict from the bytes in memory.

use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;

use bagcheck::explore::{Reduction, Tuning};
use bagcheck::sync::atomic::{AtomicPtr, AtomicU64};
use bagcheck::sync::narrow::Locked;
use bagcheck::sync::{Mutex, thread};
use bagcheck::{Adapter, Engine, Error, Limits, Memory, Model, Property, Report, Scheduler};

use crate::subject::{PARTIAL_IDENTIFY, Slots};
use crate::{MEMORIES, assert_breaks, assert_returns, explore, limits, returns, threads};

fn by_histories(model: &Model, memory: Memory) -> Result<Report, Error> {
    let tuning = Tuning { without: vec![Reduction::Contents], ..Tuning::default() };
    Engine::Explore(memory).run(model, &Limits { tuning, ..limits() })
}

#[track_caller]
fn assert_hidden_state(model: &Model) {
    for memory in MEMORIES {
        let result = by_histories(model, memory);
        assert!(matches!(result, Err(Error::HiddenState(_))), "{memory}: {result:?}");
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

#[test]
fn a_std_atomic() {
    let setup = || (AtomicU64::new(0), std::sync::atomic::AtomicU64::new(0));
    let model = threads(2, setup, |(_, hidden), _| hidden.fetch_add(1, Relaxed));
    assert_hidden_state(&model);
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn a_static_that_outlives_the_run() {
    static RUNS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    let count = |word: &AtomicU64, _| word.swap(RUNS.fetch_add(1, Relaxed), Relaxed);
    assert_hidden_state(&threads(1, AtomicU64::default, count));
}

#[test]
fn a_std_thread_local() {
    std::thread_local!(static HINT: Cell<u64> = const { Cell::new(0) });
    let model = threads(2, AtomicU64::default, |word, _| word.swap(HINT.replace(1), Relaxed));
    // The threads would share it, whichever way states were named.
    let result = Engine::Explore(Memory::Sc).run(&model, &limits());
    assert!(matches!(result, Err(Error::HiddenState(_))), "{result:?}");
}

struct HalfHashed(u64, u64);

impl Hash for HalfHashed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

#[test]
fn a_partial_hash_of_a_lock_s_contents() {
    let setup = || Mutex::hashed(HalfHashed(0, 0));
    let model = threads(2, setup, |mutex, _| std::mem::replace(&mut mutex.lock().unwrap().1, 1));
    assert_hidden_state(&model);
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn a_partial_hash_of_a_closure_s_result() {
    let take = |value: &mut u64| HalfHashed(0, std::mem::replace(value, 1));
    assert_hidden_state(&threads(
        2,
        || Locked::new(0),
        move |locked, _| locked.with(take).1 + locked.with(|_| 0),
    ));
}

#[test]
fn a_partial_identify() {
    let adapter = Adapter::of::<Slots<PARTIAL_IDENTIFY>>("partial");
    let scenario = adapter.scenario("2x borrow requite", 1).unwrap();
    assert_hidden_state(&adapter.model(&scenario.into(), false));
}

#[test]
fn hashing_a_thread_s_id() {
    let model = threads(2, AtomicU64::default, |_, _| hash(thread::current().id()) % 2);
    assert_eq!(by_histories(&model, Memory::Sc).err(), Some(Error::ThreadIdentity));
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn printing_a_thread_s_id() {
    let name = |_: &AtomicU64, _: &u8| vec![hash(format!("{:?}", thread::current().id()))];
    let model = Model::program(AtomicU64::default, vec![0, 0], name, |_| vec![]);
    assert_eq!(by_histories(&model, Memory::Sc).err(), Some(Error::ThreadIdentity));
}

#[test]
fn hashing_std_s_thread_id() {
    assert_hidden_state(&threads(2, AtomicU64::default, |_, _| hash(std::thread::current().id())));
}

#[test]
fn comparing_thread_ids_is_fine() {
    let claim = |owner: &Mutex<Option<_>>, _: &u8| {
        let me = thread::current().id();
        *owner.lock().unwrap() = Some(me);
        vec![(*owner.lock().unwrap() == Some(me)).into()]
    };
    for setup in [|| Mutex::new(None), || Mutex::hashed(None)] {
        let model = Model::program(setup, vec![0, 0], claim, |_| vec![]);
        assert_eq!(returns(&explore(&model, Memory::Sc), 0), [0, 1]);
    }
}

#[test]
fn a_fault_in_std_s_own_state_on_a_rare_schedule_is_reported() {
    let setup = || (<[AtomicU64; 3]>::default(), std::sync::Mutex::new(false));
    let model = threads(3, setup, |([level, own, other], is_busy), me| {
        match me {
            0 => (1..=9).for_each(|next| level.store(next, Relaxed)),
            1 if level.load(Relaxed) == 6 && level.load(Relaxed) == 7 => (0..20).for_each(|turn| {
                *is_busy.lock().unwrap() = turn < 19;
                own.store(turn, Relaxed);
            }),
            1 => {}
            _ => {
                other.store(1, Relaxed);
                let is_busy = *is_busy.lock().unwrap();
                assert!(!is_busy);
            }
        }
        0
    });
    assert_breaks(&model, Some(Property::Panic));
}

#[test]
fn an_address_with_a_tag_in_it() {
    let setup = || {
        let mut node = Box::new(0_u64);
        (AtomicPtr::new(&raw mut *node), node)
    };
    let model = threads(2, setup, |(head, _), _| {
        let marked = head.load(Relaxed).map_addr(|address| address | 1);
        (head.swap(marked, Relaxed).addr() & 1) as u64
    });
    assert_returns(&model, 0, &[0, 1]);
}

#[test]
fn nothing_instrumented() {
    let model = threads(2, || std::sync::Mutex::new(0), |mutex, _| *mutex.lock().unwrap());
    let (loom, shuttle) =
        (Engine::Loom { bound: None }, Engine::Shuttle(Scheduler::Random { runs: 5 }));
    for engine in MEMORIES.map(Engine::Explore).into_iter().chain([loom, shuttle]) {
        assert_eq!(engine.run(&model, &limits()).err(), Some(Error::NotInstrumented), "{engine}");
    }
}
