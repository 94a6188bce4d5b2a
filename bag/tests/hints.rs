//! Which free entry a borrow gets: the thread's recent ones first, and then a scan from there.

use concurrent_bag::{Lease, Tier};

use crate::support::*;

fn found(lease: &Lease<'_, usize>) -> (usize, Tier) {
    (**lease, Lease::tier(lease))
}

/// Requites these entries in order, and sends the rest back from another thread. Returns what the
/// next borrows then find among this thread's recent entries.
fn recent_after(requited: &[usize]) -> Vec<usize> {
    let bag = bag_of(0..16);
    on_a_new_thread(|| {
        let mut leases: Vec<_> = on_a_new_thread(|| drain(&bag)).into_iter().map(Some).collect();
        for &value in requited {
            // For a repeat, another thread fetches the entry, so that the hints stay as they are.
            let lease = leases[value].take().or_else(|| {
                on_a_new_thread(|| drain(&bag).into_iter().find(|lease| **lease == value))
            });
            drop(lease);
        }
        on_a_new_thread(|| drop(leases));
        let leases = drain(&bag);
        let found = leases.iter().map(found).take_while(|&(_, tier)| tier == Tier::Recent);
        found.map(|(value, _)| value).collect()
    })
}

#[test]
fn a_thread_gets_its_last_four_entries_back_newest_first() {
    assert_eq!(recent_after(&[]), []);
    assert_eq!(recent_after(&[9]), [9]);
    assert_eq!(recent_after(&[9, 2, 12, 5]), [5, 12, 2, 9]);
    assert_eq!(recent_after(&[9, 2, 12, 5, 7]), [7, 5, 12, 2]);
}

#[test]
fn using_an_entry_again_does_not_push_the_others_out() {
    assert_eq!(recent_after(&[9, 2, 12, 5, 5, 5]), [5, 12, 2, 9]);
    assert_eq!(recent_after(&[9, 2, 12, 5, 12, 5, 12]), [12, 5, 2, 9]);
}

#[test]
fn another_thread_can_steal_a_recent_entry() {
    let bag = bag_of([0]);
    drop(bag.try_borrow());
    let stolen = on_a_new_thread(|| bag.try_borrow().unwrap());
    assert_eq!(found(&stolen), (0, Tier::Scan));
    assert!(bag.try_borrow().is_err());
}

/// Draining takes a linear number of looks if no scan goes back over what earlier ones took. A
/// free entry is left behind them, which any scan that went back would find.
#[test]
fn each_scan_goes_on_from_the_last() {
    let bag = bag_of(0..100);
    on_a_new_thread(|| {
        let mut first: Vec<_> = (0..10).map(|_| bag.try_borrow().unwrap()).collect();
        on_a_new_thread(|| drop(first.remove(0)));
        let order: Vec<_> = drain(&bag).iter().map(|lease| **lease).collect();
        assert_eq!(order, (10..100).chain([0]).collect::<Vec<_>>());
    });
}

#[test]
fn bags_on_one_thread_never_lend_each_others_entries() {
    let bags = [1, 3, 40].map(|size| (size, bag_of(vec![size; size])));
    for (size, bag) in bags.iter().cycle().take(9) {
        let values: Vec<_> = drain(bag).iter().map(|lease| **lease).collect();
        assert_eq!(values, vec![*size; *size]);
    }
}

#[test]
fn a_hint_outlives_its_entry_and_its_bag() {
    drop(drain(&bag_of(0..8)));
    let bag = bag_of([0, 1]);
    let removed = Lease::remove(bag.try_borrow().unwrap());
    assert_eq!(drain(&bag).iter().map(|lease| **lease).collect::<Vec<_>>(), [1 - removed]);
}
