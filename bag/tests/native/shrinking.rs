//! A large bag that has lost most of its entries still finds the rest, and uses its slots again.

use std::collections::BTreeSet;

use concurrent_bag::{ConcurrentBag, Counts, Lease, Reservation};

use crate::support::*;

const PEAK: usize = 10_000;
const KEPT: [usize; 6] = [3, 64, 127, 4096, 7000, PEAK - 1];

fn shrunk() -> ConcurrentBag<usize> {
    let bag = bag_of(0..PEAK);
    for id in ids(&bag).into_iter().filter(|id| !KEPT.contains(&id.slot())) {
        Reservation::remove(bag.reserve(id).unwrap());
    }
    bag
}

#[test]
fn every_entry_that_is_left_is_listed_and_found() {
    let bag = shrunk();
    assert!(ids(&bag).iter().map(|id| id.slot()).eq(KEPT));
    let found: BTreeSet<_> = on_a_new_thread(|| drain(&bag).iter().map(|lease| **lease).collect());
    assert_eq!(found, KEPT.into());
    assert_eq!(KEPT.map(|_| Lease::remove(bag.try_borrow_first().unwrap())), KEPT);
}

#[test]
fn retired_slots_are_filled_again() {
    let bag = shrunk();
    let slots = (KEPT.len()..PEAK).map(|value| bag.add(value).unwrap().slot());
    assert!(slots.max() < Some(PEAK.next_power_of_two()));
    assert_eq!((bag.counts(), drain(&bag).len()), (Counts { free: PEAK, ..NOTHING }, PEAK));
}

#[test]
fn waiters_are_served_in_order() {
    let bag = shrunk();
    let mut held = drain(&bag);
    let tasks = [(); 2].map(|()| Task::queued(&bag));
    held.retain(|lease| **lease != 7000);
    held.retain(|lease| **lease != 64);
    assert_eq!(tasks.map(|task| Lease::remove(task.finish().unwrap())), [7000, 64]);
}
