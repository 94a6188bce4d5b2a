//! Which free entry a borrow gets: the thread's recent ones first, and then a scan.

use concurrent_bag::{Lease, Tier};

use crate::support::*;

fn found(lease: &Lease<'_, usize>) -> (usize, Tier) {
    (**lease, Lease::tier(lease))
}

/// Borrows each of these entries while it is the only free one, and returns the last one's tier.
/// The others are reserved, which leaves the hints alone.
fn last_tier(values: &[usize]) -> Tier {
    let bag = bag_of(0..20);
    let tier = |&value: &usize| {
        let others = ids(&bag).into_iter().filter(|id| id.slot() != value);
        let _others: Vec<_> = others.map(|id| bag.reserve(id)).collect();
        Lease::tier(&bag.try_borrow().unwrap())
    };
    on_a_new_thread(|| values.iter().map(tier).collect::<Vec<_>>().pop().unwrap())
}

#[test]
fn a_thread_gets_its_entries_back_newest_first_without_a_scan() {
    let (bag, requited) = (bag_of(0..16), [9, 2, 12, 5, 7, 0, 14, 3]);
    let mut leases = drain(&bag);
    for value in requited {
        leases.retain(|lease| **lease != value);
        // Using the newest again must not lose the way to the others.
        assert_eq!(found(&bag.try_borrow().unwrap()), (value, Tier::Recent));
    }
    let again: Vec<_> = drain(&bag).iter().rev().map(found).collect();
    assert_eq!(again, requited.map(|value| (value, Tier::Recent)));
}

#[test]
fn draining_a_new_bag_takes_one_scan() {
    let bag = bag_of(0..100);
    let tiers: Vec<_> = on_a_new_thread(|| drain(&bag)).iter().map(Lease::tier).collect();
    assert_eq!((tiers[0], &tiers[1..]), (Tier::Scan, &[Tier::Recent; 99][..]));
}

#[test]
fn a_thread_remembers_its_last_four_trails() {
    assert_eq!(last_tier(&[9]), Tier::Scan);
    assert_eq!(last_tier(&[9, 9]), Tier::Recent);
    assert_eq!(last_tier(&[9, 2, 12, 5, 9]), Tier::Recent);
    assert_eq!(last_tier(&[9, 2, 12, 5, 7, 9]), Tier::Scan);
    assert_eq!(last_tier(&[9, 2, 12, 5, 12, 5, 12, 9]), Tier::Recent);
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
    // With every other entry reserved, no trail leads anywhere.
    let mut even: Vec<_> = ids(&bag).into_iter().step_by(2).map(|id| bag.reserve(id)).collect();
    on_a_new_thread(|| {
        let _first = bag.try_borrow().unwrap();
        drop(even.remove(0));
        let order: Vec<_> = drain(&bag).iter().map(found).collect();
        assert!(order.into_iter().eq((3..100).step_by(2).chain([0]).map(|n| (n, Tier::Scan))));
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
