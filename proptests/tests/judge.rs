//! The contract's monitor, for a test that makes the calls itself. A violation is a panic.

use std::cell::Cell;

use bagcheck::contract::{Answer, Call, Event, Monitor, Reference, Reply, Rules};
use bagcheck::sync::engine::ThreadNo;
use bagcheck::{Violation, Witness, Witnesses};

thread_local!(static SEEN: Cell<Witnesses> = const { Cell::new(Witnesses::NONE) });

/// Asserts that these happened in some case of the running test.
#[track_caller]
pub fn assert_witnessed(wanted: &[Witness]) {
    assert_eq!(Vec::from(Witnesses::of(wanted).minus(SEEN.take())), [], "never witnessed");
}

/// Judges one subject. A call that stays pending runs on a pretended thread of its own.
pub struct Judge {
    monitor: Monitor,
    rules: Rules,
}

impl Judge {
    pub fn new(rules: Rules) -> Self {
        let rules = Rules { real_time: true, ..rules };
        let mut judge = Self { monitor: Monitor::new(&rules), rules };
        judge.tell(Event::Race);
        judge
    }

    pub fn reference(&self) -> &Reference {
        self.monitor.reference()
    }

    pub fn tell(&mut self, event: Event) -> Reply {
        self.tell_from(ThreadNo::MAIN, event)
    }

    pub fn tell_from(&mut self, thread: ThreadNo, event: Event) -> Reply {
        self.ask(|monitor, rules, seen| monitor.observe(rules, thread, event, seen))
    }

    /// A whole call that woke nobody.
    pub fn call(&mut self, call: impl Into<Call>, answer: Answer) {
        let call = call.into();
        self.tell(Event::Invoke(call));
        self.tell(Event::Return(call, answer));
    }

    pub fn slept(&mut self, thread: ThreadNo) {
        self.ask(|monitor, rules, seen| monitor.slept(rules, thread, seen));
    }

    pub fn woke(&mut self, by: ThreadNo, thread: ThreadNo) {
        self.monitor.rang(&self.rules, by, thread);
    }

    /// Every pending call is asleep, so each must have a reason to be.
    pub fn at_rest(&mut self) {
        self.ask(|monitor, rules, seen| monitor.at_rest(rules, false, seen));
    }

    fn ask<R>(
        &mut self,
        question: impl FnOnce(&mut Monitor, &Rules, &mut Witnesses) -> Result<R, Violation>,
    ) -> R {
        let mut seen = SEEN.get();
        let answer = question(&mut self.monitor, &self.rules, &mut seen);
        SEEN.set(seen);
        answer.unwrap_or_else(|violation| panic!("{violation}"))
    }
}
