//! Snapshots form a tree. Each holds the lines in which it differs from its parent, so a search that
//! goes a step forward or back copies only what that step changed.
//!
//! A snapshot's hash is the XOR, over those lines and its ancestors', of the hashes of a line's
//! address with its bytes before and after. So it depends only on what is in memory at the end.

use std::sync::Arc;

use bagcheck_sync::engine::ThreadNo;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::arena::{LINE, Region, arena};
use crate::op::Seen;
use crate::request::{Body, Fibers, Request};

type Line = [u64; LINE / 8];

/// Lines are looked at one by one only in a stretch of this many bytes that differs.
const STRETCH: usize = 512;

#[derive(Clone, Copy)]
struct Change {
    address: usize,
    shadow: usize,
    /// The XOR of the two versions.
    flipped: Line,
}

#[derive(Default)]
struct Node {
    parent: Option<Snapshot>,
    depth: usize,
    hash: u128,
    changes: Box<[Change]>,
}

/// The model's memory at one moment.
#[derive(Clone, Default)]
pub(crate) struct Snapshot(Arc<Node>);

impl Snapshot {
    #[inline]
    pub(crate) fn hash(&self) -> u128 {
        self.0.hash
    }

    fn parent(&self) -> &Self {
        self.0.parent.as_ref().expect("all snapshots have one root")
    }

    /// Turns memory and its shadow from this snapshot into its parent, or back.
    #[inline]
    fn flip(&self) {
        for Change { address, shadow, flipped } in &self.0.changes {
            let (line, shadow) = (*address as *mut Line, *shadow as *mut Line);
            // SAFETY: both are lines of a region, which stays writable. No thread of the model is
            // running, and when one next does, all the lines will be those of one snapshot.
            unsafe {
                let mut bytes = *shadow;
                for (word, flipped) in bytes.iter_mut().zip(flipped) {
                    *word ^= flipped;
                }
                (*line, *shadow) = (bytes, bytes);
            }
        }
    }
}

/// The model's memory and threads. There is one, in the copy.
pub(crate) struct Image {
    /// What the shadow holds.
    loaded: Snapshot,
    /// Whether the model has run since.
    has_run: bool,
    changes: Vec<Change>,
}

impl Image {
    pub(super) fn new() -> Self {
        Self { loaded: Snapshot::default(), has_run: false, changes: Vec::new() }
    }

    /// Starts the first thread. What `body` allocates is the model's.
    pub(crate) fn start_main(&mut self, body: impl FnOnce() -> Body) {
        arena().set_running(Some(ThreadNo::MAIN));
        // An allocation is no side effect to the compiler, which could otherwise move it.
        let body = std::hint::black_box(Some(body));
        let body = std::hint::black_box(body.map(|body| body()));
        arena().set_running(None);
        body.into_iter().for_each(|body| self.start(ThreadNo::MAIN, body));
    }

    /// The memory as it is now.
    pub(crate) fn capture(&mut self) -> Snapshot {
        let (arena, mut hash) = (arena(), self.loaded.hash());
        self.changes.clear();
        for region in &arena.regions[..arena.region_count.get()] {
            let Region { mut start, end, to_shadow } = region.get();
            while start < end {
                let length = STRETCH.min(end - start);
                // SAFETY: a region and its shadow are whole lines of accessible memory.
                if unsafe { libc::memcmp(start as _, start.wrapping_add(to_shadow) as _, length) }
                    != 0
                {
                    // SAFETY: likewise.
                    hash ^= unsafe { self.note_changes(start, length, to_shadow) };
                }
                start += length;
            }
        }
        self.has_run = false;
        if !self.changes.is_empty() {
            let (parent, depth) = (Some(self.loaded.clone()), self.loaded.0.depth + 1);
            let changes = self.changes[..].into();
            self.loaded = Snapshot(Arc::new(Node { parent, depth, hash, changes }));
        }
        self.loaded.clone()
    }

    /// Brings the shadow of these lines up to date, and returns the change in the hash.
    ///
    /// # Safety
    /// They must be lines of a region with that shadow.
    #[inline]
    unsafe fn note_changes(&mut self, start: usize, length: usize, to_shadow: usize) -> u128 {
        let mut hash = 0;
        for address in (start..start + length).step_by(LINE) {
            let shadow = address.wrapping_add(to_shadow);
            // SAFETY: the caller's promise. The bytes may be padding, but this is real memory that
            // the compiler knows nothing of, so each has some value.
            unsafe {
                let (new, old) = (address as *const [u8; LINE], shadow as *mut [u8; LINE]);
                if *new != *old {
                    hash ^= xxh3_128_with_seed(&*new, address as u64)
                        ^ xxh3_128_with_seed(&*old, address as u64);
                    let mut flipped = *old.cast::<Line>();
                    for (word, new) in flipped.iter_mut().zip(*new.cast::<Line>()) {
                        *word ^= new;
                    }
                    self.changes.push(Change { address, shadow, flipped });
                    *old = *new;
                }
            }
        }
        hash
    }

    pub(crate) fn restore(&mut self, wanted: &Snapshot) {
        if self.has_run {
            self.capture();
        }
        // XORs commute, so the order does not matter.
        let (mut from, mut to) = (&self.loaded, wanted);
        while !Arc::ptr_eq(&from.0, &to.0) {
            let deeper = if from.0.depth >= to.0.depth { &mut from } else { &mut to };
            deeper.flip();
            *deeper = deeper.parent();
        }
        self.loaded = wanted.clone();
    }
}

impl Fibers for Image {
    fn start(&mut self, thread: ThreadNo, body: Body) {
        self.has_run = true;
        arena().start(thread, body);
    }

    #[inline]
    fn resume(&mut self, thread: ThreadNo, seen: Seen) -> Option<Request> {
        self.has_run = true;
        arena().resume(thread, seen)
    }
}
