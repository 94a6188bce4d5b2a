//! The demand hook, and the life of a blocked thread, which the hook can hold still.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use concurrent_bag::{BorrowError, ConcurrentBag, Counts, Lease, Reservation, Tier};

use crate::support::*;

#[test]
fn the_hook_hears_of_each_new_waiter_and_of_removals_while_they_wait() {
    let (sender, calls) = channel();
    let bag = ConcurrentBag::with_demand_hook(move |waiting| sender.send(waiting).unwrap());
    let calls = || calls.try_iter().collect::<Vec<_>>();
    let [id, ..] = [0, 1, 2].map(|value| bag.add(value).unwrap());
    let reservation = bag.reserve(id).unwrap();
    Lease::remove(bag.borrow().unwrap());
    let lease = bag.borrow().unwrap();
    assert!(bag.try_borrow().is_err());
    assert_eq!(calls(), []);

    let mut tasks = [(); 2].map(|()| Task::queued(&bag));
    assert!(tasks[0].poll().is_pending());
    assert!(bag.borrow_timeout(Duration::ZERO).is_err());
    assert_eq!(calls(), [1, 2, 3]);

    Lease::remove(lease);
    Reservation::remove(reservation);
    assert_eq!(calls(), [2, 2]);
}

#[test]
fn the_hook_may_use_the_bag() {
    let bag = Arc::new_cyclic(|bag: &Weak<ConcurrentBag<usize>>| {
        let bag = bag.clone();
        ConcurrentBag::with_demand_hook(move |n| _ = bag.upgrade().unwrap().add(n).unwrap())
    });
    assert_eq!(bag.borrow().map(Lease::remove), Ok(1));
    assert_eq!(Task::queued(&bag).finish().map(Lease::remove), Ok(1));
}

/// A thread in `borrow`, which removes what it gets.
struct Sleeper {
    thread: JoinHandle<Result<(Tier, char), BorrowError>>,
    stopped: Receiver<()>,
    go: Sender<()>,
}

thread_local! {
    static GATE: RefCell<Option<(Sender<()>, Receiver<()>)>> = const { RefCell::new(None) };
}

fn stop_sleepers(_: usize) {
    GATE.with_borrow(|gate| {
        if let Some((stopped, go)) = gate {
            stopped.send(()).unwrap();
            go.recv().expect("the test has this hook panic");
        }
    });
}

impl Sleeper {
    /// Returns once the thread is queued and has scanned.
    fn queued(bag: &Arc<ConcurrentBag<char>>) -> Self {
        let (bag, (tell, stopped), (go, gate)) = (Arc::clone(bag), channel(), channel());
        let thread = thread::spawn(move || {
            GATE.set(Some((tell, gate)));
            let lease = bag.borrow()?;
            GATE.set(None);
            Ok((Lease::tier(&lease), Lease::remove(lease)))
        });
        stopped.recv_timeout(PATIENCE).unwrap();
        Self { thread, stopped, go }
    }

    fn go_and_stop_again(&self) {
        self.go.send(()).unwrap();
        self.stopped.recv_timeout(PATIENCE).unwrap();
    }

    fn finish(self) -> Result<(Tier, char), BorrowError> {
        self.go.send(()).unwrap();
        drop(self.go);
        self.thread.join().unwrap()
    }

    fn panic(self) {
        drop(self.go);
        assert!(self.thread.join().is_err());
    }
}

/// A bag whose hook stops each [`Sleeper`] just before it sleeps.
fn stage() -> Arc<ConcurrentBag<char>> {
    Arc::new(ConcurrentBag::with_demand_hook(stop_sleepers))
}

#[test]
fn threads_are_invited_oldest_first_to_entries_that_stay_free() {
    let bag = stage();
    let [first, second, third] = [(); 3].map(|()| Sleeper::queued(&bag));
    "abc".chars().for_each(|value| _ = bag.add(value).unwrap());
    assert_eq!(bag.counts(), Counts { free: 3, ..NOTHING });
    let served = [third, first, second].map(|sleeper| sleeper.finish().unwrap());
    assert_eq!(served, ['c', 'a', 'b'].map(|value| (Tier::Scan, value)));
}

#[test]
fn a_thread_that_loses_a_race_keeps_its_place_and_is_handed_the_next_entry() {
    let bag = stage();
    let sleeper = Sleeper::queued(&bag);
    bag.add('a').unwrap();
    let stolen = bag.try_borrow().unwrap();
    let junior = Task::queued(&bag);
    sleeper.go_and_stop_again();
    assert_eq!(bag.waiting(), 2);

    drop(stolen);
    assert_eq!(bag.try_borrow().unwrap_err(), BorrowError::Empty);
    assert_eq!(sleeper.finish(), Ok((Tier::Handoff, 'a')));
    assert_eq!(junior.wakes(), 0);
}

#[test]
fn a_thread_that_loses_a_race_takes_any_other_free_entry() {
    let bag = stage();
    let sleeper = Sleeper::queued(&bag);
    let id = bag.add('a').unwrap();
    let _stolen = bag.reserve(id).unwrap();
    bag.add('b').unwrap();
    assert_eq!(sleeper.finish(), Ok((Tier::Scan, 'b')));
    assert_eq!(bag.counts(), Counts { reserved: 1, ..NOTHING });
}

#[test]
fn a_thread_that_leaves_passes_on_its_invitation() {
    let bag = stage();
    let (sleeper, next) = (Sleeper::queued(&bag), Task::queued(&bag));
    bag.add('a').unwrap();
    assert_eq!(next.wakes(), 0);
    sleeper.panic();
    assert_eq!(*next.finish().unwrap(), 'a');
}

#[test]
fn a_close_cancels_an_invitation() {
    let bag = stage();
    let sleeper = Sleeper::queued(&bag);
    bag.add('a').unwrap();
    bag.close();
    assert_eq!(sleeper.finish(), Err(BorrowError::Closed));
    assert_eq!(bag.counts(), Counts { free: 1, ..NOTHING });
}
