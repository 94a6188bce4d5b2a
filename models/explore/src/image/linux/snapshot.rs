//! Snapshots form a tree. Each holds the lines in which it differs from its parent, so a search that
//! goes a step forward or back copies only what that step changed.
//!
//! A snapshot's hash is the XOR, over those lines and its ancestors', of the hashes of a line's
//! address with its bytes before and after. So it depends only on what is in memory at the end.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bagcheck_sync::engine::ThreadNo;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::arena::{LINE, Region, arena};
use crate::fiber::STACK_BYTES;
use crate::image::Obstacle;
use crate::op::Seen;
use crate::request::{Body, Fibers, Request};
use crate::sets::MAX_THREADS;

type Line = [u128; LINE / 16];

#[inline(always)]
fn xor(a: Line, b: Line) -> Line {
    [a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]]
}

/// With `memcmp`, lines are looked at one by one only in a stretch of this many bytes that differs.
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

    /// The address of each word off the stacks that differs from an ancestor's, and the XOR of the two.
    pub(crate) fn heap_changes_since(&self, ancestor: &Self) -> BTreeMap<usize, u64> {
        let stacks = &arena().regions[..MAX_THREADS];
        let is_on_a_stack = |address| {
            let mut ends = stacks.iter().map(|stack| stack.get().end);
            ends.any(|end| (end.saturating_sub(STACK_BYTES)..end).contains(&address))
        };
        let (mut words, mut node) = (BTreeMap::new(), self);
        while node.0.depth > ancestor.0.depth {
            for change in node.0.changes.iter().filter(|change| !is_on_a_stack(change.address)) {
                let halves =
                    change.flipped.iter().flat_map(|&two| [two as u64, (two >> 64) as u64]);
                for (address, flipped) in (change.address..).step_by(8).zip(halves) {
                    *words.entry(address).or_default() ^= flipped;
                }
            }
            node = node.parent();
        }
        words.retain(|_, flipped| *flipped != 0);
        words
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
                let bytes = xor(*shadow, *flipped);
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
    /// The thread that last ran, unless it stopped for an operation.
    untrimmed: Option<ThreadNo>,
    changes: Vec<Change>,
    /// An unoptimised build is better off with libc's code.
    has_avx2: bool,
}

impl Image {
    pub(super) fn new() -> Self {
        let has_avx2 = !cfg!(debug_assertions) && is_x86_feature_detected!("avx2");
        Self {
            has_avx2,
            loaded: Snapshot::default(),
            has_run: false,
            untrimmed: None,
            changes: Vec::new(),
        }
    }

    /// Starts the first thread. What `body` allocates is the model's. Call it before any snapshot is kept.
    pub(crate) fn start_main(&mut self, body: impl FnOnce() -> Body) {
        arena().open_heap();
        arena().set_running(Some(ThreadNo::MAIN));
        // An allocation is no side effect to the compiler, which could otherwise move it.
        let body = std::hint::black_box(Some(body));
        let body = std::hint::black_box(body.map(|body| body()));
        arena().set_running(None);
        body.into_iter().for_each(|body| self.start(ThreadNo::MAIN, body));
        // No earlier moment is ever restored, so the pages written until now need no watching.
        self.capture();
        self.loaded = Snapshot::default();
        arena().protect_outside_again();
    }

    /// Ends the copy.
    pub(crate) fn give_up(&self, obstacle: Obstacle) {
        arena().give_up(obstacle);
    }

    /// Notes that an atomic holds `word`. If that is the address of a block, it is soon reused.
    #[inline]
    pub(crate) fn publish(&mut self, word: u64) {
        self.has_run = true;
        arena().publish(word);
    }

    /// The memory as it is now.
    pub(crate) fn capture(&mut self) -> Snapshot {
        let (arena, mut hash) = (arena(), self.loaded.hash());
        self.untrimmed.take().into_iter().for_each(|thread| arena.trim_abandoned(thread));
        self.changes.clear();
        for (number, region) in arena.regions[..arena.region_count.get()].iter().enumerate() {
            let Region { mut start, end, to_shadow } = region.get();
            if number < MAX_THREADS && end != 0 {
                start = arena.lowest_live_line(ThreadNo(number as u32));
            }
            // SAFETY: a region and its shadow are whole lines of accessible memory.
            hash ^= unsafe {
                match self.has_avx2 {
                    true => self.scan_with_avx2(start..end, to_shadow),
                    false => self.scan_with_memcmp(start..end, to_shadow),
                }
            };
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
    #[inline(always)]
    unsafe fn scan(&mut self, lines: Range<usize>, to_shadow: usize) -> u128 {
        let (mut hash, mut address) = (0, lines.start);
        while address < lines.end {
            let shadow = address.wrapping_add(to_shadow);
            // SAFETY: the caller's promise. The bytes may be padding, but this is real memory that
            // the compiler knows nothing of, so each has some value.
            unsafe {
                let (new, old) = (address as *const [u8; LINE], shadow as *mut [u8; LINE]);
                if *new != *old {
                    hash ^= xxh3_128_with_seed(&*new, address as u64)
                        ^ xxh3_128_with_seed(&*old, address as u64);
                    let flipped = xor(*old.cast(), *new.cast());
                    self.changes.push(Change { address, shadow, flipped });
                    *old = *new;
                }
            }
            address += LINE;
        }
        hash
    }

    /// # Safety
    /// As for `scan`, on a processor that has AVX2.
    #[target_feature(enable = "avx2")]
    unsafe fn scan_with_avx2(&mut self, lines: Range<usize>, to_shadow: usize) -> u128 {
        // SAFETY: the caller's promise.
        unsafe { self.scan(lines, to_shadow) }
    }

    /// # Safety
    /// As for `scan`.
    unsafe fn scan_with_memcmp(&mut self, lines: Range<usize>, to_shadow: usize) -> u128 {
        let (mut hash, mut start) = (0, lines.start);
        while start < lines.end {
            let end = lines.end.min(start + STRETCH);
            // SAFETY: the caller's promise.
            unsafe {
                if libc::memcmp(start as _, start.wrapping_add(to_shadow) as _, end - start) != 0 {
                    hash ^= self.scan(start..end, to_shadow);
                }
            }
            start = end;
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
        let request = arena().resume(thread, seen);
        self.untrimmed = Some(thread).filter(|_| !matches!(request, Some(Request::Step(_))));
        request
    }
}
