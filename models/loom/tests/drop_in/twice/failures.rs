//! Wrong models, which both must fail with the words that a `should_panic` would look for.

use std::future::{pending, poll_fn};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize as StdAtomicUsize;
use std::task::Poll;

use super::loom;
use super::loom::alloc::{Layout, Track};
use super::loom::cell::{Cell, UnsafeCell};
use super::loom::future::{AtomicWaker, block_on};
use super::loom::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use super::loom::sync::atomic::{AtomicBool, AtomicUsize};
use super::loom::sync::{Arc, Condvar, Mutex, Notify, RwLock, mpsc};
use super::loom::thread;
use super::support::{race, read, write};
use crate::child::Child;

const RACE: &str = "Causality violation";

/// It is run in a child, since loom often aborts after a failure.
#[track_caller]
fn fails<F: Fn() + Send + Sync + 'static>(words: &str, model: F) {
    let Some(child) = Child::named_after::<F>(|| loom::model(model)) else { return };
    child.run(&[("RUST_TEST_NOCAPTURE", "1")]).fails().says(words);
    child.run(&[("BAGCHECK_WITHOUT", "contents")]).fails();
}

fn flagged_cell() -> (UnsafeCell<u8>, AtomicBool) {
    (UnsafeCell::new(0), AtomicBool::new(false))
}

#[test]
fn a_lost_update() {
    fails("an update is lost", || {
        let add = |sum: &AtomicUsize| {
            let old = sum.load(SeqCst);
            sum.store(old + 1, SeqCst);
            old
        };
        assert!(race(AtomicUsize::new(0), add, add) != (0, 0), "an update is lost");
    });
}

#[test]
fn a_stale_read() {
    fails("stale", || {
        let publish = |both: &[AtomicBool; 2]| both.iter().for_each(|it| it.store(true, Relaxed));
        race(Default::default(), publish, |[data, ready]| {
            assert!(!ready.load(Acquire) || data.load(Relaxed), "stale");
        });
    });
}

#[test]
fn a_relaxed_publication() {
    fails(RACE, || {
        let publish =
            |(cell, ready): &(_, AtomicBool)| _ = (write(cell), ready.store(true, Relaxed));
        race(flagged_cell(), publish, |(cell, ready)| once_set(ready, || _ = read(cell)));
    });
}

/// Waits for the flag, and then acts.
fn once_set(flag: &AtomicBool, then: impl FnOnce()) {
    while !flag.load(Acquire) {
        thread::yield_now();
    }
    then();
}

#[test]
fn a_write_that_goes_on_after_its_release() {
    fails("", || {
        let publish = |(cell, ready): &(UnsafeCell<u8>, AtomicBool)| {
            let source = UnsafeCell::new(1);
            cell.with_mut(|value| {
                ready.store(true, Release);
                // SAFETY: a model's threads take turns.
                unsafe { *value = read(&source) };
            });
        };
        race(flagged_cell(), publish, |(cell, ready)| once_set(ready, || _ = read(cell)));
    });
}

#[test]
fn a_read_that_goes_on_after_its_release() {
    fails("", || {
        let lend = |(cell, done): &(UnsafeCell<u8>, AtomicBool)| {
            let (own, _reading) = (AtomicUsize::new(0), cell.get());
            done.store(true, Release);
            own.fetch_add(1, Relaxed);
        };
        race(flagged_cell(), lend, |(cell, done)| once_set(done, || write(cell)));
    });
}

#[test]
fn a_write_during_a_read_on_one_thread() {
    fails("currently reading from cell", || {
        let cell = UnsafeCell::new(0);
        cell.with(|_| write(&cell));
    });
}

#[test]
fn a_shared_cell() {
    fails(RACE, || _ = race(Cell::new(0), |cell| cell.set(1), Cell::get));
}

#[test]
fn an_unsync_load_beside_a_store() {
    fails(RACE, || {
        // SAFETY: a model's threads take turns.
        race(AtomicUsize::new(0), |it| it.store(1, SeqCst), |it| unsafe { it.unsync_load() });
    });
}

#[test]
fn a_write_under_a_read_lock() {
    fails(RACE, || {
        let add = |lock: &RwLock<UnsafeCell<u8>>| {
            let cell = lock.read().unwrap();
            thread::yield_now();
            write(&cell);
        };
        race(RwLock::new(UnsafeCell::new(0)), add, add);
    });
}

#[test]
fn a_receive_does_not_order_a_later_send() {
    fails(RACE, || {
        let (sender, receiver) = mpsc::channel();
        sender.send(()).unwrap();
        let receive = move |(cell, done): &(_, AtomicBool)| {
            write(cell);
            receiver.recv().unwrap();
            done.store(true, Relaxed);
            receiver.recv().unwrap();
        };
        race(flagged_cell(), receive, |(cell, done)| {
            once_set(done, || _ = (sender.send(()), read(cell)));
        });
    });
}

#[test]
fn a_section_that_is_not_exclusive_and_is_watched_by_std_s_atomic() {
    fails("both are inside", || {
        let enter = |(taken, inside): &(AtomicBool, StdAtomicUsize)| {
            if !taken.load(SeqCst) {
                taken.store(true, SeqCst);
                assert!(inside.fetch_add(1, SeqCst) == 0, "both are inside");
                thread::yield_now();
                inside.fetch_sub(1, SeqCst);
            }
        };
        race(Default::default(), enter, enter);
    });
}

#[test]
fn a_lost_update_of_std_s_atomic_across_a_yield() {
    fails("an update is lost", || {
        let add = |sum: &StdAtomicUsize| {
            let old = sum.load(SeqCst);
            thread::yield_now();
            sum.store(old + 1, SeqCst);
            old
        };
        assert!(race(StdAtomicUsize::new(0), add, add) != (0, 0), "an update is lost");
    });
}

