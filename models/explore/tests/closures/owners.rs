//! Dropping an object, `into_inner` and `get_mut` are plain writes.

use bagcheck_explore::Failure::DataRace;
use bagcheck_explore::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use bagcheck_explore::sync::atomic::{AtomicBool, AtomicUsize};
use bagcheck_explore::sync::cell::{Plain, UnsafeCell};
use bagcheck_explore::sync::{Arc, Condvar, Mutex, OnceLock, RwLock, thread};
use bagcheck_explore::{Memory, Verdict};

use crate::races::in_turn;
use crate::{assert_failure, assert_verdict, both_ways, fails, passes, race};

/// An object that two threads reach with nothing to order them.
struct Exposed<T>(std::cell::UnsafeCell<Option<T>>);

// SAFETY: a model's threads take turns, and the model is what checks for a race.
unsafe impl<T> Sync for Exposed<T> {}

impl<T> Exposed<T> {
    fn new(object: T) -> Self {
        Self(Some(object).into())
    }

    #[allow(clippy::mut_from_ref)]
    fn place(&self) -> &mut Option<T> {
        // SAFETY: as above.
        unsafe { &mut *self.0.get() }
    }

    fn get(&self) -> &T {
        self.place().as_ref().unwrap()
    }
}

fn share_then_own<T>(ordering: Ordering, object: T, share: fn(&T), own: fn(&mut Option<T>)) {
    let object = Exposed::new(object);
    in_turn(ordering, Acquire, || share(object.get()), || own(object.place()));
}

/// Each use as an owner must be ordered after the shared use.
macro_rules! are_writes {
    ($($name:ident: $object:expr, $share:expr, $words:literal, [$($own:expr),*];)*) => {$(
        #[test]
        fn $name() {
            passes(|| share_then_own(Release, $object, $share, |it| *it = None));
            fails(DataRace, $words, || share_then_own(Relaxed, $object, $share, |it| *it = None));
            $(
                passes(|| share_then_own(Release, $object, $share, $own));
                fails(DataRace, $words, || share_then_own(Relaxed, $object, $share, $own));
            )*
        }
    )*};
}

are_writes! {
    of_a_cell: UnsafeCell::new(1), |it| it.with(|_| ()), "cell",
        [|it| _ = it.take().unwrap().into_inner(), |it| _ = it.as_mut().unwrap().get_mut()];
    of_an_atomic: AtomicUsize::new(1), |it| _ = it.load(SeqCst), "atomic",
        [|it| _ = it.take().unwrap().into_inner(), |it| _ = it.as_mut().unwrap().get_mut()];
    of_a_constant: const { AtomicUsize::new(1) }, |it| _ = it.load(SeqCst), "atomic", [];
    of_a_mutex: Mutex::new(1), |it| drop(it.lock()), "lock",
        [|it| _ = it.take().unwrap().into_inner(), |it| _ = it.as_mut().unwrap().get_mut()];
    of_a_read_write_lock: RwLock::new(1), |it| drop(it.read()), "",
        [|it| _ = it.take().unwrap().into_inner(), |it| _ = it.as_mut().unwrap().get_mut()];
    of_a_once_lock: OnceLock::<u8>::new(), |it| _ = it.get(), "atomic",
        [|it| _ = it.take().unwrap().into_inner(), |it| _ = it.as_mut().unwrap().get_mut()];
    of_a_condvar: Condvar::new(), Condvar::notify_one, "lock", [];
}

fn own_then_share<T>(ordering: Ordering, object: T, own: fn(&mut T), share: fn(&T)) {
    let object = Exposed::new(object);
    in_turn(ordering, Acquire, || own(object.place().as_mut().unwrap()), || share(object.get()));
}

#[test]
fn a_later_use_must_be_ordered_after_get_mut() {
    fn atomic(ordering: Ordering) {
        let load = |it: &AtomicUsize| assert_eq!(it.load(SeqCst), 2);
        own_then_share(ordering, AtomicUsize::new(1), |it| *it.get_mut() = 2, load);
    }
    fn mutex(ordering: Ordering) {
        let lock = |it: &Mutex<u8>| assert_eq!(*it.lock().unwrap(), 2);
        own_then_share(ordering, Mutex::new(1), |it| *it.get_mut().unwrap() = 2, lock);
    }
    passes(|| atomic(Release));
    fails(DataRace, "atomic", || atomic(Relaxed));
    passes(|| mutex(Release));
    fails(DataRace, "lock", || mutex(Relaxed));
}

#[test]
fn the_last_owner_of_an_arc_may_drop_what_others_used() {
    passes(|| {
        let ours = Arc::new((AtomicUsize::new(0), Mutex::new(0), Plain::new(0), Condvar::new()));
        let theirs = Arc::clone(&ours);
        thread::spawn(move || {
            (theirs.0.load(Relaxed), drop(theirs.1.lock()), theirs.2.get(), theirs.3.notify_all())
        });
        ours.0.store(1, Relaxed);
    });
}

/// The other thread says that it is done just before it unlocks, or just after.
fn drop_a_mutex(is_early: bool) {
    let (mutex, is_done) = (Exposed::new(Mutex::new(())), AtomicBool::new(false));
    let finish = || {
        let guard = Some(mutex.get().lock()).filter(|_| is_early);
        is_done.store(true, SeqCst);
        drop(guard);
    };
    race(finish, || is_done.load(SeqCst).then(|| *mutex.place() = None));
}

#[test]
fn an_unlock_is_a_use_under_either_memory_model() {
    for memory in [Memory::Sc, Memory::Weak] {
        for builder in both_ways().map(|builder| builder.memory(memory)) {
            assert_verdict(&builder.run(|| drop_a_mutex(false)).unwrap(), Verdict::Exhausted);
            assert_failure(&builder.run(|| drop_a_mutex(true)).unwrap(), DataRace, "drop");
        }
    }
}
