//! Every kind of call at once, with more threads than entries.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use concurrent_bag::{Counts, Lease, Reservation};

use crate::support::*;

const ENTRIES: usize = 3;
const THREADS: usize = 6;
const ROUNDS: usize = if cfg!(miri) { 20 } else { 600 };

/// Each entry counts its uses with a plain read and write, so two holders would lose a count.
#[test]
fn no_use_and_no_entry_is_lost() {
    let (bag, start) = (&bag_of([0; ENTRIES]), &Barrier::new(THREADS));
    let count = |uses: &mut usize, round: usize| {
        let before = *uses;
        if round.is_multiple_of(5) {
            thread::yield_now();
        }
        *std::hint::black_box(uses) = before + 1;
    };
    let one_round = move |round: usize| {
        match round % 6 {
            0 => count(&mut bag.borrow_timeout(PATIENCE).unwrap(), round),
            1 => count(&mut *bag.try_borrow().ok()?, round),
            2 => count(&mut *bag.borrow_timeout(Duration::from_micros(20)).ok()?, round),
            3 => count(&mut *bag.entries().find_map(|(id, _)| bag.reserve(id))?, round),
            4 => _ = bag.add(Lease::remove(bag.borrow().unwrap()) + 1).unwrap(),
            _ => {
                let mut future = bag.borrow_async();
                let _ = poll_with(&mut future, std::task::Waker::noop());
                thread::yield_now();
                return None;
            }
        }
        Some(())
    };
    let uses: usize = thread::scope(|scope| {
        let work = |first| {
            scope.spawn(move || {
                start.wait();
                (first..first + ROUNDS).filter_map(one_round).count()
            })
        };
        let threads: Vec<_> = (0..THREADS).map(work).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(bag.counts(), Counts { free: ENTRIES, ..NOTHING });
    let counted = ids(bag).into_iter().map(|id| Reservation::remove(bag.reserve(id).unwrap()));
    assert_eq!(counted.sum::<usize>(), uses);
}
