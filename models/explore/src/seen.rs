//! The states that a search has seen, which its workers share.

use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use crate::fingerprint::Fingerprint;

/// A table grows by copying itself, so even one worker has several. Each is a power of two.
const SHARDS: usize = 1024;
const LONE_SHARDS: usize = 16;
/// How many states a worker keeps at hand, once it has met as many. They fit a core's own cache.
const RECENT: usize = 1 << 13;

/// A fingerprint is a hash already.
#[derive(Default)]
struct AsItIs(u64);

impl Hasher for AsItIs {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a fingerprint is hashed as two words");
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = word;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

type Table = HashSet<Fingerprint, BuildHasherDefault<AsItIs>>;

/// Each has its own lines of the cache.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Table>);

/// The states that one worker met last. Most that it meets again are among them.
#[derive(Default)]
pub(crate) struct Recent {
    slots: Vec<Fingerprint>,
    met: usize,
}

impl Recent {
    /// Returns whether the state is known to have been met before.
    #[inline]
    fn note(&mut self, fingerprint: Fingerprint) -> bool {
        self.met += 1;
        if self.met == RECENT {
            self.slots = vec![fingerprint; RECENT];
            return false;
        }
        let slot = self.slots.get_mut(fingerprint.1 as usize % RECENT);
        slot.is_some_and(|slot| std::mem::replace(slot, fingerprint) == fingerprint)
    }
}

pub(crate) struct Seen {
    shards: Vec<Shard>,
    bytes: AtomicU64,
}

impl Seen {
    pub(crate) fn for_workers(workers: usize) -> Self {
        let shards = if workers == 1 { LONE_SHARDS } else { SHARDS };
        Self { shards: (0..shards).map(|_| Shard::default()).collect(), bytes: AtomicU64::new(0) }
    }

    #[inline]
    fn shard(&self, fingerprint: Fingerprint) -> MutexGuard<'_, Table> {
        self.shards[fingerprint.0 as usize & (self.shards.len() - 1)].0.lock().unwrap()
    }

    pub(crate) fn has(&self, fingerprint: Fingerprint) -> bool {
        self.shard(fingerprint).contains(&fingerprint)
    }

    /// Returns whether the state is new.
    #[inline]
    pub(crate) fn insert(&self, fingerprint: Fingerprint, recent: &mut Recent) -> bool {
        if recent.note(fingerprint) {
            return false;
        }
        let mut shard = self.shard(fingerprint);
        let capacity = shard.capacity();
        let is_new = shard.insert(fingerprint);
        if shard.capacity() > capacity {
            // A slot is a fingerprint and a control byte, and one slot in eight stays empty.
            let grown = (shard.capacity() - capacity) * (size_of::<Fingerprint>() + 1) * 8 / 7;
            self.bytes.fetch_add(grown as u64, Relaxed);
        }
        is_new
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}
