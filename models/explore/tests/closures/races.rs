//! Weak memory, and data races.

use std::ptr::null_mut;

use bagcheck_explore::Failure::{DataRace, Panic};
use bagcheck_explore::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use bagcheck_explore::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
use bagcheck_explore::sync::cell::{Plain, UnsafeCell};
use bagcheck_explore::sync::{Arc, Condvar, Mutex, RwLock, mpsc, thread};
use bagcheck_explore::{Memory, Verdict};

use crate::{OnDrop, assert_failure, assert_verdict, both_ways, fails, has_outcomes, passes, race};

/// Runs `first` on one thread, and `second` on another if that sees a flag which is set afterwards.
pub(crate) fn in_turn(
    store: Ordering,
    load: Ordering,
    first: impl FnOnce() + Send,
    second: impl FnOnce(),
) {
    let flag = AtomicBool::new(false);
    let publish = || {
        first();
        flag.store(true, store);
    };
    race(publish, || flag.load(load).then(second));
}

fn pass_cell(store: Ordering, load: Ordering) {
    let cell = Plain::new(0);
    in_turn(store, load, || _ = cell.replace(1), || assert_eq!(cell.get(), 1));
}

#[test]
fn a_cell_is_passed_only_by_a_release_and_an_acquire() {
    passes(|| pass_cell(Release, Acquire));
    fails(DataRace, "reads a cell", || pass_cell(Relaxed, Acquire));
    fails(DataRace, "reads a cell", || pass_cell(Release, Relaxed));
}

#[test]
fn a_write_races_with_an_earlier_read() {
    fails(DataRace, "writes a cell", || {
        let cell = Plain::new(0);
        in_turn(Relaxed, Relaxed, || _ = cell.get(), || _ = cell.replace(1));
    });
}

#[test]
fn reads_do_not_race() {
    passes(|| {
        let cell = Plain::new(3);
        assert_eq!(race(|| cell.get(), || cell.get()), (3, 3));
    });
}

#[test]
fn a_thread_that_has_ended_still_races_until_it_is_joined() {
    fails(DataRace, "cell", || {
        let shared = Arc::new((Plain::new(0), AtomicBool::new(false)));
        let theirs = Arc::clone(&shared);
        thread::spawn(move || {
            theirs.0.replace(1);
            theirs.1.store(true, Relaxed);
        });
        while !shared.1.load(Relaxed) {}
        shared.0.get();
    });
}

#[test]
fn a_read_lock_does_not_guard_a_write() {
    fails(DataRace, "cell", || {
        let lock = RwLock::new(Plain::new(0));
        let write = || lock.read().unwrap().replace(1);
        race(write, write);
    });
}

#[test]
fn a_channel_orders_a_send_before_its_receive() {
    passes(|| {
        let (cell, (sender, receiver)) = (Plain::new(0), mpsc::channel());
        let send = || sender.send(cell.replace(1)).unwrap();
        race(send, || assert_eq!((receiver.recv(), cell.get()), (Ok(0), 1)));
    });
}

#[test]
fn a_channel_orders_a_send_before_the_drop_of_its_unread_message() {
    passes(|| {
        let (cell, (sender, receiver)) = (Plain::new(0), mpsc::channel());
        let send = || _ = (cell.replace(1), sender.send(OnDrop(|| assert_eq!(cell.get(), 1))));
        race(send, || drop(receiver));
    });
}

#[test]
fn two_senders_messages_arrive_in_every_order_that_keeps_each_one_s() {
    has_outcomes(&[123, 132, 312], || {
        let (sender, receiver) = mpsc::channel();
        let send = |digits: &[usize]| digits.iter().for_each(|&digit| sender.send(digit).unwrap());
        let receive = || receiver.iter().take(3).fold(0, |number, digit| 10 * number + digit);
        race(|| race(|| send(&[1, 2]), || send(&[3])), receive).1
    });
}

