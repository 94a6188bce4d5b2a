//! Fingerprints of values that may mention threads.
//!
//! A print keeps the threads that a value mentions apart from its shape, numbered by first
//! occurrence. Two queues that differ only in who stands where have the same shape, which lets an
//! engine treat threads with the same script as interchangeable.

use std::cell::Cell;
use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A thread of a model, numbered in order of spawning from the main thread's 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ThreadNo(pub u32);

impl ThreadNo {
    /// The thread that a model starts on.
    pub const MAIN: Self = Self(0);

    /// As an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A list of distinct threads from 1 to 15, four bits each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Refs(u64);

impl Refs {
    /// The threads in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = ThreadNo> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let thread = (rest != 0).then_some(ThreadNo(rest as u32 & 15));
            rest >>= 4;
            thread
        })
    }

    /// The thread at this position.
    #[inline]
    pub fn get(self, position: u32) -> ThreadNo {
        ThreadNo((self.0 >> (4 * position)) as u32 & 15)
    }

    /// The position of `thread`, which is appended if it is new.
    #[inline]
    pub fn position(&mut self, thread: ThreadNo) -> u32 {
        let position = self.iter().take_while(|&other| other != thread).count() as u32;
        self.0 |= u64::from(thread.0) << (4 * position);
        position
    }

    /// Renames each thread.
    #[inline]
    pub fn map(self, mut rename: impl FnMut(ThreadNo) -> ThreadNo) -> Self {
        let renamed = self.iter().zip(0..).map(|(t, i)| u64::from(rename(t).0) << (4 * i));
        Self(renamed.sum())
    }

    /// The whole list as one number.
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }
}

/// The contents of an object: a number, or the shape of a print, and the threads it mentions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    /// The number or shape.
    pub bits: u64,
    /// The threads.
    pub refs: Refs,
}

impl Value {
    pub(crate) const ZERO: Self = Self { bits: 0, refs: Refs(0) };
}

impl From<u64> for Value {
    #[inline]
    fn from(bits: u64) -> Self {
        Self { bits, refs: Refs::default() }
    }
}

/// A 64-bit hasher that gives the same result in every run.
#[derive(Clone, Copy, Default)]
pub struct Shape(pub u64);

impl Hasher for Shape {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    #[inline]
    fn write_u64(&mut self, n: u64) {
        self.0 = xxh3_64_with_seed(&(u128::from(self.0) << 64 | u128::from(n)).to_le_bytes(), 0);
    }

    #[inline]
    fn write_u8(&mut self, n: u8) {
        self.write_u64(n.into());
    }

    #[inline]
    fn write_u32(&mut self, n: u32) {
        self.write_u64(n.into());
    }

    #[inline]
    fn write_usize(&mut self, n: usize) {
        self.write_u64(n as u64);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

impl Shape {
    /// The hash of a value that mentions no threads.
    #[inline]
    pub fn of(value: impl Hash) -> u64 {
        let mut shape = Self::default();
        value.hash(&mut shape);
        shape.0
    }
}

/// `Hash` has no way to pass threads out, so they go by this side channel.
#[derive(Clone, Copy)]
enum Printing {
    No,
    Mentions(Refs),
    Opaque,
}

thread_local!(static PRINTING: Cell<Printing> = const { Cell::new(Printing::No) });

/// The print of whatever `hash` feeds to the hasher, unless part of it is opaque.
pub fn of(hash: impl FnOnce(&mut Shape)) -> Option<Value> {
    let mut shape = Shape::default();
    PRINTING.set(Printing::Mentions(Refs::default()));
    hash(&mut shape);
    match PRINTING.replace(Printing::No) {
        Printing::Mentions(refs) => Some(Value { bits: shape.0, refs }),
        _ => None,
    }
}

pub(crate) fn is_printing() -> bool {
    !matches!(PRINTING.get(), Printing::No)
}

/// Says that the value being printed has a part that `Hash` cannot describe.
pub fn opaque() {
    if is_printing() {
        PRINTING.set(Printing::Opaque);
    }
}

pub(crate) fn mention(thread: ThreadNo, hasher: &mut impl Hasher) {
    if let Printing::Mentions(mut refs) = PRINTING.get() {
        (thread != ThreadNo::MAIN).then(|| refs.position(thread)).hash(hasher);
        PRINTING.set(Printing::Mentions(refs));
    }
}

pub(crate) fn include(value: Value, hasher: &mut impl Hasher) {
    value.bits.hash(hasher);
    value.refs.iter().for_each(|thread| mention(thread, hasher));
}

/// An object with no identity from birth cannot be told from others without a step of the model.
pub(crate) fn include_or_opaque(identity: Option<Value>, hasher: &mut impl Hasher) {
    identity.map_or_else(opaque, |identity| include(identity, hasher));
}
