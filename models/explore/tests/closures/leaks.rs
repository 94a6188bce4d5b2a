//! An `Arc` must not outlive its run.

use bagcheck_explore::Failure::Leak;
use bagcheck_explore::sync::atomic::{AtomicBool, Ordering::SeqCst};
use bagcheck_explore::sync::{Arc, Mutex, Weak, thread};

use crate::{fails, passes, race};

#[test]
fn a_forgotten_arc_is_a_leak_with_its_place() {
    fails(Leak, "leaks.rs", || std::mem::forget(Arc::new(0)));
}

#[test]
fn a_cycle_is_a_leak_unless_it_is_weak() {
    struct Strong(Mutex<Option<Arc<Strong>>>);
    struct Weakly(Weak<Weakly>);

    fails(Leak, "Arc", || {
        let node = Arc::new(Strong(Mutex::new(None)));
        *node.0.lock().unwrap() = Some(Arc::clone(&node));
    });
    passes(|| assert!(Arc::new_cyclic(|me| Weakly(me.clone())).0.upgrade().is_some()));
}

#[test]
fn a_leak_on_one_schedule_is_found() {
    fails(Leak, "Arc", || {
        let (flag, arc) = (AtomicBool::new(false), Arc::new(0));
        let flash = || [true, false].map(|value| flag.store(value, SeqCst));
        if race(flash, || flag.load(SeqCst)).1 {
            std::mem::forget(arc);
        }
    });
}

#[test]
fn what_a_detached_thread_frees_is_no_leak() {
    passes(|| {
        let arc = Arc::new(0);
        thread::spawn(move || arc);
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod beside_statics {
    use super::*;

    #[test]
    fn what_a_static_owns_is_no_leak() {
        static KEPT: Mutex<Option<Arc<u8>>> = Mutex::new(None);
        passes(|| assert!(KEPT.lock().unwrap().replace(Arc::new(0)).is_none()));
    }

    #[test]
    fn a_static_that_can_own_nothing_excuses_no_leak() {
        static COUNT: Mutex<u8> = Mutex::new(0);
        fails(Leak, "Arc", || {
            *COUNT.lock().unwrap() += 1;
            std::mem::forget(Arc::new(0));
        });
    }

    #[test]
    fn a_leak_that_a_static_might_own_is_at_least_mentioned() {
        static LIST: Mutex<Vec<u8>> = Mutex::new(Vec::new());
        for builder in crate::both_ways() {
            let report = builder.run(|| {
                LIST.lock().unwrap().push(0);
                std::mem::forget(Arc::new(0));
            });
            let report = report.unwrap().to_string();
            assert!(report.contains("leak"), "{report}");
        }
    }
}
