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

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn so_may_the_last_owner_of_std_s_arc() {
    struct Shared(Vec<AtomicUsize>, Mutex<u8>, Plain<u8>);

    impl Drop for Shared {
        fn drop(&mut self) {
            assert_eq!(*self.1.get_mut().unwrap(), 2);
        }
    }

    fn share() -> std::sync::Arc<Shared> {
        let work = |it: &Shared| (*it.1.lock().unwrap() += 1, it.0[0].swap(1, Relaxed), it.2.get());
        let ours = std::sync::Arc::new(Shared(vec![0.into()], Mutex::new(0), Plain::new(0)));
        let theirs = std::sync::Arc::clone(&ours);
        thread::spawn(move || work(&theirs));
        work(&ours);
        ours
    }
    // By histories, a destructor that takes steps cannot depend on std's count.
    if crate::HAS_FAST_WAY {
        assert_verdict(&crate::Builder::new().run(|| drop(share())).unwrap(), Verdict::Exhausted);
    }
    passes(|| {
        let ours = std::sync::Arc::new((vec![AtomicUsize::new(0)], Mutex::new(0), Plain::new(0)));
        let theirs = std::sync::Arc::clone(&ours);
        thread::spawn(move || {
            (drop(theirs.1.lock()), theirs.0[0].swap(1, Relaxed), theirs.2.get())
        });
        ours.0[0].swap(2, Relaxed);
    });
    fails(DataRace, "drops a cell", || {
        drop(std::sync::Arc::new(Plain::new(0)));
        share_then_own(Relaxed, Plain::new(0), |it| _ = it.get(), |it| *it = None);
    });
}
