//! The connection pool as a subject, and its scenarios.
//!
//! Each connect, validation and background close is one more thread, so the pool has far more states
//! than the bag. Its scenarios are therefore picked by hand, and each says how far it is taken. The
//! `faultless` set-ups carry the races that are too large to explore with a driver fault as well.

mod adapter;

use bagcheck::Profile::{Deep, Default};
use bagcheck::Witness::*;
use bagcheck::gate::{AtMost, Runs};
use bagcheck::{Adapter, Bounds, Engine, Fault, Life, Memory, Profile, Scheduler, Suite};

use adapter::{Kind, Variant, asymmetric, modelled, native};

macro_rules! variants {
    ($($name:ident: $kind:ident, [$($fault:ident),*], $bounds:ident;)*) => {$(
        struct $name;

        impl Variant for $name {
            const KIND: Kind = Kind::$kind;
            const FAULTS: &'static [Fault] = &[$(Fault::$fault),*];
            const BOUNDS: Bounds = $bounds;
        }
    )*};
}

const WHOLE: Bounds = Bounds::DEFAULT;
/// The pool's own threads come to rest before the scripts start, and before it is dropped.
const SETTLED: Bounds = Bounds { life: Life::Settled, ..WHOLE };
/// Time also passes only in waits, and where a script says so.
const SCRIPTED_TIME: Bounds = Bounds { clock_steps: 0, ..SETTLED };
const ONE_STEP: Bounds = Bounds { clock_steps: 1, ..SETTLED };

variants! {
    Full: Full, [Error, Panic], SETTLED;
    FullFaultless: Full, [], SETTLED;
    Lazy: Lazy, [Error, Panic], SETTLED;
    LazyFaultless: Lazy, [], SETTLED;
    Hanging: Lazy, [Hang], SETTLED;
    Watched: Watched, [Hang], SCRIPTED_TIME;
    Impatient: Impatient, [], SCRIPTED_TIME;
    Timed: Timed, [Error, Panic], SCRIPTED_TIME;
    TimedFaultless: Timed, [], SCRIPTED_TIME;
    Drifting: Timed, [], ONE_STEP;
    WholeFull: Full, [], WHOLE;
    WholeLazy: Lazy, [Error, Panic], WHOLE;
}

const SC: Engine = Engine::Explore(Memory::Sc);
const WEAK: Engine = Engine::Explore(Memory::Weak);
const SAMPLE: (Profile, Engine) = (Default, Engine::Shuttle(Scheduler::RandomAndPct { runs: 500 }));
const LONG_SAMPLE: (Profile, Engine) =
    (Profile::Shuttle, Engine::Shuttle(Scheduler::RandomAndPct { runs: 2_000 }));

const SMALL: Runs = &[(Default, SC), (Default, WEAK), LONG_SAMPLE];
const SMALL_AND_LOOM: Runs =
    &[(Default, SC), (Default, WEAK), (Profile::Loom, Engine::Loom { bound: None }), LONG_SAMPLE];
/// With a closer's thread as well, loom does not finish without a bound.
const SMALL_AND_BOUNDED_LOOM: Runs = &[
    (Default, SC),
    (Default, WEAK),
    (Profile::Loom, Engine::Loom { bound: Some(5) }),
    LONG_SAMPLE,
];
const MEDIUM: Runs = &[(Default, SC), (Deep, WEAK), LONG_SAMPLE];
/// shuttle expires a wait only as it begins, so it cannot race a timeout with a wake-up.
const LATE_TIMEOUTS: Runs = &[(Default, SC), (Deep, WEAK)];
const LARGE: Runs = &[(Deep, SC), (Deep, WEAK), SAMPLE, LONG_SAMPLE];
/// For a witness that few schedules have.
const LARGE_AND_RARE: Runs = &[
    (Deep, SC),
    (Deep, WEAK),
    (Default, Engine::Shuttle(Scheduler::RandomAndPct { runs: 4_000 })),
    (Profile::Shuttle, Engine::Shuttle(Scheduler::RandomAndPct { runs: 10_000 })),
];
const HUGE: Runs = &[(Deep, SC), SAMPLE, LONG_SAMPLE];
/// Only `explore` races a pool's set-up and teardown, moves the clock by itself, and has outages.
const EXPLORED: Runs = &[(Default, SC), (Default, WEAK)];
const EXPLORED_SC: Runs = &[(Default, SC), (Deep, WEAK)];
const ONLY_SC: Runs = &[(Default, SC)];
const DEEP_SC: Runs = &[(Deep, SC)];
const SAMPLED: Runs = &[(Default, Engine::Native { runs: 20 }), SAMPLE, LONG_SAMPLE];

