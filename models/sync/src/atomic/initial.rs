//! The value that an atomic is registered with.

use std::mem::ManuallyDrop;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::Atom;
use crate::engine::{self, Birth, Site, Word};
use crate::object::Body;

/// An atom, padded to a word with zeros so that equal atomics have equal bytes.
pub(super) union Initial<T> {
    value: ManuallyDrop<T>,
    _zeros: u64,
}

// SAFETY: only an `Atom` is ever put in one. That is a number, or a pointer that is never followed.
unsafe impl<T> Send for Initial<T> {}
// SAFETY: likewise.
unsafe impl<T> Sync for Initial<T> {}
impl<T> UnwindSafe for Initial<T> {}
impl<T> RefUnwindSafe for Initial<T> {}

impl<T: Atom> Initial<T> {
    pub(super) const fn new(value: T) -> Self {
        let mut initial = Self { _zeros: 0 };
        initial.value = ManuallyDrop::new(value);
        initial
    }

    pub(super) fn get_mut(&mut self) -> &mut T {
        // SAFETY: `new` wrote this field last.
        unsafe { &mut self.value }
    }
}

impl<T: Atom> Body<dyn Word> for Initial<T> {
    fn register(&self, birth: Birth, site: Site) -> Box<dyn Word> {
        // SAFETY: `new` wrote this field last.
        let value = unsafe { *self.value };
        engine::current().word(T::FORMAT, value.encode(), birth, site)
    }
}