#[test]
fn a_channel_does_not_order_two_sends() {
    fails(DataRace, "cell", || {
        let (cell, (sender, _receiver)) = (Plain::new(0), mpsc::channel());
        let second = || {
            sender.send(0).unwrap();
            cell.get();
        };
        in_turn(Relaxed, Relaxed, || sender.send(cell.replace(1)).unwrap(), second);
    });
}

#[test]
fn a_condvar_does_not_order_two_notifications() {
    fails(DataRace, "cell", || {
        let (cell, condvar) = (Plain::new(0), Condvar::new());
        let write = || _ = (cell.replace(1), condvar.notify_one());
        in_turn(Relaxed, Relaxed, write, || _ = (condvar.notify_one(), cell.get()));
    });
}

#[test]
fn cloning_an_arc_orders_nothing() {
    fails(DataRace, "cell", || {
        let cell = Arc::new(Plain::new(0));
        let (write, read) = (|| _ = Arc::clone(&cell).replace(1), || _ = Arc::clone(&cell).get());
        in_turn(Relaxed, Relaxed, write, read);
    });
}

fn publish<T>(ordering: Ordering, make: fn() -> T, use_it: fn(&T)) {
    let slot = AtomicPtr::<T>::new(null_mut());
    let publish = || slot.store(Box::into_raw(Box::new(make())), ordering);
    // SAFETY: it is null, or a box that is freed only below.
    race(publish, || unsafe { slot.load(Acquire).as_ref() }.map(use_it));
    // SAFETY: it is from `into_raw`, and the other thread has ended.
    drop(unsafe { Box::from_raw(slot.into_inner()) });
}

#[test]
fn a_new_object_must_be_published_with_a_release() {
    passes(|| publish(Release, || AtomicUsize::new(1), |it| assert_eq!(it.load(Relaxed), 1)));
    fails(DataRace, "", || publish(Relaxed, || AtomicUsize::new(1), |it| _ = it.load(SeqCst)));
    fails(DataRace, "", || publish(Relaxed, || UnsafeCell::new(1), |it| it.with(|_| ())));
    fails(DataRace, "", || publish(Relaxed, || Mutex::new(1), |it| drop(it.lock())));
    fails(DataRace, "", || publish(Relaxed, || Arc::new(1), |it| drop(Arc::clone(it))));
}

fn unsync_load(atomic: &AtomicUsize) {
    // SAFETY: a model's threads take turns, and the model is what checks for a race.
    unsafe { atomic.unsync_load() };
}

fn store_then_unsync_load(ordering: Ordering) {
    let atomic = AtomicUsize::new(0);
    in_turn(ordering, Acquire, || atomic.store(1, SeqCst), || unsync_load(&atomic));
}

#[test]
fn unsync_load_races_with_a_store_but_not_with_a_load() {
    passes(|| store_then_unsync_load(Release));
    fails(DataRace, "atomic", || store_then_unsync_load(Relaxed));
    fails(DataRace, "atomic", || {
        let atomic = AtomicUsize::new(0);
        in_turn(Relaxed, Relaxed, || unsync_load(&atomic), || atomic.store(1, SeqCst));
    });
    passes(|| {
        let atomic = AtomicUsize::new(0);
        race(|| atomic.load(Relaxed), || unsync_load(&atomic));
    });
}

fn load_then_with_mut(ordering: Ordering) {
    let mut atomic = AtomicUsize::new(0);
    let shared = std::sync::atomic::AtomicPtr::new(&raw mut atomic);
    // SAFETY: the flag keeps the two uses apart in time.
    let atomic = || unsafe { &mut *shared.load(Relaxed) };
    in_turn(ordering, Acquire, || _ = atomic().load(Relaxed), || atomic().with_mut(|it| *it = 1));
}

#[test]
fn with_mut_races_even_with_a_load() {
    passes(|| load_then_with_mut(Release));
    fails(DataRace, "atomic", || load_then_with_mut(Relaxed));
}

