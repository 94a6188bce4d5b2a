//! A program that depends on the bag sees inside it from its own `loom::model`.
#![cfg(loom)]

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use concurrent_bag::{ConcurrentBag, Lease, Tier};
use loom::cell::UnsafeCell;

#[test]
fn loom_interleaves_the_bags_own_steps() {
    static SEEN: Mutex<BTreeSet<(bool, bool)>> = Mutex::new(BTreeSet::new());
    loom::model(|| {
        let bag = Arc::new(ConcurrentBag::new());
        bag.add(UnsafeCell::new(())).unwrap();
        let held = bag.borrow_owned().unwrap();
        let holder = loom::thread::spawn(move || held.with_mut(|_| ()));

        let tried = bag.try_borrow().is_ok();
        let lease = std::pin::pin!(bag.borrow_async());
        let lease = block_on(lease).unwrap();
        // A race to loom, unless it saw the bag's Release and Acquire.
        lease.with_mut(|_| ());
        SEEN.lock().unwrap().insert((tried, Lease::tier(&lease) == Tier::Handoff));
        drop(lease);
        holder.join().unwrap();
    });
    // This test has no step of its own between those calls, so these come from the bag's.
    let seen = SEEN.lock().unwrap();
    assert!(seen.contains(&(false, true)) && seen.contains(&(false, false)), "{seen:?}");
}

fn block_on<F: Future>(mut future: std::pin::Pin<&mut F>) -> F::Output {
    loop {
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        match future.as_mut().poll(&mut context) {
            std::task::Poll::Ready(output) => return output,
            std::task::Poll::Pending => loom::thread::yield_now(),
        }
    }
}
