//! Where a sandbox refuses `membarrier(2)`, an `asymmetric-fence` bag works with full fences.
//!
//! The bag asks the system once in a process, so this test has a process to itself.

#![cfg(all(target_os = "linux", not(any(loom, shuttle))))]

use std::time::Duration;

use concurrent_bag::{BorrowError, ConcurrentBag};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

fn refuse_membarrier() {
    let filter = SeccompFilter::new(
        [(libc::SYS_membarrier, Vec::new())].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// A heavy fence would panic here, so each step shows that none was tried.
#[test]
fn a_bag_never_goes_calm_without_the_heavy_fence() {
    refuse_membarrier();
    assert!(rustix::thread::membarrier_query().is_empty());
    let bag = ConcurrentBag::new();
    bag.add(()).unwrap();
    // A new bag, and then one that has been quiet for long enough to go calm.
    for quiet_cycles in [0, 100_000] {
        (0..quiet_cycles).for_each(|_| drop(bag.borrow().unwrap()));
        let _held = bag.borrow().unwrap();
        assert_eq!(bag.borrow_timeout(Duration::ZERO).unwrap_err(), BorrowError::Timeout);
        bag.barrier();
    }
}