/// Each thread sets its own flag and reads the other's. The result has a digit for each.
fn store_buffering(store: Ordering, between: fn(), load: Ordering) -> usize {
    let flags = [AtomicUsize::new(0), AtomicUsize::new(0)];
    let side = |me: usize| {
        flags[me].store(1, store);
        between();
        flags[1 - me].load(load)
    };
    let (tens, units) = race(|| side(0), || side(1));
    10 * tens + units
}

#[test]
fn stores_are_buffered_unless_seq_cst_forbids_it() {
    has_outcomes(&[0, 1, 10, 11], || store_buffering(Release, || {}, Acquire));
    has_outcomes(&[0, 1, 10, 11], || store_buffering(Release, thread::yield_now, Acquire));
    has_outcomes(&[1, 10, 11], || store_buffering(SeqCst, || {}, SeqCst));
    has_outcomes(&[1, 10, 11], || store_buffering(Relaxed, || fence(SeqCst), Relaxed));
}

#[test]
fn the_verdict_names_its_memory_model() {
    for builder in both_ways() {
        let closure = || assert_ne!(store_buffering(Relaxed, || {}, Relaxed), 0);
        assert_failure(&builder.run(closure).unwrap(), Panic, "assertion");
        let report = builder.memory(Memory::Sc).run(closure).unwrap();
        assert_verdict(&report, Verdict::Exhausted);
        assert!(report.scope.contains("under sc memory"), "{report}");
    }
}

#[test]
fn a_race_is_found_under_sequential_consistency_too() {
    for builder in both_ways() {
        let report = builder.memory(Memory::Sc).run(|| {
            let cell = Plain::new(0);
            race(|| cell.replace(1), || cell.get());
        });
        assert_failure(&report.unwrap(), DataRace, "cell");
    }
}

/// One thread writes this many atomics, and another then looks at each.
fn unseen_writes(count: usize, ordering: Ordering) {
    let atomics = Vec::from_iter((0..count).map(|_| AtomicBool::new(false)));
    let write = || atomics.iter().for_each(|atomic| atomic.store(true, Relaxed));
    let read = || assert!(atomics.iter().all(|atomic| atomic.load(Relaxed)), "stale");
    in_turn(ordering, Acquire, write, read);
}

#[test]
fn more_than_63_events_may_be_unseen() {
    passes(|| unseen_writes(70, Release));
    fails(Panic, "stale", || unseen_writes(70, Relaxed));
}

#[test]
fn more_than_255_events_may_be_unseen() {
    passes(|| unseen_writes(260, Release));
    fails(Panic, "stale", || unseen_writes(260, Relaxed));
}

#[test]
fn the_oldest_of_many_writes_can_still_be_read() {
    fails(Panic, "the oldest", || {
        let atomic = AtomicUsize::new(0);
        let write = || (1..=100).for_each(|value| atomic.store(value, Relaxed));
        in_turn(Relaxed, Relaxed, write, || assert!(atomic.load(Relaxed) != 0, "the oldest"));
    });
}

#[test]
fn a_read_lasts_until_its_closure_returns() {
    struct Shared(bagcheck_explore::sync::cell::UnsafeCell<u8>, bagcheck_explore::sync::Mutex<()>);
    // SAFETY: no pointer is ever followed.
    unsafe impl Sync for Shared {}

    fn read_beside_a_writer(unlocks_early: bool) {
        let shared = &Shared(0.into(), ().into());
        let write = || shared.1.lock().map(|_guard| shared.0.with_mut(drop)).is_ok();
        race(write, || {
            let mut guard = Some(shared.1.lock());
            shared.0.with(|_| drop(guard.take_if(|_| unlocks_early)));
        });
    }
    passes(|| read_beside_a_writer(false));
    fails(bagcheck_explore::Failure::DataRace, "a cell", || read_beside_a_writer(true));
}
