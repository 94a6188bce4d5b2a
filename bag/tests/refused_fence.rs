//! Where a sandbox refuses `membarrier(2)`, an `asymmetric-fence` bag works with full fences.
//!
//! The bag remembers a refusal for the whole process, so each test starts a process for itself.

#![cfg(all(target_os = "linux", not(any(loom, shuttle))))]

use std::process::Command;
use std::time::Duration;

use concurrent_bag::{BorrowError, ConcurrentBag};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

fn filter_membarrier(action: SeccompAction) {
    let filter = SeccompFilter::new(
        [(libc::SYS_membarrier, Vec::new())].into(),
        SeccompAction::Allow,
        action,
        std::env::consts::ARCH.try_into().unwrap(),
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

fn refuse_membarrier() {
    filter_membarrier(SeccompAction::Errno(libc::EPERM as u32));
    assert!(rustix::thread::membarrier_query().is_empty());
}

/// From now on, the test passes only if no heavy fence is tried.
fn forbid_membarrier() {
    filter_membarrier(SeccompAction::KillProcess);
}

fn in_own_process(test: fn()) {
    const CHILD: &str = "REFUSED_FENCE_CHILD";
    if std::env::var_os(CHILD).is_some() {
        return test();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env(CHILD, "1");
    let output = child.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}

fn bag_of_one() -> ConcurrentBag<()> {
    let bag = ConcurrentBag::new();
    bag.add(()).unwrap();
    bag
}

/// Waits at once, and again when the bag has been quiet for long enough to go calm.
fn wait_twice(bag: &ConcurrentBag<()>) {
    for quiet_cycles in [0, 100_000] {
        (0..quiet_cycles).for_each(|_| drop(bag.borrow().unwrap()));
        let _held = bag.borrow().unwrap();
        assert_eq!(bag.borrow_timeout(Duration::ZERO).unwrap_err(), BorrowError::Timeout);
    }
}

#[test]
fn a_bag_never_goes_calm_without_the_heavy_fence() {
    in_own_process(|| {
        refuse_membarrier();
        let bag = bag_of_one();
        forbid_membarrier();
        wait_twice(&bag);
        bag.barrier();
    });
}

#[test]
fn a_later_refusal_ends_the_calm_for_good() {
    in_own_process(|| {
        let older = bag_of_one();
        refuse_membarrier();
        wait_twice(&older);
        older.barrier();
        forbid_membarrier();
        wait_twice(&older);
        let newer = bag_of_one();
        wait_twice(&newer);
        newer.barrier();
    });
}
