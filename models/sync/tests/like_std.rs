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
    local_keys,
    barrier,
    channel,
    bounded_channel,
    rendezvous,
    blocked_sender_is_refused,
    timeouts,
    receiver_drops_unread_messages,
    once,
    once_lock,
    lazy_lock,
    unsized_locks,
    downgrade_a_write,
    arc_counts,
    arc_uniqueness,
    arc_get_mut_against_a_weak,
    arc_raw,
    arc_conversions,
    formats,
    auto_traits,
]);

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
]);

/// A real panic fails a `Model::program` even if it is caught, so these run on real threads.
#[test]
fn panics_are_passed_on() {
    theirs::panics_are_passed_on();
    ours::panics_are_passed_on();
}
