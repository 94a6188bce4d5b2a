//! The pool leans on the narrow primitives to keep its search small. They must lose no outcome.

use bagcheck::explore::Reduction;
use bagcheck::{Engine, Limits, Memory, Verdict};

#[test]
fn narrow_primitives_lose_none_of_the_pools_outcomes() {
    let suites = bagcheck_suite::suites();
    for (subject, text) in [
        ("pool", "borrow requite | borrow_timeout"),
        ("pool-faultless", "borrow requite | close"),
        ("pool-faultless", "borrow_timeout | suspend"),
        ("pool-lazy-faultless", "2x borrow_timeout"),
        ("pool-timed-faultless", "pass_bypass borrow_timeout"),
        ("pool-timed-faultless", "borrow requite borrow | pass_bypass"),
    ] {
        let subject = suites.iter().find(|suite| suite.subject.name == subject).unwrap().subject;
        // With no `narrow`, each further fault or step of the clock costs minutes.
        let mut subject = subject.with_faults(1);
        subject.bounds.clock_steps = 0;
        let model = subject.model(&subject.scenario(text, 1).unwrap().into(), true);
        let explore = |without| {
            let mut limits = Limits { workers: 1, ..Limits::default() };
            limits.tuning.without = without;
            let report = Engine::Explore(Memory::Sc).run(&model, &limits).unwrap();
            assert_eq!(report.verdict, Verdict::Exhausted, "{text}");
            report
        };
        let (narrow, wide) = (explore(vec![]), explore(vec![Reduction::Narrow]));
        assert_eq!((narrow.outcomes, narrow.witnesses), (wide.outcomes, wide.witnesses), "{text}");
        assert!(narrow.states < wide.states, "{text}: nothing was reduced");
    }
}