#[test]
fn a_spin_on_std_s_atomic_and_then_a_bug() {
    fails("it got through", || {
        race(
            StdAtomicUsize::new(0),
            |flag| flag.store(1, SeqCst),
            |flag| {
                while flag.load(SeqCst) == 0 {
                    thread::yield_now();
                }
                panic!("it got through");
            },
        );
    });
}

#[test]
fn locks_in_two_orders() {
    fails("deadlock", || {
        let take = |first: usize| {
            move |locks: &[Mutex<()>; 2]| drop((locks[first].lock(), locks[1 - first].lock()))
        };
        race(Default::default(), take(0), take(1));
    });
}

#[test]
fn a_lost_notification_even_with_a_timeout() {
    fails("deadlock", || {
        let wait = |(mutex, condvar): &(Mutex<()>, Condvar)| {
            drop(condvar.wait_timeout(mutex.lock().unwrap(), std::time::Duration::from_millis(1)));
        };
        race(Default::default(), wait, |(_, condvar)| condvar.notify_one());
    });
}

#[test]
fn a_detached_thread_that_parks() {
    fails("deadlock", || drop(thread::spawn(thread::park)));
}

#[test]
fn a_future_that_nothing_wakes() {
    fails("deadlock", || block_on(pending()));
}

#[test]
fn a_future_that_looks_before_it_registers() {
    fails("deadlock", || {
        let state = (AtomicBool::new(false), AtomicWaker::new());
        race(
            state,
            |(ready, waker)| _ = (ready.store(true, Release), waker.wake()),
            |(ready, waker)| {
                block_on(poll_fn(|context| {
                    if ready.load(Acquire) {
                        return Poll::Ready(());
                    }
                    waker.register_by_ref(context.waker());
                    Poll::Pending
                }));
            },
        );
    });
}

#[test]
fn a_wait_that_trusts_its_notification() {
    fails("too early", || {
        let state = (AtomicBool::new(false), Notify::new());
        race(
            state,
            |(ready, notify)| _ = (ready.store(true, SeqCst), notify.notify()),
            |(ready, notify)| {
                notify.wait();
                assert!(ready.load(SeqCst), "too early");
            },
        );
    });
}

#[test]
fn a_spin_that_nothing_ends() {
    fails("maximum number of branches", || once_set(&AtomicBool::new(false), || {}));
}

#[test]
fn a_spin_that_nothing_ends_and_that_counts() {
    fails("", || {
        let tries = AtomicUsize::new(0);
        while tries.fetch_add(1, Relaxed) != usize::MAX {
            thread::yield_now();
        }
    });
}

#[test]
fn a_panic_even_if_it_is_joined() {
    fails("in the thread", || drop(thread::spawn(|| panic!("in the thread")).join()));
}

#[test]
fn a_panic_in_a_lazy_static_s_destructor() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("it was dropped");
        }
    }

    loom::lazy_static! {
        static ref BOMB: Bomb = Bomb;
    }
    fails("it was dropped", || _ = std::hint::black_box(&*BOMB));
}

#[test]
fn a_leaked_arc() {
    fails("Arc leaked", || std::mem::forget(Arc::new(0)));
}

#[test]
fn a_leaked_arc_beside_a_lazy_static() {
    loom::lazy_static! {
        static ref LIST: Mutex<Vec<u8>> = Mutex::default();
    }
    fails("Arc leaked", || std::mem::forget(Arc::new(LIST.lock().unwrap().len())));
}

#[test]
fn a_leaked_waker() {
    fails("Arc leaked", || {
        _ = block_on(poll_fn(|context| Poll::Ready(ManuallyDrop::new(context.waker().clone()))));
    });
}

#[test]
fn a_leaked_tracked_value() {
    fails("Allocation leaked", || std::mem::forget(Track::new(0)));
}

#[test]
fn a_value_that_another_thread_leaks_on_one_schedule() {
    fails("Allocation leaked", || {
        let leak = |value: &AtomicUsize| {
            let tracked = Track::new(0);
            if value.load(Relaxed) == 2 {
                std::mem::forget(tracked);
            }
        };
        race(AtomicUsize::new(0), leak, |value| {
            (1..=3).for_each(|next| value.store(next, Relaxed))
        });
    });
}

#[test]
fn a_leaked_allocation() {
    // SAFETY: the layout has a size.
    fails("Allocation leaked", || _ = unsafe { loom::alloc::alloc(Layout::new::<u8>()) });
}

#[test]
fn a_leaked_message() {
    fails("leaked", || {
        let (sender, receiver) = mpsc::channel();
        sender.send(0).unwrap();
        std::mem::forget(receiver);
    });
}

#[test]
fn freeing_a_block_that_is_not_tracked() {
    fails("not tracked", || {
        let layout = Layout::new::<u8>();
        // SAFETY: it is a live block with that layout.
        unsafe { loom::alloc::dealloc(std::alloc::alloc(layout), layout) };
    });
}

#[test]
fn reaching_the_unreachable() {
    // SAFETY: in a model it only panics.
    fails("unreachable", || unsafe { loom::hint::unreachable_unchecked() });
}

#[test]
fn a_relaxed_fence() {
    fails("relaxed fence", || loom::sync::atomic::fence(Relaxed));
}

#[test]
fn a_spawn_outside_any_model() {
    let Some(child) = Child::of(|| _ = thread::spawn(|| ())) else { return };
    child.run(&[]).fails().says("outside");
}
