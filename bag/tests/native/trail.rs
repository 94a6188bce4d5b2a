//! A thread finds its own entries again without a scan.

#![cfg(not(any(loom, shuttle)))]

use concurrent_bag::{ConcurrentBag, Lease, Tier};

fn filled(entries: usize) -> ConcurrentBag<usize> {
    let bag = ConcurrentBag::new();
    (0..entries).for_each(|value| _ = bag.add(value).unwrap());
    bag
}

fn drain(bag: &ConcurrentBag<usize>) -> Vec<Lease<'_, usize>> {
    std::iter::from_fn(|| bag.try_borrow().ok()).collect()
}

fn scans(leases: &[Lease<'_, usize>]) -> usize {
    leases.iter().filter(|lease| Lease::tier(lease) == Tier::Scan).count()
}

#[test]
fn a_new_bag_is_drained_with_one_scan() {
    let bag = filled(1000);
    let leases = drain(&bag);
    assert_eq!((leases.len(), scans(&leases)), (1000, 1));
}

#[test]
fn scattered_entries_come_back_newest_first() {
    let bag = filled(1000);
    let mut held = drain(&bag);
    held.retain(|lease| **lease % 7 != 3);
    let again = drain(&bag);
    let values: Vec<_> = again.iter().map(|lease| **lease).collect();
    assert_eq!(values, Vec::from_iter((0..1000).rev().filter(|value| value % 7 == 3)));
    assert_eq!(scans(&again), 0);
}

#[test]
fn a_visit_to_another_bag_does_not_lose_the_trail() {
    let (large, small) = (filled(1000), filled(1));
    let mut held = drain(&large);
    drop(held.remove(700));
    for _ in 0..3 {
        drop(small.try_borrow().unwrap());
        assert_eq!(Lease::tier(&large.try_borrow().unwrap()), Tier::Recent);
    }
}
