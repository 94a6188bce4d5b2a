//! Raw pointers that are safe to follow.

use std::sync::{Arc, Mutex};

/// Stands in for the allocator, and like it is invisible to the engines. It frees nothing until it
/// is dropped.
pub(crate) struct Heap<T>(Mutex<Vec<Arc<T>>>);

impl<T> Heap<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn allocate(&self, value: T) -> *mut T {
        let value = Arc::new(value);
        let pointer = Arc::as_ptr(&value).cast_mut();
        self.0.lock().unwrap().push(value);
        pointer
    }

    /// Panics where real code would crash.
    #[track_caller]
    pub(crate) fn follow(&self, pointer: *mut T) -> Arc<T> {
        let found = self.0.lock().unwrap().iter().find(|at| Arc::as_ptr(at) == pointer).cloned();
        found.expect("a null pointer is followed")
    }
}
