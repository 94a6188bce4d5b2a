//! Which parts of memory a step can reach, and a hash of just those.
//!
//! A thread's stack and its heap (see `zone`) are each a *part*. Code gets at a part only through an
//! address, and its own come with its stack pointer. It has any other from memory, or from the engine
//! as the value of an atomic. So for each part we keep track of the words elsewhere that point into it. If
//! there are none, the part is *hidden* from other threads until an operation tells one its address.
//!
//! As in a conservative garbage collector, any word that could be an address counts, though it be
//! shifted to make room for a tag or cut in two. That misses one which has been scrambled, and
//! `recall` looks out for those.

use std::ops::Range;

use bagcheck_sync::engine::{ThreadKey, ThreadNo};
use xxhash_rust::xxh3::xxh3_64;

use crate::fiber::STACK_BYTES;
use crate::sets::{MAX_THREADS, ThreadSet};
use crate::zone::{HEAP_END, STACK_END, Zone};

/// Where in a home its stack can be. Its heap is above that.
const STACK: Range<u32> = (STACK_END - STACK_BYTES) as u32..STACK_END as u32;

/// The highest bits of every address in a home, and how far up they are.
const MARK: u64 = ThreadKey::FIRST as u64 >> 4;
const MARK_AT: u32 = 36;
/// Where in a word those can be, with the highest byte of the offset below them.
const PLACES: u64 = (u64::MAX >> MARK.ilog2()) & (u64::MAX << (MARK_AT - 24));

#[derive(Clone, Copy)]
pub(crate) struct WordChange {
    pub(crate) address: u64,
    pub(crate) old: u64,
    pub(crate) new: u64,
}

#[derive(Clone, Copy)]
enum Part {
    Stack(ThreadNo),
    Heap(ThreadNo),
}

impl Part {
    /// The main thread's are taken to be in everybody's reach, like all that is in no home.
    #[inline]
    fn of(address: u64) -> Option<Self> {
        let zone = Zone::of(address).filter(|&zone| !zone.is_nursery() && zone != Zone::COMMON)?;
        match (zone.owner(), address as u32) {
            (ThreadNo::MAIN, _) => None,
            (owner, offset) if STACK.contains(&offset) => Some(Self::Stack(owner)),
            (owner, offset) => {
                (STACK.end..HEAP_END as u32).contains(&offset).then_some(Self::Heap(owner))
            }
        }
    }

    /// Those that `word` may have an address in.
    #[inline]
    fn all_in(word: u64) -> impl Iterator<Item = Self> {
        let has_bit = |bit: u32| (if MARK >> bit & 1 == 1 { word } else { !word }) >> bit;
        let mut places = (0..=MARK.ilog2()).fold(PLACES, |places, bit| places & has_bit(bit));
        let addresses = std::iter::from_fn(move || {
            let place = (places != 0).then(|| places.trailing_zeros())?;
            places &= places - 1;
            Some(
                MARK << MARK_AT
                    | word.rotate_right(place).rotate_left(MARK_AT) & ((1 << MARK_AT) - 1),
            )
        });
        // The upper half of an address that has been cut in two does not say which part it is in.
        let half = Self::of(word << 32 | u64::from(STACK.start)).filter(|_| word as u32 >> 16 == 0);
        addresses.filter_map(Self::of).chain(half)
    }

    #[inline]
    fn owner(self) -> ThreadNo {
        let (Self::Stack(owner) | Self::Heap(owner)) = self;
        owner
    }
}

/// All of it wraps round, so that it can also be the difference between two.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Home {
    /// Sums of a hash of each word that is not zero.
    stack: u64,
    heap: u64,
    /// The same for the words outside the home that point into each part. A count would not do, since
    /// those that were there before the first snapshot are taken away without having been added.
    to_stack: u64,
    to_heap: u64,
    /// And for those in its heap that point into its stack.
    from_heap_to_stack: u64,
}

/// The sums of one snapshot, or what a step adds to those.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Homes {
    /// The others are zero, and need not be read.
    touched: ThreadSet,
    /// The sum of the words that are in no part.
    rest: u64,
    homes: [Home; MAX_THREADS],
}

impl Homes {
    #[inline]
    fn touch(&mut self, owner: ThreadNo) -> &mut Home {
        self.touched.insert(owner);
        &mut self.homes[owner.index()]
    }