macro_rules! suite {
    ($subject:literal, $build:ident, $variant:ident;
     $($name:ident: $runs:ident, $limit:literal, $text:literal, [$($witness:ident),*];)*) => {
        Suite::handpicked(Adapter::of::<$build::Pool<$variant>>($subject))
            $(.scenario_on($runs, stringify!($name), $limit, $text, &[$($witness),*]))*
    };
}

pub(crate) fn suites() -> Vec<Suite> {
    let full = suite! { "pool", modelled, Full;
        two_callers_one_connection: SMALL, 1, "2x borrow requite", [Served, Faulted];
        three_callers_one_connection: MEDIUM, 1, "3x borrow requite", [Served, Faulted];
        panicking_holder_vs_waiter: SMALL, 1, "borrow panic | borrow", [Served, AddedLent];
        outage_vs_refill: EXPLORED_SC, 1, "borrow outage remove borrow", [Served, Faulted];
        close_wakes_every_waiter: SMALL, 1, "2x borrow borrow | close", [WokenByClose];
        timeout_passes_on_its_turn: LARGE, 1, "borrow requite | borrow_timeout | borrow", [TimedOut];
        two_callers_vs_close: LARGE_AND_RARE, 1, "borrow requite | borrow | close", [Served, WokenByClose];
        two_returns_for_two_keepers: HUGE, 2, "borrow borrow requite requite | 2x borrow", [Served];
        a_crowd: SAMPLED, 2, "3x borrow requite | borrow_timeout remove | evict", [Served];
        a_crowd_vs_close: SAMPLED, 2, "3x borrow requite | borrow_timeout remove | close", [Refused];
    };
    let full_faultless = suite! { "pool-faultless", modelled, FullFaultless;
        two_callers_one_connection: SMALL_AND_LOOM, 1, "2x borrow requite", [Served];
        return_vs_close: SMALL_AND_BOUNDED_LOOM, 1, "borrow requite | close", [Lent, Refused];
        return_vs_evict: SMALL, 1, "borrow requite | evict", [Lent];
        return_vs_shrink: SMALL, 2, "borrow requite | shrink", [Lent];
        evict_vs_next_borrow: MEDIUM, 1, "borrow requite borrow | evict", [AddedLent];
        return_vs_evict_and_borrow: MEDIUM, 1, "borrow requite | evict borrow", [AddedLent];
        leaving_waiter_vs_close: LATE_TIMEOUTS, 1, "borrow requite | borrow_timeout | close", [TimeoutRaced];
        suspend_and_resume: SMALL, 1, "borrow requite borrow | suspend resume", [Served];
        close_wakes_a_suspended_caller: SMALL, 1, "borrow | suspend | close", [WokenByClose];
        failover: MEDIUM, 1, "borrow | suspend evict resume", [AddedLent];
        two_callers_vs_evict: HUGE, 1, "borrow requite | borrow | evict", [Served, AddedLent];
        two_callers_vs_grow: SMALL, 1, "2x borrow | grow", [Served, AddedLent];
        two_callers_vs_shrink: HUGE, 2, "borrow requite | borrow | shrink", [Served];
        two_callers_vs_suspend: HUGE, 1, "borrow requite | borrow | suspend resume", [Served];
        evict_vs_close: SMALL, 1, "evict | close", [Overlap];
        shrink_vs_close: SMALL, 2, "shrink | close", [Overlap];
        close_waits_for_idle_connections: SMALL, 2, "close none_open", [];
        close_waits_for_a_refill: SMALL, 1, "borrow remove close none_open", [Removed];
        close_does_not_wait_for_a_loan: SMALL, 1, "borrow requite borrow | close", [Lent];
        close_waits_for_another_close: SMALL, 1, "2x close none_open", [Overlap];
    };
    let lazy = suite! { "pool-lazy", modelled, Lazy;
        failed_connect_vs_waiter: SMALL, 1, "2x borrow", [Served, Faulted, LeftAsleep];
        two_callers_one_connection: MEDIUM, 1, "2x borrow requite", [Served, Faulted];
        outage_vs_waiters: EXPLORED_SC, 1, "outage borrow | borrow", [Served, Faulted];
        discard_vs_waiter: MEDIUM, 1, "borrow remove | borrow", [Removed, Served];
        connect_vs_close: SMALL, 1, "borrow | close", [WokenByClose, Faulted];
    };
    let lazy_faultless = suite! { "pool-lazy-faultless", modelled, LazyFaultless;
        one_caller_and_its_connect: SMALL_AND_LOOM, 1, "borrow requite", [Served];
        two_connects_for_two_keepers: SMALL, 2, "2x borrow", [Served];
        newcomer_takes_the_ordered_connection: SMALL, 1, "borrow | borrow requite", [LostRace];
        grow_vs_waiter: SMALL, 1, "borrow borrow | grow", [Served];
        connect_vs_evict: MEDIUM, 1, "borrow | evict", [Served];
        connect_vs_shrink: MEDIUM, 2, "borrow borrow | shrink", [Served];
        connect_vs_suspend: SMALL, 1, "borrow_timeout suspend borrow", [TimedOut];
        resume_vs_waiter: SMALL, 1, "borrow | suspend resume", [Served];
        two_callers_and_their_connect_vs_close: HUGE, 1, "borrow requite | borrow | close", [Served];
    };
    let hanging = suite! { "pool-hanging", modelled, Hanging;
        a_hung_connect_stops_no_other: SMALL, 2, "2x borrow", [Served, Faulted];
        hung_connect_vs_timeout: SMALL, 1, "borrow_timeout", [TimedOut, Faulted];
        hung_connect_vs_close: SMALL, 1, "borrow | close", [WokenByClose, Faulted];
    };
    let watched = suite! { "pool-watched", modelled, Watched;
        a_hung_connect_is_replaced: MEDIUM, 1, "borrow remove | pass_period", [Faulted];
        late_connect_vs_waiter: HUGE, 1, "borrow remove borrow | pass_period", [Served, Faulted];
    };
    let impatient = suite! { "pool-impatient", modelled, Impatient;
        validation_vs_timeout: LATE_TIMEOUTS, 1, "pass_bypass borrow_timeout", [TimedOut];
        an_overdue_validation_is_replaced: LATE_TIMEOUTS, 1, "pass_bypass borrow", [AddedLent];
        keepalive_vs_caller: HUGE, 1, "borrow requite | pass_keepalive", [Served];
    };
    let timed = suite! { "pool-timed", modelled, Timed;
        validation_vs_timeout: SMALL, 1, "pass_bypass borrow_timeout", [TimedOut, Faulted];
        validation_vs_waiter: HUGE, 1, "pass_bypass borrow requite | borrow", [Served, Faulted];
        validation_vs_close: HUGE, 1, "pass_bypass borrow | close", [WokenByClose, Faulted];
        keepalive_vs_close: MEDIUM, 1, "pass_keepalive | close", [Faulted];
        failed_keepalive_vs_caller: MEDIUM, 1, "pass_keepalive borrow", [Served, Faulted];
    };
    let timed_faultless = suite! { "pool-timed-faultless", modelled, TimedFaultless;
        lifetime_vs_caller: MEDIUM, 1, "borrow requite | pass_lifetime", [AddedLent];
        idle_timeout_vs_caller: MEDIUM, 1, "borrow requite | pass_idle_timeout", [AddedLent];
        keepalive_vs_caller: MEDIUM, 1, "borrow requite | pass_keepalive", [Served];
        housekeeper_vs_close: SMALL, 1, "pass_period | close", [Overlap];
        close_waits_for_a_keepalive: MEDIUM, 1, "pass_keepalive | close none_open", [Overlap];
        close_waits_for_a_validation: MEDIUM, 1, "pass_bypass sure_try requite close none_open", [Lent];
        try_get_vs_housekeeper: MEDIUM, 1, "pass_period sure_try", [Lent];
        try_get_vs_keepalive: MEDIUM, 1, "pass_keepalive sure_try", [Lent];
        a_hung_validation_stops_no_other: MEDIUM, 2, "pass_bypass borrow_past_a_hang", [Lent];
        housekeeper_vs_evict: SMALL, 1, "pass_period | evict", [Overlap];
        two_callers_vs_housekeeper: HUGE, 1, "borrow requite | borrow | pass_lifetime", [Served];
    };
    let asymmetric = suite! { "pool-asymmetric", asymmetric, FullFaultless;
        return_vs_close: SMALL, 1, "borrow requite | close", [Lent];
        return_vs_shrink: SMALL, 2, "borrow requite | shrink", [Lent];
    };
    let drifting = suite! { "pool-drifting", modelled, Drifting;
        time_passes_in_a_close: EXPLORED_SC, 1, "close", [];
        time_passes_in_a_loan: DEEP_SC, 1, "borrow requite", [Lent];
    };
    let whole_full = suite! { "pool-whole", modelled, WholeFull;
        one_caller: EXPLORED, 1, "borrow requite", [Lent];
        close_vs_first_connect: EXPLORED, 1, "close", [];
        two_callers_one_connection: ONLY_SC, 1, "2x borrow requite", [Served];
        refill_vs_drop: DEEP_SC, 1, "borrow remove", [Removed];
    };
    let whole_lazy = suite! { "pool-whole-lazy", modelled, WholeLazy;
        one_caller: EXPLORED, 1, "borrow requite", [Served, Faulted];
        discard_vs_drop: EXPLORED, 1, "borrow remove", [Removed, Faulted];
        abandoned_connect_vs_drop: EXPLORED_SC, 1, "borrow_timeout", [TimedOut, Faulted];
        failed_connect_vs_waiter: EXPLORED_SC, 1, "2x borrow", [Served, Faulted];
        connect_vs_close: DEEP_SC, 1, "borrow | close", [WokenByClose, Faulted];
    };
    let full = full.native(Adapter::of::<native::Pool<Full>>("pool"));
    // Each fault brings a close and a connect, so a second costs these 3 to 25 times the states.
    let full = full.defer_beyond(AtMost::Faults(1), |job| {
        job.engine == SC && (job.plan.scenarios() > 1 || job.plan.threads() > 2)
    });
    let full = full.defer_beyond(AtMost::ClockSteps(0), |job| job.plan.scenarios() > 1);
    let hanging = hanging.defer_beyond(AtMost::ClockSteps(0), |job| {
        job.engine == WEAK && job.case == "hung_connect_vs_close"
    });
    let timed = timed.defer_beyond(AtMost::Faults(1), |job| {
        job.engine == WEAK || (job.engine == SC && job.case == "failed_keepalive_vs_caller")
    });
    let large = [
        full.family(Default, Memory::Sc, 2, 1).family(Deep, Memory::Weak, 2, 1),
        full_faultless,
        lazy.family(Deep, Memory::Sc, 2, 1),
        lazy_faultless,
        hanging,
        watched,
        impatient,
        timed,
        timed_faultless,
    ];
    let within_reach =
        |suite: Suite| suite.deep_within(AtMost::Faults(1)).deep_within(AtMost::ClockSteps(0));
    large
        .map(within_reach)
        .into_iter()
        .chain([drifting, whole_full, whole_lazy, asymmetric])
        .collect()
}
