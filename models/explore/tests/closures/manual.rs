//! Holds the manual's sample of a report to the code.

use bagcheck_explore::closure::Builder;
use bagcheck_explore::sync::atomic::{AtomicBool, Ordering};
use bagcheck_explore::sync::{cell::Plain, thread};

#[test]
fn a_relaxed_flag_is_reported_as_the_manual_shows() {
    let report = Builder::new().run(|| {
        let (data, ready) = (Plain::new(0), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                data.replace(7);
                ready.store(true, Ordering::Relaxed);
            });
            while !ready.load(Ordering::Acquire) {
                thread::yield_now();
            }
            assert_eq!(data.get(), 7);
        });
    });
    let (report, manual) =
        (report.unwrap().to_string(), include_str!("../../../../docs/CLOSURES.md"));
    let shown = manual.split("```").find_map(|block| block.strip_prefix("text")).unwrap().trim();
    let mut printed = report.lines();
    for line in shown.lines() {
        assert!(printed.any(|printed| printed == line), "`{line}` is not in\n{report}");
    }
}
