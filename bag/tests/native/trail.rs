//! A thread finds its own entries again without a scan.

#![cfg(not(any(loom, shuttle)))]

use concurrent_bag::{Lease, Tier};

use crate::support::*;

fn scans(leases: &[Lease<'_, usize>]) -> usize {
    leases.iter().filter(|lease| Lease::tier(lease) == Tier::Scan).count()
}

#[test]
fn scattered_entries_come_back_newest_first() {
    let bag = bag_of(0..1000);
    let mut held = drain(&bag);
    held.retain(|lease| **lease % 7 != 3);
    let again = drain(&bag);
    let values: Vec<_> = again.iter().map(|lease| **lease).collect();
    assert_eq!(values, Vec::from_iter((0..1000).rev().filter(|value| value % 7 == 3)));
    assert_eq!(scans(&again), 0);
}

#[test]
fn a_visit_to_another_bag_does_not_lose_the_trail() {
    let (large, small) = (bag_of(0..1000), bag_of(0..1));
    let mut held = drain(&large);
    drop(held.remove(700));
    for _ in 0..3 {
        drop(small.try_borrow().unwrap());
        assert_eq!(Lease::tier(&large.try_borrow().unwrap()), Tier::Recent);
    }
}

/// Otherwise a pool's spare connections would never go idle.
#[test]
fn new_threads_with_overlapping_loans_keep_to_a_few_entries() {
    let bag = bag_of(0..1024);
    let mut _previous = None;
    for _ in 0..20 {
        let lease = on_a_new_thread(|| bag.try_borrow().unwrap());
        assert!(*lease < 2, "{lease:?}");
        _previous = Some(lease);
    }
}

/// Otherwise draining it would be quadratic for a thread whose hints keep going elsewhere.
#[test]
fn a_scan_of_a_large_bag_starts_where_the_last_one_ended() {
    let bag = bag_of(0..1025);
    let mut held = drain(&bag);
    let scan = || on_a_new_thread(|| bag.try_borrow().unwrap());
    held.retain(|lease| **lease != 500);
    let _middle = scan();
    held.retain(|lease| ![3, 700].contains(&**lease));
    assert_eq!([scan(), scan()].map(|lease| *lease), [700, 3]);
}