    #[inline]
    pub(crate) fn change(&mut self, WordChange { address, old, new }: WordChange) {
        let place = Part::of(address);
        for (word, sign) in [(old, u64::MAX), (new, 1)].into_iter().filter(|&(word, _)| word != 0) {
            let sum = match place {
                Some(Part::Stack(owner)) => &mut self.touch(owner).stack,
                Some(Part::Heap(owner)) => &mut self.touch(owner).heap,
                None => &mut self.rest,
            };
            let hash =
                xxh3_64([address, word].map(u64::to_le_bytes).as_flattened()).wrapping_mul(sign);
            *sum = sum.wrapping_add(hash);
            for target in Part::all_in(word) {
                let home = self.touch(target.owner());
                let sum = match (place.filter(|it| it.owner() == target.owner()), target) {
                    (None, Part::Stack(_)) => &mut home.to_stack,
                    (None, Part::Heap(_)) => &mut home.to_heap,
                    (Some(Part::Heap(_)), Part::Stack(_)) => &mut home.from_heap_to_stack,
                    _ => continue,
                };
                *sum = sum.wrapping_add(hash);
            }
        }
    }

    /// That of all the words.
    pub(crate) fn sum(&self) -> u64 {
        self.homes
            .iter()
            .fold(self.rest, |sum, home| sum.wrapping_add(home.stack).wrapping_add(home.heap))
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        self.rest = self.rest.wrapping_add(other.rest);
        for owner in other.touched.iter() {
            let (home, other) = (self.touch(owner), &other.homes[owner.index()]);
            home.stack = home.stack.wrapping_add(other.stack);
            home.heap = home.heap.wrapping_add(other.heap);
            home.to_stack = home.to_stack.wrapping_add(other.to_stack);
            home.to_heap = home.to_heap.wrapping_add(other.to_heap);
            home.from_heap_to_stack =
                home.from_heap_to_stack.wrapping_add(other.from_heap_to_stack);
        }
    }
}

/// What one thread can reach of a snapshot, as its step goes on.
pub(crate) struct Sight<'a> {
    homes: &'a Homes,
    stacks: ThreadSet,
    heaps: ThreadSet,
    /// The sum of all the words in reach.
    sum: u64,
}

impl<'a> Sight<'a> {
    #[inline]
    pub(crate) fn of(thread: ThreadNo, homes: &'a Homes) -> Self {
        let (stacks, heaps) = Default::default();
        let mut sight = Self { homes, stacks, heaps, sum: homes.rest };
        for owner in homes.touched.iter() {
            let home = &homes.homes[owner.index()];
            if owner == thread || home.to_stack != 0 {
                sight.reveal(Part::Stack(owner));
            } else if home.to_heap != 0 {
                sight.reveal(Part::Heap(owner));
            }
        }
        sight
    }

    #[inline]
    pub(crate) fn hash(&self) -> u64 {
        self.sum
    }

    /// Takes in a word that passes between the thread and the engine.
    #[inline]
    pub(crate) fn meet(&mut self, word: u64) {
        if word >= ThreadKey::FIRST.into() {
            Part::all_in(word).for_each(|part| self.reveal(part));
        }
    }

    /// A stack always leads to its own heap.
    #[inline]
    fn reveal(&mut self, part: Part) {
        let (owner, home) = (part.owner(), &self.homes.homes[part.owner().index()]);
        if !self.heaps.contains(owner) {
            self.heaps.insert(owner);
            self.sum = self.sum.wrapping_add(home.heap);
        }
        let has_stack = matches!(part, Part::Stack(_)) || home.from_heap_to_stack != 0;
        if has_stack && !self.stacks.contains(owner) {
            self.stacks.insert(owner);
            self.sum = self.sum.wrapping_add(home.stack);
        }
    }

    /// Whether a step that adds `difference` changes only what is in reach.
    pub(crate) fn covers(&self, difference: &Homes) -> bool {
        difference.homes.iter().zip((0..).map(ThreadNo)).all(|(home, owner)| {
            (home.stack == 0 || self.stacks.contains(owner))
                && (home.heap == 0 || self.heaps.contains(owner))
        })
    }
}
