//! Dropping and `get_mut` are writes in a phased model too, such as a pool's.

#![allow(unsafe_code)]

mod common;

use bagcheck::{Engine, Model, Property};
use bagcheck_sync::atomic::Ordering::{self, AcqRel, Relaxed, SeqCst};
use bagcheck_sync::atomic::{AtomicPtr, AtomicU8};
use bagcheck_sync::cell::Plain;
use bagcheck_sync::narrow::Pocket;
use bagcheck_sync::{Mutex, RwLock};

use self::common::{SC, WEAK, run};

/// Two threads `share` an object and count themselves out. The last one then `own`s it.
fn count_out<T: 'static>(
    (engine, ordering): (Engine, Ordering),
    make: fn() -> T,
    share: fn(&T),
    own: fn(&mut Option<T>),
) -> Option<Property> {
    let set_up = move || (AtomicU8::new(2), AtomicPtr::new(Box::into_raw(Box::new(Some(make())))));
    let leave = move |(count, object): &(AtomicU8, AtomicPtr<Option<T>>), (): &()| {
        let object = object.load(Relaxed);
        // SAFETY: the box is never freed, threads take turns, and only the last one changes it.
        unsafe {
            share((*object).as_ref().unwrap());
            if count.fetch_sub(1, ordering) == 1 {
                own(&mut *object);
            }
        }
        Vec::new()
    };
    let report = run(engine, &Model::program(set_up, vec![(); 2], leave, |_| Vec::new()));
    assert!(report.violation.is_some() || report.verdict.is_green(), "{report:?}");
    report.violation.map(|violation| violation.property)
}

fn is_a_write<T: 'static>(make: fn() -> T, share: fn(&T), own: fn(&mut Option<T>)) {
    assert_eq!(count_out((WEAK, Relaxed), make, share, own), Some(Property::DataRace));
    assert_eq!(count_out((WEAK, AcqRel), make, share, own), None);
    assert_eq!(count_out((SC, Relaxed), make, share, own), None);
}

#[test]
fn dropping() {
    is_a_write(|| Plain::new(1), |it| _ = it.get(), |it| *it = None);
    is_a_write(|| AtomicU8::new(1), |it| _ = it.load(SeqCst), |it| *it = None);
    is_a_write(|| Mutex::new(1), |it| _ = it.try_lock(), |it| *it = None);
    is_a_write(|| RwLock::new(1), |it| drop(it.read()), |it| *it = None);
}

#[test]
fn dropping_a_pocket() {
    let make = || (AtomicU8::new(0), Pocket::<u8>::empty());
    let fill_once =
        |it: &(AtomicU8, Pocket<u8>)| _ = (it.0.swap(1, Relaxed) == 0).then(|| it.1.put(1));
    is_a_write(make, fill_once, |it| it.as_mut().unwrap().1 = Pocket::empty());
}

#[test]
fn get_mut() {
    is_a_write(
        || AtomicU8::new(1),
        |it| _ = it.load(SeqCst),
        |it| _ = it.as_mut().unwrap().get_mut(),
    );
    is_a_write(|| Mutex::new(1), |it| _ = it.try_lock(), |it| _ = it.as_mut().unwrap().get_mut());
}
