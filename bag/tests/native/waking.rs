//! A wake-up that causes another, however long the chain.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use concurrent_bag::{Borrow, ConcurrentBag, Counts};

use crate::support::*;

const TASKS: usize = 20_000;

/// Queues tasks that are given to `on_wake` from inside their wake-up, and then adds one entry.
fn chain(on_wake: fn(usize, Borrow<'static, ()>)) -> std::thread::Result<()> {
    let bag: &'static _ = Box::leak(Box::new(ConcurrentBag::new()));
    let woken = Arc::new(AtomicUsize::new(0));
    for number in 0..TASKS {
        let task = Arc::new(Mutex::new(Some(bag.borrow_async())));
        let (own, woken) = (Arc::clone(&task), Arc::clone(&woken));
        let waker = waker_from(move || {
            assert_eq!(woken.fetch_add(1, SeqCst), number);
            let future = own.lock().unwrap().take();
            on_wake(number, future.unwrap());
        });
        assert!(poll_with(task.lock().unwrap().as_mut().unwrap(), &waker).is_pending());
    }
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let result = small_stack.spawn(|| _ = bag.add(())).unwrap().join();
    assert_eq!((woken.load(SeqCst), bag.counts()), (TASKS, Counts { free: 1, ..NOTHING }));
    result
}

#[test]
fn tasks_that_are_dropped_when_woken_pass_the_entry_on() {
    chain(|_, future| drop(future)).unwrap();
}

#[test]
fn tasks_that_run_when_woken_pass_the_entry_on() {
    chain(|_, mut future| assert!(poll_with(&mut future, Waker::noop()).is_ready())).unwrap();
}

#[test]
fn a_panic_deep_in_the_chain_does_not_cut_it() {
    let panics_once = |number, future| {
        drop(future);
        assert_ne!(number, 100, "a waker panics on purpose");
    };
    chain(panics_once).unwrap_err();
}

/// A thread's waker yields its core when it is woken by value.
#[test]
fn close_wakes_by_reference() {
    struct ByReference(AtomicUsize);

    impl std::task::Wake for ByReference {
        fn wake(self: Arc<Self>) {}

        fn wake_by_ref(self: &Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }

    let (bag, wakes) = (ConcurrentBag::<()>::new(), Arc::new(ByReference(AtomicUsize::new(0))));
    let mut future = bag.borrow_async();
    assert!(poll_with(&mut future, &Arc::clone(&wakes).into()).is_pending());
    bag.close();
    assert_eq!(wakes.0.load(SeqCst), 1);
}
