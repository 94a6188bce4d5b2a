//! Snapshots form a tree. Each holds the lines in which it differs from its parent, so a search that
//! goes a step forward or back copies only what that step changed.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use bagcheck_sync::engine::{self, Reading, ThreadNo};
use foldhash::quality::FixedState;

use super::arena::{LINE, Region, arena};
use super::threads::broom;
use crate::digest::{Digest, Lens};
use crate::image::{Obstacle, Reach};
use crate::op::Seen;
use crate::request::{Body, Fibers, Request};
use crate::sets::MAX_THREADS;
use crate::zone::{self, Zone};

type Line = [u64; LINE / 8];

#[derive(Clone, Copy)]
struct Change {
    address: usize,
    shadow: usize,
    /// The XOR of the two versions.
    flipped: Line,
    /// A bit for each word of that which is not zero.
    words: u8,
}

impl Change {
    /// The address of each word that has changed, and the XOR of its two versions.
    #[inline]
    fn words(&self) -> impl Iterator<Item = (usize, u64)> {
        let mut words = self.words;
        std::iter::from_fn(move || {
            let at = (words != 0).then(|| words.trailing_zeros() as usize % 8)?;
            words &= words - 1;
            Some((self.address + 8 * at, self.flipped[at]))
        })
    }
}

#[derive(Default)]
struct Node {
    parent: Option<Snapshot>,
    depth: usize,
    digest: Digest,
    changes: Box<[Change]>,
}

/// The model's memory at one moment.
#[derive(Clone, Default)]
pub(crate) struct Snapshot(Arc<Node>);

impl Snapshot {
    #[inline]
    pub(crate) fn digest(&self) -> &Digest {
        &self.0.digest
    }

    #[inline]
    pub(crate) fn hash(&self) -> u128 {
        let Digest { whole, stamps, .. } = &self.0.digest;
        whole ^ if stamps.is_empty() { 0 } else { FixedState::default().hash_one(stamps).into() }
    }

