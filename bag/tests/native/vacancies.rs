//! Which slot an add takes: a vacant one if that is cheap to find, and otherwise a new one.

use concurrent_bag::{ConcurrentBag, Lease, Reservation};

use crate::support::*;

const FULL: usize = 256;

/// A bag with no spare slots, but for those that another thread has just vacated.
fn vacated(slots: &[usize]) -> ConcurrentBag<usize> {
    on_a_new_thread(|| {
        let bag = bag_of(0..FULL);
        let ids = ids(&bag);
        slots.iter().for_each(|&slot| _ = Reservation::remove(bag.reserve(ids[slot]).unwrap()));
        bag
    })
}

fn slots_of_adds(bag: &ConcurrentBag<usize>, adds: usize) -> Vec<usize> {
    on_a_new_thread(|| (0..adds).map(|value| bag.add(value).unwrap().slot()).collect())
}

#[test]
fn another_threads_vacancies_are_filled_before_the_bag_grows() {
    let scattered: Vec<_> = (5..).step_by(7).take(FULL / 16 + 1).collect();
    let expected = [&scattered[..], &[FULL]].concat();
    assert_eq!(slots_of_adds(&vacated(&scattered), expected.len()), expected);
}

/// Otherwise each add to a nearly full bag would look at every slot.
#[test]
fn a_bag_grows_rather_than_hunt_for_a_few_vacancies() {
    let few: Vec<_> = (5..).step_by(7).take(FULL / 16).collect();
    assert_eq!(slots_of_adds(&vacated(&few), 2), [FULL, FULL + 1]);
}

#[test]
fn a_thread_refills_the_slot_that_it_has_just_emptied() {
    let bag = vacated(&[]);
    let mut held = drain(&bag);
    drop(held.swap_remove(100));
    let lease = bag.try_borrow().unwrap();
    let slot = Lease::id(&lease).slot();
    assert_eq!(bag.add(Lease::remove(lease)).unwrap().slot(), slot);
}

#[test]
fn endless_replacement_stops_growing_the_bag() {
    let bag = vacated(&[]);
    let mut ids = ids(&bag);
    for turn in 0..20 * FULL {
        let id = &mut ids[turn * 37 % FULL];
        *id = bag.add(Reservation::remove(bag.reserve(*id).unwrap())).unwrap();
        assert!(id.slot() < 2 * FULL, "{id:?} on turn {turn}");
    }
}
