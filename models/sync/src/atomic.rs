//! Stands in for `std::sync::atomic`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::panic::Location;
pub use std::sync::atomic::{Ordering, compiler_fence};

use crate::engine::{self, Action, AtomicOp, Fence, Format, Value, Word, print};

/// Stands in for `std::sync::atomic::fence`.
#[track_caller]
pub fn fence(ordering: Ordering) {
    assert!(ordering != Ordering::Relaxed, "there is no such thing as a relaxed fence");
    engine::current().fence(Fence::Plain(ordering), Location::caller());
}

/// A type that fits in an atomic word.
pub trait Atom: Copy {
    #[doc(hidden)]
    const FORMAT: Format;
    #[doc(hidden)]
    fn encode(self) -> Value;
    #[doc(hidden)]
    fn decode(value: Value) -> Self;
}

/// Every atomic type. Its methods are those of its namesake in std.
///
/// It hashes by identity, so that a type which holds one can derive `Hash` for the engine.
pub struct Atomic<T> {
    pub(crate) word: Box<dyn Word>,
    atom: PhantomData<fn() -> T>,
}

#[allow(missing_docs)]
impl<T: Atom> Atomic<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        let word = engine::current().word(T::FORMAT, value.encode(), Location::caller());
        Self { word, atom: PhantomData }
    }

    #[track_caller]
    pub fn load(&self, ordering: Ordering) -> T {
        self.fetch(Action::Load, for_load(ordering))
    }

    #[track_caller]
    pub fn store(&self, value: T, ordering: Ordering) {
        assert!(
            !matches!(ordering, Ordering::Acquire | Ordering::AcqRel),
            "a store cannot acquire"
        );
        let _ = self.apply(Action::Store(value.encode()), ordering);
    }

    #[track_caller]
    pub fn swap(&self, value: T, ordering: Ordering) -> T {
        self.fetch(Action::Swap(value.encode()), ordering)
    }

    #[track_caller]
    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        ok: Ordering,
        err: Ordering,
    ) -> Result<T, T> {
        self.compare(current, new, ok, err, false)
    }

    #[track_caller]
    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        ok: Ordering,
        err: Ordering,
    ) -> Result<T, T> {
        self.compare(current, new, ok, err, true)
    }

    #[track_caller]
    pub fn fetch_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        mut f: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut old = self.load(fetch);
        while let Some(new) = f(old) {
            match self.compare_exchange(old, new, set, fetch) {
                Ok(old) => return Ok(old),
                Err(newer) => old = newer,
            }
        }
        Err(old)
    }

    #[track_caller]
    pub fn into_inner(self) -> T {
        self.load(Ordering::Relaxed)
    }

    /// Takes the place of `get_mut`, as in loom.
    #[track_caller]
    pub fn with_mut<R>(&mut self, f: impl FnOnce(&mut T) -> R) -> R {
        let mut value = self.load(Ordering::Relaxed);
        let result = f(&mut value);
        self.store(value, Ordering::Relaxed);
        result
    }

    #[track_caller]
    fn compare(&self, old: T, new: T, ok: Ordering, err: Ordering, weak: bool) -> Result<T, T> {
        let (expected, new, failure) = (old.encode(), new.encode(), for_load(err));
        let read = self.apply(Action::CompareExchange { expected, new, failure, weak }, ok);
        read.map(T::decode).map_err(T::decode)
    }

    #[track_caller]
    fn fetch(&self, action: Action, ordering: Ordering) -> T {
        T::decode(self.apply(action, ordering).unwrap_or_else(|read| read))
    }

    /// An update that the engines have no operation for.
    #[track_caller]
    fn fetch_with(&self, ordering: Ordering, f: impl Fn(T) -> T) -> T {
        self.fetch_update(ordering, Ordering::Relaxed, |old| Some(f(old))).unwrap_or_else(|old| old)
    }

    #[track_caller]
    pub(crate) fn apply(&self, action: Action, ordering: Ordering) -> Result<Value, Value> {
        self.word.apply(AtomicOp { action, ordering }, Location::caller())
    }
}