    /// The address of each word that differs from an ancestor's, and the XOR of the two.
    pub(crate) fn changes_since(&self, ancestor: &Self) -> BTreeMap<u64, u64> {
        let (mut words, mut node) = (BTreeMap::new(), self);
        while node.0.depth > ancestor.0.depth {
            for (address, flipped) in node.0.changes.iter().flat_map(Change::words) {
                *words.entry(address as u64).or_default() ^= flipped;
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
        for Change { address, shadow, flipped, .. } in &self.0.changes {
            let (line, shadow) = (*address as *mut Line, *shadow as *mut Line);
            // SAFETY: both are lines of a region, which stays writable. No thread of the model is
            // running, and when one next does, all the lines will be those of one snapshot.
            unsafe {
                let (old, by) = (
                    *shadow.cast::<[u128; 4]>(),
                    (&raw const *flipped).cast::<[u128; 4]>().read_unaligned(),
                );
                let new = [old[0] ^ by[0], old[1] ^ by[1], old[2] ^ by[2], old[3] ^ by[3]];
                (*line.cast(), *shadow.cast()) = (new, new);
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
    /// Those that have been handed out since the last capture.
    readings: Vec<Reading>,
    has_avx2: bool,
    lens: Lens,
}

impl Image {
    /// Whether a thread has ever been stopped for coming to no operation.
    pub(crate) fn has_stalled(&self) -> bool {
        arena().switch.has_stalled.get()
    }

    pub(super) fn new() -> Self {
        Self {
            has_avx2: is_x86_feature_detected!("avx2"),
            lens: Lens::default(),
            loaded: Snapshot::default(),
            has_run: false,
            untrimmed: None,
            changes: Vec::new(),
            readings: Vec::new(),
        }
    }

    /// Keeps what no longer matters out of memory: the leavings of finished calls, and who it was that
    /// allocated under a lock. Call it before the first thread is started.
    pub(crate) fn keep_tidy(&mut self) {
        arena().heaps.has_common_zone.set(true);
        if self.has_avx2 {
            // SAFETY: it changes nothing else, and a processor with AVX2 has all that it uses.
            unsafe { engine::sweep_with(broom) };
        }
    }

    /// Goes back to `start`, in which only the main thread has anything, and from there on keeps
    /// the [`Parts`](crate::digest::Parts) of the lens's twins.
    pub(crate) fn set_lens(&mut self, start: &Snapshot, lens: Lens) {
        self.restore(start);
        self.lens = lens;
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
        let arena = arena();
        self.untrimmed.take().into_iter().for_each(|thread| arena.trim_abandoned(thread));
        self.changes.clear();
        for (number, region) in arena.regions[..arena.region_count.get()].iter().enumerate() {
            let Region { mut start, end, to_shadow } = region.get();
            if number < MAX_THREADS && end != 0 {
                start = arena.lowest_live_line(ThreadNo(number as u32));
            }
            // SAFETY: a region and its shadow are whole lines of accessible memory.
            unsafe { self.scan(start..end, to_shadow) };
        }
        self.has_run = false;
        if !self.changes.is_empty() {
            let mut digest = self.loaded.digest().clone();
            for (address, flipped) in self.changed_words() {
                // SAFETY: it is in one of those lines.
                let new = unsafe { *(address as *const u64) };
                digest
                    .change(&self.lens, (address as u64, new ^ flipped, new), |it| self.knows(it));
            }
            let (parent, depth) = (Some(self.loaded.clone()), self.loaded.0.depth + 1);
            let changes = self.changes[..].into();
            self.loaded = Snapshot(Arc::new(Node { parent, depth, digest, changes }));
        }
        self.readings.clear();
        self.loaded.clone()
    }

    /// Notes that a thread is about to be given this.
    pub(crate) fn hand_out(&mut self, reading: Reading) {
        self.has_run = true;
        self.readings.push(reading);
    }

    /// Whether each snapshot since this was handed out has had it as a word. See `times`.
    pub(crate) fn knows(&self, reading: Reading) -> bool {
        self.readings.contains(&reading) || self.loaded.digest().stamps.has(reading)
    }

    /// Those of the last capture.
    #[inline]
    fn changed_words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.changes.iter().flat_map(Change::words)
    }

    /// Whether the last capture found a new address of this thread's stack in other memory.
    pub(crate) fn has_lent_its_stack(&self, thread: ThreadNo) -> bool {
        // SAFETY: it is in a line that the capture has just read.
        let read = |address| unsafe { *(address as *const u64) };
        self.changed_words().any(|(address, _)| {
            !zone::is_on_stack_of(address as u64, thread)
                && zone::is_on_stack_of(read(address), thread)
        })
    }

    /// What the last capture found changed, which this thread did.
    #[inline]
    pub(crate) fn reach_of(&self, thread: ThreadNo) -> Reach {
        let is_foreign =
            |address: usize| Zone::of(address as u64).is_none_or(|zone| zone.owner() != thread);
        if self.changes.iter().all(|change| zone::is_on_stack_of(change.address as u64, thread)) {
            return if self.changes.is_empty() { Reach::Nothing } else { Reach::Stack };
        }
        if !self.changes.iter().any(|change| is_foreign(change.address)) {
            return Reach::Own;
        }
        let is_data = |(address, _)| is_foreign(address) && arena().may_be_data(address);
        if !arena().holds_a_lock(thread) && self.changed_words().any(is_data) {
            Reach::Data
        } else {
            Reach::Counts
        }
    }

    /// Notes the changes in these lines, and brings their shadow up to date.
    ///
    /// # Safety
    /// They must be lines of a region with that shadow.
    #[inline(always)]
    unsafe fn scan(&mut self, lines: Range<usize>, to_shadow: usize) {
        let mut address = lines.start;
        while address < lines.end {
            // SAFETY: the caller's promise. The bytes may be padding, but this is real memory that
            // the compiler knows nothing of, so each has some value.
            unsafe {
                if self.has_avx2 {
                    address = skip_equal_lines(address..lines.end, to_shadow);
                    if address == lines.end {
                        return;
                    }
                }
                let shadow = address.wrapping_add(to_shadow);
                let (new, mut flipped, mut words) =
                    (*(address as *const Line), *(shadow as *const Line), 0);
                *(shadow as *mut Line) = new;
                let mut at = 0;
                while at < flipped.len() {
                    flipped[at] ^= new[at];
                    words |= u8::from(flipped[at] != 0) << at;
                    at += 1;
                }
                if words != 0 {
                    self.changes.push(Change { address, shadow, flipped, words });
                }
            }
            address += LINE;
        }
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

/// The first of these lines that differs from its shadow, or else their end. It is in assembly so as
/// to be quick in an unoptimised build too.
///
/// # Safety
/// They must be one or more lines of a region with that shadow, and the processor must have AVX2.
#[inline(always)]
unsafe fn skip_equal_lines(lines: Range<usize>, to_shadow: usize) -> usize {
    let mut address = lines.start;
    // SAFETY: the caller's promise.
    unsafe {
        std::arch::asm!(
            "jmp 3f",
            // Four lines at a time,
            "2:",
            "vmovdqa ymm0, [{address}]",
            "vpxor ymm0, ymm0, [{address} + {to_shadow}]",
            ".irp at, 32, 64, 96, 128, 160, 192, 224",
            "vmovdqa ymm1, [{address} + \\at]",
            "vpxor ymm1, ymm1, [{address} + {to_shadow} + \\at]",
            "vpor ymm0, ymm0, ymm1",
            ".endr",
            "vptest ymm0, ymm0",
            "jnz 4f",
            "add {address}, 256",
            "3:",
            "lea {next}, [{address} + 256]",
            "cmp {next}, {end}",
            "jb 2b",
            // and then one.
            "4:",
            "vmovdqa ymm0, [{address}]",
            "vmovdqa ymm1, [{address} + 32]",
            "vpxor ymm0, ymm0, [{address} + {to_shadow}]",
            "vpxor ymm1, ymm1, [{address} + {to_shadow} + 32]",
            "vpor ymm0, ymm0, ymm1",
            "vptest ymm0, ymm0",
            "jnz 5f",
            "add {address}, 64",
            "cmp {address}, {end}",
            "jb 4b",
            "5:",
            "vzeroupper",
            next = out(reg) _,
            address = inout(reg) address,
            end = in(reg) lines.end,
            to_shadow = in(reg) to_shadow,
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _, out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _, out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _, out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(nostack, readonly),
        );
    }
    address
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
        self.untrimmed =
            Some(thread).filter(|_| !request.as_ref().is_some_and(Request::is_an_operation));
        request
    }
}
