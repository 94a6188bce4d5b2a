//! A 128-bit name for a state. Two states with one name are taken to be the same.
//!
//! Everything that a verdict can depend on must be in here. The structs are taken apart field by
//! field, so that a new field does not compile until somebody has decided about it.

use bagcheck_sync::engine::Kind;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::state::{Core, Object, State, Thread};
use super::symmetry::Renumbering;
use super::weak::Views;
use crate::contract::MAX_THREADS;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint(pub(super) u64, pub(super) u64);

/// Owns a buffer, so that taking a fingerprint allocates nothing.
#[derive(Default)]
pub(super) struct Fingerprinter(Vec<[u8; 8]>);

impl Fingerprinter {
    #[inline]
    fn write<const N: usize>(&mut self, words: [u64; N]) {
        self.0.extend(words.map(u64::to_le_bytes));
    }

    pub(super) fn of(&mut self, state: &State, symmetry: bool) -> Fingerprint {
        let Core {
            threads,
            spawned,
            active,
            monitor,
            nanoseconds,
            is_weak,
            act: _,
            fixed: _,
            operations: _,
        } = &state.core;
        // The main thread stands still throughout the race.
        let racers = || spawned.iter().skip(1);
        let mut keys = [0; MAX_THREADS];
        for thread in racers() {
            let Thread { tokens, asleep, history, node: _, met: _ } = threads[thread.index()];
            let flags = u64::from(tokens) << 2
                | u64::from(asleep) << 1
                | u64::from(active.contains(thread));
            let [call, entries] = monitor.thread_words(thread);
            let hash = |words: &[[u8; 8]]| xxh3_64(words.as_flattened());
            keys[thread.index()] = if *is_weak {
                let Views { now, acquirable, released, rung } = state.weak.threads[thread.index()];
                hash(
                    &[history, flags, call, entries, now, acquirable, released, rung]
                        .map(u64::to_le_bytes),
                )
            } else {
                hash(&[history, flags, call, entries].map(u64::to_le_bytes))
            };
        }
        let new = Renumbering::sorting(state, &keys, symmetry);

        self.0.clear();
        self.write(monitor.shared_words());
        self.write([*nanoseconds, (state.objects.len() as u64) << 8 | u64::from(spawned.len())]);
        for &thread in &new.order[1..] {
            let (met, elders) = (threads[thread.index()].met, monitor.elders(thread));
            self.write([keys[thread.index()], new.refs(met), new.set(elders)]);
        }
        for &Object { name, kind, value, locked, open } in &state.objects {
            if *is_weak && matches!(kind, Kind::Word(_)) {
                continue;
            }
            let open = new.set(open.readers) << 17 | new.set(open.writers) << 1 | u64::from(locked);
            self.write([
                name.rename(|maker| new.thread(maker)).0,
                value.bits,
                new.refs(value.refs),
                open,
            ]);
        }
        if *is_weak {
            self.write(state.weak.shared);
            for event in &state.weak.events {
                let object = event.object.rename(|maker| new.thread(maker));
                let rest = new.refs(event.value.refs) << 3
                    | (event.sort as u64) << 1
                    | u64::from(event.glued);
                self.write([object.0, event.value.bits, event.carries, rest]);
            }
        }
        let hash = xxh3_128(self.0.as_flattened());
        Fingerprint(hash as u64, (hash >> 64) as u64)
    }
}