#[track_caller]
fn for_load(ordering: Ordering) -> Ordering {
    assert!(!matches!(ordering, Ordering::Release | Ordering::AcqRel), "a load cannot release");
    ordering
}

impl<T: Atom + Default> Default for Atomic<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Atom> From<T> for Atomic<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T> Hash for Atomic<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        print::include(self.word.identity(), state);
    }
}

/// Shows no value, since reading one would be a step of the model.
impl<T> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Atomic").finish_non_exhaustive()
    }
}

macro_rules! bitwise {
    ($atom:ty) => {
        #[allow(missing_docs)]
        impl Atomic<$atom> {
            #[track_caller]
            pub fn fetch_and(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch(Action::And(value.encode().bits), ordering)
            }

            #[track_caller]
            pub fn fetch_or(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch(Action::Or(value.encode().bits), ordering)
            }

            #[track_caller]
            pub fn fetch_xor(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch(Action::Xor(value.encode().bits), ordering)
            }

            #[track_caller]
            pub fn fetch_nand(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch_with(ordering, |old| !(old & value))
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident: $atom:ty, $format:ident;)*) => {$(
        #[doc = concat!("Stands in for `std::sync::atomic::", stringify!($name), "`.")]
        pub type $name = Atomic<$atom>;

        impl Atom for $atom {
            const FORMAT: Format = Format::$format(Self::BITS);

            fn encode(self) -> Value {
                ((self as u64) << (64 - Self::BITS)).into()
            }

            fn decode(value: Value) -> Self {
                (value.bits >> (64 - Self::BITS)) as Self
            }
        }

        bitwise!($atom);

        #[allow(missing_docs)]
        impl $name {
            #[track_caller]
            pub fn fetch_add(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch(Action::Add(value.encode().bits), ordering)
            }

            #[track_caller]
            pub fn fetch_sub(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch_add(value.wrapping_neg(), ordering)
            }

            #[track_caller]
            pub fn fetch_max(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch_with(ordering, |old| old.max(value))
            }

            #[track_caller]
            pub fn fetch_min(&self, value: $atom, ordering: Ordering) -> $atom {
                self.fetch_with(ordering, |old| old.min(value))
            }
        }
    )*};
}

integers! {
    AtomicU8: u8, Unsigned;
    AtomicU16: u16, Unsigned;
    AtomicU32: u32, Unsigned;
    AtomicU64: u64, Unsigned;
    AtomicUsize: usize, Unsigned;
    AtomicI8: i8, Signed;
    AtomicI16: i16, Signed;
    AtomicI32: i32, Signed;
    AtomicI64: i64, Signed;
    AtomicIsize: isize, Signed;
}

/// Stands in for `std::sync::atomic::AtomicBool`.
pub type AtomicBool = Atomic<bool>;

impl Atom for bool {
    const FORMAT: Format = Format::Bool;

    fn encode(self) -> Value {
        u64::from(self).into()
    }

    fn decode(value: Value) -> Self {
        value.bits != 0
    }
}

bitwise!(bool);

/// Stands in for `std::sync::atomic::AtomicPtr`.
pub type AtomicPtr<T> = Atomic<*mut T>;

impl<T> Atom for *mut T {
    const FORMAT: Format = Format::Pointer;

    fn encode(self) -> Value {
        let address = self.expose_provenance();
        match engine::current().history() {
            Some(history) if address != 0 => history.name_of(address),
            _ => (address as u64).into(),
        }
    }

    fn decode(value: Value) -> Self {
        std::ptr::with_exposed_provenance_mut(match engine::current().history() {
            Some(history) if value != Value::default() => history.address_of(value),
            _ => value.bits as usize,
        })
    }
}
