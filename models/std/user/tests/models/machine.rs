//! What std takes from the machine belongs to the model.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::*;

#[test]
fn a_sleep_moves_both_clocks() {
    passes(|| {
        const DAY: Duration = Duration::from_secs(86_400);
        let (instant, time) = (Instant::now(), SystemTime::now());
        thread::sleep(2 * DAY);
        assert!(instant.elapsed() >= 2 * DAY && time.elapsed().unwrap() > DAY);
    });
}

#[test]
fn the_time_of_day_may_go_back() {
    fails(Failure::Panic, || _ = SystemTime::now().elapsed().unwrap());
    passes(|| _ = SystemTime::now().duration_since(UNIX_EPOCH).unwrap());
}

#[test]
fn the_number_of_cores_is_open_but_steady() {
    let counts = outcomes(|| twice(|| thread::available_parallelism().unwrap().get()));
    assert_eq!(counts, [[1, 1], [2, 2]]);
}

#[test]
fn a_hash_set_has_one_order_in_every_run() {
    fn lock_in_the_set_s_order() -> u64 {
        let locks: [Mutex<()>; 6] = Default::default();
        twice(|| drop(locks[0].lock()));
        HashSet::<usize>::from_iter(0..6).into_iter().for_each(|at| drop(locks[at].lock()));
        RandomState::new().hash_one(0)
    }
    passes(|| _ = lock_in_the_set_s_order());
    let before = RandomState::new().hash_one(0);
    assert_eq!(outcomes(lock_in_the_set_s_order).len(), 1);
    let after = RandomState::new().hash_one(0);
    assert!(before != after && !outcomes(lock_in_the_set_s_order).contains(&after));
}

#[test]
fn two_threads_may_or_may_not_share_a_shard() {
    fn share(shard: fn(thread::ThreadId) -> u64) -> bool {
        let [own, other] = twice(|| thread::current().id());
        assert!(own != other && format!("{own:?}") != format!("{other:?}"));
        shard(own) == shard(other)
    }
    fn hashed(id: thread::ThreadId) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(id)
    }
    fn printed(id: thread::ThreadId) -> u64 {
        format!("{id:?}").trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap()
    }
    assert_eq!(outcomes(|| share(|id| hashed(id) % 2)), [false, true]);
    assert_eq!(outcomes(|| share(|id| hashed(id) % 64)), [false, true]);
    assert_eq!(outcomes(|| share(|id| hashed(id) % 3)), [false, true]);
    assert_eq!(outcomes(|| share(|id| printed(id) % 16)), [false, true]);
}
