//! One source, compiled against std as the oracle and against this crate, where it runs on the engines.

mod common;

/// Compiles the cases with `sync`, `thread` and `thread_local` taken from the given places.
macro_rules! cases {
    ($module:ident: $sync:path, $root:ident) => {
        #[allow(unsafe_code)]
        mod $module {
            use $root::{thread, thread_local};
            use $sync as sync;

            include!("like_std/cases.rs");
            include!("like_std/freedoms.rs");
        }
    };
}

cases!(theirs: std::sync, std);
cases!(ours: bagcheck_sync, bagcheck_sync);

macro_rules! run_on {
    ($($engine:ident),*: $names:tt) => {
        run_on!(@each [$(crate::common::$engine),*], $names);
    };
    (@each $engines:expr, [$($name:ident),* $(,)?]) => {$(
        mod $name {
            #[test]
            fn in_std() {
                crate::theirs::$name();
            }

            #[test]
            fn on_engines() {
                crate::common::passes_on(&$engines, crate::ours::$name);
            }
        }
    )*};
}

run_on!(SC, WEAK, LOOM, SHUTTLE, NATIVE: [
    scope_waits_for_borrowers,
    scope_drops_unjoined_results,
    names,
    join_waits_for_destructors,
    a_destructor_may_outlast_its_scope,
    a_thread_is_finished_before_its_destructors_are,
    local_keys,
    barrier,
    channel,
    bounded_channel,
    rendezvous,
    blocked_sender_is_refused,
    timeouts,
    receiver_drops_unread_messages,
    a_timed_wait_for_a_condition_ends,
    once,
    once_lock,
    lazy_lock,
    unsized_locks,
    downgrade_a_write,
    readers_share_and_a_writer_waits,
    a_lock_may_outlive_what_it_borrows,
    arc_counts,
    arc_uniqueness,
    arc_get_mut_against_a_weak,
    arc_raw,
    arc_conversions,
    formats,
    auto_traits,
]);

// `explore` takes a phased model's threads to be interchangeable, and so refuses to print an id.
run_on!(LOOM, SHUTTLE, NATIVE: [format_of_an_id]);

// loom cannot check an atomic that is used again after `get_mut`.
run_on!(SC, WEAK, SHUTTLE, NATIVE: [atomic_get_mut]);

// On loom and shuttle, threads cannot unwind side by side.
run_on!(SC, WEAK, NATIVE: [
    mutex_poison,
    rwlock_poison,
    condvar_poison,
    a_lock_taken_in_a_panic_is_not_poisoned,
    a_joined_panic_spares_the_scope,
    once_recovers,
    a_forgotten_guard_does_not_stop_the_owner,
]);

/// `explore` reaches just these results, and std reaches no other.
macro_rules! freedoms {
    ($($name:ident: $results:expr;)*) => {$(
        #[test]
        fn $name() {
            let allowed = std::collections::BTreeSet::from($results);
            for engine in [common::SC, common::WEAK] {
                assert_eq!(common::results(engine, ours::$name), allowed, "{engine}");
            }
            for result in [(); 5].map(|()| theirs::$name()) {
                assert!(allowed.contains(&result), "std gives {result}");
            }
        }
    )*};
}

freedoms! {
    a_waiting_writer_may_shut_out_a_reader: [0, 1];
    only_a_writer_shuts_out_a_reader: [1];
    a_scope_may_end_before_a_destructor: [0, 1];
    destructors_run_in_any_order: [12, 21];
    one_notification_may_wake_two: [0, 1, 2];
    an_update_may_be_tried_again: [0, 1];
    either_thread_may_lead: [0, 1];
}

/// A real panic fails a `Model::program` even if it is caught, so these run on real threads.
#[test]
fn panics_are_passed_on() {
    theirs::panics_are_passed_on();
    ours::panics_are_passed_on();
}
